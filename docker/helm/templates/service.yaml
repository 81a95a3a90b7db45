apiVersion: v1
kind: Service
metadata:
  name: {{ include "weir.name" . }}
  labels: {{- include "weir.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "weir.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9464, targetPort: http}
