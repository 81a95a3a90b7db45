# Kafka, Weir running docker/user-activity.yaml, made-up events for it, and Prometheus.
#
#   make image
#   docker compose -f docker/compose.yaml up

x-weir: &weir
  image: ${WEIR_IMAGE:-weir}
  pull_policy: never # `make image` builds it; a registry's "weir" is someone else's
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    KAFKA_BROKERS: kafka:19092
  volumes:
    - &app ./user-activity.yaml:/etc/weir/app.yaml:ro

services:
  kafka:
    image: docker.io/apache/kafka:${KAFKA_VERSION:-4.4.0}
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # Groups and transactions want three brokers by default.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  # Weir does not create its input topic.
  create-input:
    <<: *weir
    command: [generate, /etc/weir/app.yaml, --partitions=4, --records=0]
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  generator:
    <<: *weir
    command: [generate, /etc/weir/app.yaml, "--rate=${RATE:-1000}"]
    restart: unless-stopped
    healthcheck: {disable: true}
    depends_on:
      create-input: {condition: service_completed_successfully}

  weir:
    <<: *weir
    command: [run, /etc/weir/app.yaml, --instance=weir-0]
    restart: unless-stopped
    stop_grace_period: 20s
    cpus: 2
    mem_limit: 512m
    ports: ["127.0.0.1:9464:9464"]
    environment:
      KAFKA_BROKERS: kafka:19092
      WEIR_HTTP_TOKEN: ${WEIR_HTTP_TOKEN:-}
    volumes: [*app, "state:/var/lib/weir", /tmp]
    depends_on:
      create-input: {condition: service_completed_successfully}

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro

volumes:
  kafka:
  state:
