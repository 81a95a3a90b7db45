# The bank's app without `consistent`, to show that the judge catches totals that were never true.
name: weir-at-once
title: Weir, without consistent
workload: bank
commit_interval: 100ms
instances: 3
start: [./start.sh]
