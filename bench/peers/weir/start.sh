#!/usr/bin/env bash
set -euo pipefail

app=${BENCH_SHARED_DIR:?}/app-$BENCH_INSTANCE.yaml
sed '/^consistent:/d' "$BENCH_APP_FILE" >"$app"
exec "$BENCH_WEIR" run "$app" --brokers "$BENCH_BROKERS" --instance "$BENCH_INSTANCE" \
  --state-dir "$BENCH_STATE_DIR" --session-timeout 6s --http off
