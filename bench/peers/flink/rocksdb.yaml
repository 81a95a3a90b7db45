# As fast.yaml, with state on disk and incremental checkpoints.
name: flink-rocksdb-1s
title: Apache Flink 2.2.1, RocksDB state
guarantee: exactly-once
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "1000", STATE_BACKEND: rocksdb}
panes: {tolerance: 1e-9}
