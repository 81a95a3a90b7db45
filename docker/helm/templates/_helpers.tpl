{{/* A StatefulSet's name must leave room for its revision's hash in a label. */}}
{{- define "weir.name" -}}
{{ .Release.Name | trunc 52 | trimSuffix "-" | quote }}
{{- end }}

{{- define "weir.selector" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "weir.labels" -}}
{{ include "weir.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What the check and the instance share, so that the check sees what the instance will. */}}
{{- define "weir.container" -}}
image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  - name: KAFKA_BROKERS
    value: {{ .Values.brokers | quote }}
  {{- range .Values.env }}
  - {{ toJson . }}
  {{- end }}
envFrom:
  - secretRef: {name: {{ .Values.secrets.env | quote }}, optional: true}
volumeMounts:
  - {name: app, mountPath: /etc/weir, readOnly: true}
  - {name: secrets, mountPath: /etc/weir-secrets, readOnly: true}
  - {name: state, mountPath: /var/lib/weir}
  - {name: tmp, mountPath: /tmp}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
