# Two gateways behind nginx, sharing Redis, and a routing service with its store in PostgreSQL.
#   MODEL=/path/to/model REACH_KEY=... ADMIN_KEY=... ROUTER_KEY=... DB_PASSWORD=... docker compose up --build
x-gateway: &gateway
  build: ../..
  command: [gateway]
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    REACH_STORAGE_DSN: redis://redis:6379
  configs: [{source: gateway, target: /data/gateway.yaml}]
  volumes: [objects:/data/objects]
  depends_on:
    redis: {condition: service_healthy}

services:
  gateway-1: *gateway
  gateway-2: *gateway

  nginx:
    image: nginx:1.28
    ports: ["127.0.0.1:9001:9001", "127.0.0.1:9002:9002"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    depends_on: [gateway-1, gateway-2]

  router:
    build: ../..
    restart: unless-stopped
    stop_grace_period: 40s
    ports: ["127.0.0.1:8080:8080"]
    environment:
      REACH_ADMIN_KEYS: ${ROUTER_KEY:?set a key for the routing service}
      REACH_STORE: postgresql://reach@postgres/reach
      PGPASSWORD: ${DB_PASSWORD:?set a password for PostgreSQL}
    volumes: ["${MODEL:?set the path of a trained model}:/model:ro"]
    depends_on:
      postgres: {condition: service_healthy}

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes"]
    volumes: [redis:/data]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 2s}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${DB_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, reach], interval: 2s, retries: 30}

configs:
  gateway:
    content: |
      router: http://router:8080
      router_key: "${ROUTER_KEY}"
      api_keys: {app: "${REACH_KEY:?set a key for callers}"}
      admin_keys: {operator: "${ADMIN_KEY:?set a key for the console}"}
      public_url: http://nginx:9001

volumes: {objects: {}, redis: {}, postgres: {}}
