# For memory: a small heap, as a JVM takes all that it is given.
name: flink-lean
title: Apache Flink 2.2.1, 256 MiB heap
guarantee: exactly-once
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "1000", STATE_BACKEND: hashmap, HEAP: 256m}
panes: {tolerance: 1e-9}
