# Each query in the form that is fastest in the DataStream API.
name: flink
title: Apache Flink 2.2.1, heap state
commit_interval: 1s
queries: [q5, q7, q8, q11]
setup: [./setup.sh]
start: [./start.sh, NexmarkJob]
env: {COMMIT_INTERVAL_MS: "1000", STATE_BACKEND: hashmap, NEXMARK_PLAN: "${BENCH_QUERY}"}
