{{- /*
The files travel in the pod's annotations. So an edit starts a rollout, and a pod that restarts keeps the files it had.
Helm would change or delete a ConfigMap under the pods that still run the old app.
*/ -}}
{{- if hasKey (.Values.files | default dict) "app.yaml" }}
{{- fail "files has app.yaml, which is the app's own name; give the app with --set-file app=FILE" }}
{{- end }}
{{- $files := merge (dict "app.yaml" .Values.app) (.Values.files | default dict) }}
{{- $bytes := 0 }}
{{- range $files }}{{ $bytes = add $bytes (len .) }}{{ end }}
{{- if gt $bytes 204800 }}
{{- fail "app and files have more than 200 KiB; put the large ones in the Secret that secrets.files names" }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "weir.name" . }}
  labels: {{- include "weir.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "weir.name" . }}
  replicas: {{ .Values.replicas }}
  # Instances need no order, and no pod should wait for a broken one to be created.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  # A new pod that exits soon after its start halts the rollout.
  minReadySeconds: 15
  selector:
    matchLabels: {{- include "weir.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "weir.labels" . | nindent 8 }}
      annotations:
        {{- range $name, $value := .Values.podAnnotations }}
        {{ quote $name }}: {{ quote $value }}
        {{- end }}
        {{- range $name, $text := $files }}
        files.weir/{{ $name }}: {{ quote $text }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      initContainers:
        # An edit that cannot use the stored state halts the rollout here, while the other pods still run the old file.
        - name: check
          args: [check, /etc/weir/app.yaml, "--brokers=$(KAFKA_BROKERS)"]
          {{- include "weir.container" . | nindent 10 }}
      containers:
        - name: weir
          args:
            - run
            - /etc/weir/app.yaml
            - --instance=$(POD_NAME)
            - --state-dir=/var/lib/weir
            - --brokers=$(KAFKA_BROKERS)
          {{- include "weir.container" . | nindent 10 }}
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
        - name: app
          downwardAPI:
            items:
              {{- range $name, $_ := $files }}
              - path: {{ quote $name }}
                fieldRef: {fieldPath: "metadata.annotations['files.weir/{{ $name }}']"}
              {{- end }}
        - {name: secrets, secret: {secretName: {{ .Values.secrets.files | quote }}, optional: true}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
