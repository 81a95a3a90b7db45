# `make image` builds it. Push it to your registry, and name it here.
image:
  repository: registry.example.com/weir
  tag: latest
imagePullSecrets: []

# Comma-separated. They replace the app's kafka.brokers.
brokers: kafka:9092

# Give yours with `--set-file app=app.yaml`. `weir generate` writes events that suit this one.
app: |
  name: ${APP_NAME:-country-activity}
  takeover: 1s
  standby: true

  sources:
    events:
      topic: ${INPUT_TOPIC:-events}
      time: {from: ts, delay: 5s}

  streams:
    activity:
      from: events
      window: {tumbling: 1m}
      group_by: [country]
      select:
        events: count(*)
      to: ${APP_NAME:-country-activity}

# Files beside the app, such as code and schemas, by name: `--set-file 'files.rules\.star=rules.star'`.
files: {}

# Variables for the app file, as in a container's `env`.
env: []

# Secrets that you create, if the app needs them: one of variables, and one of files for /etc/weir-secrets.
secrets:
  env: weir-env
  files: weir-files

replicas: 2

resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {cpu: "2", memory: 1Gi}

# Each pod's volume, which must have room for the app's whole state. An empty class is the cluster's default.
storage:
  size: 10Gi
  className: ""

podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "9464"
nodeSelector: {}
tolerations: []
affinity: {}
