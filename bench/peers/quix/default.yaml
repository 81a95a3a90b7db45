name: quix-5s
title: Quix Streams 3.28.1
guarantee: exactly-once
commit_interval: 5s
setup: [./setup.sh]
start: [./start.sh]
env: {COMMIT_INTERVAL_MS: "5000"}
panes:
  tolerance: 1e-9
