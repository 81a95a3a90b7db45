# Each step gathers its changes for a second, or until it has 5,000.
name: flink-sql-mini-batch
title: Apache Flink 2.2.1 SQL, mini-batches of 1 s or 5,000 rows
workload: bank
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh, BankJob]
env:
  COMMIT_INTERVAL_MS: "1000"
  FLINK_SETTINGS: >-
    table.exec.mini-batch.enabled=true
    table.exec.mini-batch.allow-latency=1s
    table.exec.mini-batch.size=5000
