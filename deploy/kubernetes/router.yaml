# The routing service. It needs the secret `reach`, and a claim `reach-models` with a folder `model`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reach-router}
spec:
  selector: {matchLabels: {app: reach-router}}
  template:
    metadata: {labels: {app: reach-router}}
    spec:
      # Kubernetes would otherwise set REACH_* variables of its own, after the services' names.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: reach-router
          image: reach-router:0.1.0  # built from the Dockerfile, and pushed to your registry
          args: [serve, /models/model]
          ports: [{name: http, containerPort: 8080}]
          env:
            - {name: REACH_ADMIN_KEYS, valueFrom: {secretKeyRef: {name: reach, key: router-key}}}
            - {name: REACH_STORE, valueFrom: {secretKeyRef: {name: reach, key: postgres-url}}}
          resources:
            requests: {cpu: "1", memory: 400Mi}
            limits: {cpu: "1", memory: 1Gi}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          # New requests stop coming a moment after the pod is told to go.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - {name: models, persistentVolumeClaim: {claimName: reach-models, readOnly: true}}
---
apiVersion: v1
kind: Service
metadata: {name: reach-router}
spec:
  selector: {app: reach-router}
  ports: [{name: http, port: 8080}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: reach-router}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: reach-router}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: reach-router}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: reach-router}}
