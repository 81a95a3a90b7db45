# shellcheck shell=bash
# What broker.sh and cluster.sh share.

version=${KAFKA_VERSION:-4.4.0}
port=${KAFKA_PORT:-9092}
cache=${WEIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weir}
libs=$cache/kafka-$version/libs-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
logging=(-Dorg.slf4j.simpleLogger.defaultLogLevel=warn -Dorg.slf4j.simpleLogger.showDateTime=true
  -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS -Dorg.slf4j.simpleLogger.showShortLogName=true)

fail() { echo "${0##*/}: $*" >&2; exit 1; }
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

require_ports() {
  # Any client may be given a port in this range, and then holds it for a minute after closing.
  local low high
  if read -r low high < <(cat /proc/sys/net/ipv4/ip_local_port_range 2>/dev/null) && [ "$2" -ge "$low" ] && [ "$1" -le "$high" ]; then
    echo "${0##*/}: the system lends ports $low to $high to clients, so Kafka may find one taken; choose a lower KAFKA_PORT" >&2
  fi
  for p in $(seq "$1" "$2"); do
    if listening "$p"; then fail "port $p is in use; choose others with KAFKA_PORT"; fi
  done
}

fetch_kafka() {
  command -v java >/dev/null || fail "Kafka needs Java 17 or later; install a JDK"
  if [ -e "$libs/.complete" ]; then return; fi
  command -v mvn >/dev/null || fail "fetching Kafka needs Maven; install it"
  echo "Fetching Kafka $version into $libs" >&2
  mvn -q -B -f "$here/pom.xml" -Dkafka.version="$version" \
    dependency:copy-dependencies -DoutputDirectory="$libs" >&2
  touch "$libs/.complete"
}

# Prints the end of a log without the frames of its stack traces, which would push the cause out of sight.
show_log() { grep -v '^[[:space:]]*at ' "$1" | tail -n 40 >&2; }
