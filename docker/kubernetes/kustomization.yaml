# Set the image and the brokers, put your app in app.yaml, then: kubectl apply -k docker/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service.yaml, statefulset.yaml]

images:
  - {name: weir, newName: registry.example.com/weir, newTag: latest}

# These get a hash in their names. So an edit starts a rollout, and a pod that restarts keeps the file it had.
configMapGenerator:
  - name: weir-app
    files: [app.yaml]
  - name: weir-env
    literals: ["KAFKA_BROKERS=kafka:9092"]
