# Turbine's own window and default batch. Every batch is a transaction.
name: turbine-default
title: Turbine 0.3.0a1
guarantee: exactly-once
commit_interval: 1,000 records
setup: [./setup.sh]
start: [./start.sh]
env: {HANDLER: builtin, BATCH_SIZE: "1000", BATCH_TIMEOUT_MS: "250"}
position: {group: "turbine-${BENCH_GROUP}-${BENCH_INPUT}-panes"}
panes:
  tolerance: 1e-9
