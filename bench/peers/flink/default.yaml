# Flink has no default checkpoint interval; 10 s stands in for one.
name: flink-10s
title: Apache Flink 2.2.1, heap state
guarantee: exactly-once
commit_interval: 10s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "10000", STATE_BACKEND: hashmap}
panes: {tolerance: 1e-9}
