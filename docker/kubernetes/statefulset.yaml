apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir
  labels: {app.kubernetes.io/name: weir}
spec:
  serviceName: weir
  replicas: 2
  # Instances need no order, and no pod should wait for a broken one to be created.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  # A new pod that exits soon after its start halts the rollout.
  minReadySeconds: 15
  selector:
    matchLabels: {app.kubernetes.io/name: weir}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # An edit that cannot use the stored state halts the rollout here, while the other pods still run the old file.
        - name: check
          image: weir
          args: [check, /etc/weir/app.yaml, "--brokers=$(KAFKA_BROKERS)"]
          envFrom: &environment
            - configMapRef: {name: weir-env}
            - secretRef: {name: weir-env, optional: true}
          volumeMounts: &mounts
            - {name: app, mountPath: /etc/weir, readOnly: true}
            - {name: secrets, mountPath: /etc/weir-secrets, readOnly: true}
            - {name: state, mountPath: /var/lib/weir}
            - {name: tmp, mountPath: /tmp}
          resources: &resources
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: weir
          image: weir
          args: [run, /etc/weir/app.yaml, "--instance=$(POD_NAME)", --state-dir=/var/lib/weir]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          envFrom: *environment
          volumeMounts: *mounts
          resources: *resources
          securityContext: *restricted
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Not /readyz. A pod with a new app file is unready there until every old pod has stopped,
          # and a rollout stops no further old pod until the new one is ready.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
      volumes:
        - {name: app, configMap: {name: weir-app}}
        - {name: secrets, secret: {secretName: weir-files, optional: true}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
