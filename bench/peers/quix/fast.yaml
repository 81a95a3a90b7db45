name: quix-250ms
title: Quix Streams 3.28.1
guarantee: exactly-once
commit_interval: 250ms
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "250"}
panes:
  tolerance: 1e-9
