# Turbine closes only a few thousand panes between two batches. Larger batches leave more
# panes waiting, and a restart has to load a timer for each of them.
name: turbine-fast
title: Turbine 0.3.0a1
guarantee: exactly-once
commit_interval: 3,000 records
setup: [./setup.sh]
start: [./start.sh]
env: {HANDLER: builtin, BATCH_SIZE: "3000", BATCH_TIMEOUT_MS: "250"}
position: {group: "turbine-${BENCH_GROUP}-${BENCH_INPUT}-panes"}
panes:
  tolerance: 1e-9
