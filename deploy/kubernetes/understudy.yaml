# Three replicas that share a Redis of yours. docs/scaling.md shows how to make the Secret `understudy`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: understudy
data:
  understudy.yaml: |
    redis: ${REDIS_URL}
    ledger: /data/usage.db
    drain: 15m   # as long as a request may take; a replica exits as soon as it is idle
    admin_key: ${ADMIN_KEY}
    providers:
      openai:
        key_file: /etc/understudy-keys/openai   # read again each minute, so keys rotate with no restart
    routes:
      chat: [openai/gpt-4.1, openai/gpt-4.1-mini]
    clients:
      app:
        key: ${APP_KEY}
        budget: { usd: 500, per: month }
---
apiVersion: v1
kind: Service
metadata:
  name: understudy
spec:
  selector: { app.kubernetes.io/name: understudy }
  ports:
    - { name: http, port: 4000, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: understudy
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: understudy }
---
# A StatefulSet, so that each replica's ledger outlives its pod. With no ledger, a Deployment will do.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: understudy
spec:
  replicas: 3
  serviceName: understudy
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: { app.kubernetes.io/name: understudy }
  template:
    metadata:
      labels: { app.kubernetes.io/name: understudy }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "4000"
    spec:
      # Longer than the preStop pause and `drain` together.
      terminationGracePeriodSeconds: 915
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: understudy }
      containers:
        - name: understudy
          # Build it from the Dockerfile, push it to your registry, and name it here.
          image: registry.example/understudy:0.1.0
          args: [serve, --host, 0.0.0.0, --config, /etc/understudy/understudy.yaml, --watch]
          ports:
            - { name: http, containerPort: 4000 }
          env:
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: understudy, key: redis-url }
            - name: APP_KEY
              valueFrom:
                secretKeyRef: { name: understudy, key: app-key }
            - name: ADMIN_KEY
              valueFrom:
                secretKeyRef: { name: understudy, key: admin-key }
          volumeMounts:
            - { name: config, mountPath: /etc/understudy, readOnly: true }
            - { name: keys, mountPath: /etc/understudy-keys, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
          # No probe depends on Redis or on a provider: a restart would mend neither.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          lifecycle:
            # An idle replica exits at once on SIGTERM, which may be before traffic stops coming to it.
            preStop:
              exec: { command: [sleep, "5"] }
          # A replica uses one core. It has no CPU limit, because throttling would stall every stream.
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        - name: config
          configMap: { name: understudy }
        - name: keys
          secret:
            secretName: understudy
            defaultMode: 288 # 0440
            items:
              - { key: openai-keys, path: openai }
        # For SQLite's temporary files.
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
