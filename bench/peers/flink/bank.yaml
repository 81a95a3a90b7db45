# Flink SQL in its default settings, but for exactly-once, which needs checkpoints.
name: flink-sql
title: Apache Flink 2.2.1 SQL, default settings
workload: bank
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh, BankJob]
env: {COMMIT_INTERVAL_MS: "1000"}
