# The witness that the audit sees duplicates: a restart repeats the panes since the last commit.
name: kafka-streams-at-least-once
title: Kafka Streams 4.4.0, at least once
guarantee: at-least-once
commit_interval: 5s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "5000", STORE: IN_MEMORY, GUARANTEE: at_least_once}
panes: {tolerance: 1e-9}
