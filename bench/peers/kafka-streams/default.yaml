# The default interval under exactly-once, and the default store.
name: kafka-streams-100ms
title: Kafka Streams 4.4.0, RocksDB state
guarantee: exactly-once
commit_interval: 100ms
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "100", STORE: ROCKS_DB, GUARANTEE: exactly_once_v2}
panes: {tolerance: 1e-9}
