# Each checkpoint copies all heap state, so a shorter interval leaves little time for records.
name: flink-1s
title: Apache Flink 2.2.1, heap state
guarantee: exactly-once
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "1000", STATE_BACKEND: hashmap}
panes: {tolerance: 1e-9}
