# The sinks' buffers never fill or time out, so they write only at a checkpoint. An aligned
# checkpoint reaches each step after the same transfers, so the total that it finds is true.
name: flink-sql-buffered
title: Apache Flink 2.2.1 SQL, with sinks that write only at checkpoints
workload: bank
commit_interval: 1s
setup: [./setup.sh]
start: [./start.sh, BankJob]
env:
  COMMIT_INTERVAL_MS: "1000"
  SINK_OPTIONS: sink.buffer-flush.max-rows=1000000000 sink.buffer-flush.interval=1d
