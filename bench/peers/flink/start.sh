#!/usr/bin/env bash
set -euo pipefail

# A killed JVM leaves its temporary files, such as unpacked native libraries, behind.
tmp=${BENCH_STATE_DIR:?}/tmp
rm -rf "$tmp"
mkdir -p "$tmp"

# The parallel collector has the best throughput on few cores; a fixed heap is never resized,
# and the metaspace size avoids full collections while classes load.
exec java -XX:+UseParallelGC -Xms"${HEAP:-3g}" -Xmx"${HEAP:-3g}" -XX:MetaspaceSize=256m \
  -XX:SharedArchiveFile="${BENCH_CACHE:?}/job.jsa" -XX:-UsePerfData \
  -XX:ErrorFile="$BENCH_STATE_DIR/hs_err_%p.log" -Djava.io.tmpdir="$tmp" \
  -Dorg.slf4j.simpleLogger.defaultLogLevel="${LOG_LEVEL:-warn}" \
  -Dorg.slf4j.simpleLogger.showDateTime=true \
  --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED \
  -cp "$(<"$BENCH_CACHE/classpath")" "${1:-FlinkJob}"
