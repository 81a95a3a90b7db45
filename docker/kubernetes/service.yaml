apiVersion: v1
kind: Service
metadata:
  name: weir
  labels: {app.kubernetes.io/name: weir}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: weir}
  ports:
    - {name: http, port: 9464, targetPort: http}
