# shellcheck shell=bash
# What broker.sh and cluster.sh share.

version=${KAFKA_VERSION:-4.4.0}
port=${KAFKA_PORT:-9092}
cache=${WEIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weir}
libs=$cache/kafka-$version/libs

fail() { echo "${0##*/}: $*" >&2; exit 1; }
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

require_ports() {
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

# Kafka 4 reads the first file, and Kafka 3 the second.
write_log_settings() {
  cat >"$1/log4j2.properties" <<EOF
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
EOF
  cat >"$1/log4j.properties" <<EOF
log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %c{1} %m%n
EOF
}
