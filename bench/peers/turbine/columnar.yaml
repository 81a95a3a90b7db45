# Windows written in Arrow in place of Turbine's own. Large batches spread a transaction's cost.
name: turbine-columnar
title: Turbine 0.3.0a1, windows in Arrow
guarantee: exactly-once
commit_interval: 50,000 records
setup: [./setup.sh]
start: [./start.sh]
env: {HANDLER: columnar, BATCH_SIZE: "50000", BATCH_TIMEOUT_MS: "250"}
position: {group: "turbine-${BENCH_GROUP}-${BENCH_INPUT}-panes"}
panes:
  tolerance: 1e-9
