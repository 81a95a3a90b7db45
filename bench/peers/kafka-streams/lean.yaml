# For memory: a small heap, as a JVM takes all that it is given.
name: kafka-streams-lean
title: Kafka Streams 4.4.0, 256 MiB heap
guarantee: exactly-once
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "1000", STORE: IN_MEMORY, GUARANTEE: exactly_once_v2, HEAP: 256m}
panes: {tolerance: 1e-9}
