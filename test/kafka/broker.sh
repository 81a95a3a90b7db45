#!/usr/bin/env bash
# Runs one real Apache Kafka broker (KRaft) on loopback, for tests and benchmarks.
#
#   broker.sh run              in the foreground, until Ctrl-C
#   broker.sh with COMMAND...  for as long as COMMAND runs, with WEIR_TEST_BROKERS set
#
# The jars come from Maven into a cache outside the tree. The data is deleted on exit.
# Settings: KAFKA_VERSION, KAFKA_PORT (the controller takes the next port), WEIR_CACHE,
# and KAFKA_SECURED=1 for the listeners and the authorizer of secured.sh.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
source "$here/common.sh"

case "${1:-}" in
  run | with) ;;
  *) fail "usage: broker.sh run | broker.sh with COMMAND..." ;;
esac
last_port=$((port + 1))
if [ -n "${KAFKA_SECURED:-}" ]; then last_port=$((port + 5)); fi
require_ports "$port" "$last_port"
fetch_kafka

dir=$(mktemp -d "${TMPDIR:-/tmp}/weir-kafka.XXXXXX")
pid=
stop() {
  if [ -n "$pid" ]; then
    kill -9 "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  fi
  rm -rf "$dir"
}
trap stop EXIT
trap 'exit 130' INT TERM

cat >"$dir/server.properties" <<EOF
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$((port + 1))
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))
advertised.listeners=PLAINTEXT://127.0.0.1:$port
controller.listener.names=CONTROLLER
log.dirs=$dir/data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=4
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
log.segment.delete.delay.ms=1000
EOF

jvm=(java -Xms1g -Xmx1g -XX:+UseParallelGC "${logging[@]}" -cp "$libs/*")
if [ -n "${KAFKA_SECURED:-}" ]; then source "$here/secured.sh"; fi
"${jvm[@]}" kafka.tools.StorageTool format -t weirTestClusterId00000 -c "$dir/server.properties" >"$dir/log" 2>&1 ||
  { cat "$dir/log" >&2; fail "could not format Kafka's directory"; }
"${jvm[@]}" kafka.Kafka "$dir/server.properties" >>"$dir/log" 2>&1 &
pid=$!

# The listeners open one by one.
all_listening() { for p in $(seq "$port" "$last_port"); do listening "$p" || return; done; }
for _ in $(seq 240); do
  if all_listening || ! kill -0 "$pid" 2>/dev/null; then break; fi
  sleep 0.25
done
all_listening || { show_log "$dir/log"; fail "Kafka did not start"; }
echo "Kafka $version is listening on 127.0.0.1:$port (log: $dir/log)" >&2

if [ "$1" = run ]; then
  wait "$pid"
else
  shift
  WEIR_TEST_BROKERS=127.0.0.1:$port "$@"
fi
