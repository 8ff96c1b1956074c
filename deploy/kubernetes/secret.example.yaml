# Copy it, and put in your own keys and addresses. Redis and PostgreSQL are yours to run.
apiVersion: v1
kind: Secret
metadata: {name: reach}
stringData:
  router-key: change-me
  postgres-url: postgresql://reach:change-me@postgres/reach
  redis-url: redis://redis:6379
  gateway.yaml: |
    router: http://reach-router:8080
    router_key: change-me
    api_keys: {app: change-me-too}
    admin_keys: {operator: and-change-me}
    public_url: http://reach-gateway:9001
    objects: /data/objects
