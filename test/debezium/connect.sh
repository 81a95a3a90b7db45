#!/usr/bin/env bash
# Runs Kafka Connect, standalone, with Debezium's PostgreSQL source and its JDBC sink.
#
#   connect.sh                           only fetches the jars
#   connect.sh WORKER CONNECTOR...       runs these .properties files, in the foreground
#
# The jars come from Maven into a cache outside the tree, which WEIR_CACHE can name.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
libs=${WEIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weir}/debezium/libs-$(cksum <"$here/pom.xml" | cut -d' ' -f1)

if [ ! -e "$libs/.complete" ]; then
  echo "Fetching Kafka Connect and Debezium into $libs" >&2
  mvn -q -B -f "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$libs" >&2
  touch "$libs/.complete"
fi
if [ $# -gt 0 ]; then
  exec java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -cp "$libs/*" org.apache.kafka.connect.cli.ConnectStandalone "$@"
fi
