# For throughput: fewer commits and no RocksDB. Each restart replays the whole changelog.
name: kafka-streams-1s
title: Kafka Streams 4.4.0, in-memory state
guarantee: exactly-once
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "1000", STORE: IN_MEMORY, GUARANTEE: exactly_once_v2}
panes: {tolerance: 1e-9}
