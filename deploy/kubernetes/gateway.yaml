# The gateway. It needs the secret `reach`, and a claim `reach-objects` that all replicas can write.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reach-gateway}
spec:
  selector: {matchLabels: {app: reach-gateway}}
  template:
    metadata: {labels: {app: reach-gateway}}
    spec:
      # Kubernetes would otherwise set REACH_* variables of its own, after the services' names.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: reach-gateway
          image: reach-router:0.1.0  # built from the Dockerfile, and pushed to your registry
          args: [gateway, --config, /config/gateway.yaml]
          ports: [{name: http, containerPort: 9001}, {name: console, containerPort: 9002}]
          env:
            - {name: REACH_STORAGE_DSN, valueFrom: {secretKeyRef: {name: reach, key: redis-url}}}
          resources:
            requests: {cpu: "1", memory: 300Mi}
            limits: {cpu: "1", memory: 1Gi}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          # New requests stop coming a moment after the pod is told to go.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: objects, mountPath: /data/objects}
      volumes:
        - {name: config, secret: {secretName: reach, items: [{key: gateway.yaml, path: gateway.yaml}]}}
        - {name: objects, persistentVolumeClaim: {claimName: reach-objects}}
---
apiVersion: v1
kind: Service
metadata: {name: reach-gateway}
spec:
  selector: {app: reach-gateway}
  ports: [{name: http, port: 9001}, {name: console, port: 9002}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: reach-gateway}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: reach-gateway}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: reach-gateway}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: reach-gateway}}
