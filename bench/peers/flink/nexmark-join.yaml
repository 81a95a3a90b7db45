# q7 by the plan that Nexmark's SQL and Weir's app have, so that their state can be compared.
name: flink-join
title: Apache Flink 2.2.1, heap state, with q7 as an interval join
commit_interval: 1s
queries: [q7]
setup: [./setup.sh]
start: [./start.sh, NexmarkJob]
env: {COMMIT_INTERVAL_MS: "1000", STATE_BACKEND: hashmap, NEXMARK_PLAN: q7-join}
