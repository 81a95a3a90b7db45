#!/usr/bin/env bash
# Fetches the jars and builds the job into $BENCH_CACHE, unless that is up to date.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${BENCH_CACHE:?}"
cd "$BENCH_CACHE"

stamp=$({ java -version 2>&1; pwd; cat "$here"/{pom.xml,setup.sh} "$here"/src/*.java; } | cksum)
[[ -f stamp && $(<stamp) == "$stamp" ]] && exit 0
rm -rf stamp lib classes job.jar job.jsa

# Maven works on a copy, so that it writes nothing beside the sources.
cp "$here/pom.xml" .
mvn -q -B org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
  -DincludeScope=runtime -DoutputDirectory=lib
javac --release 17 -proc:none -cp 'lib/*' -d classes "$here"/src/*.java
jar cf job.jar -C classes .

# Class data sharing spares each start the parsing and verifying of these classes.
# They are listed from the jars because a training run would need a broker.
printf '%s:' "$PWD"/lib/*.jar >classpath
printf '%s' "$PWD/job.jar" >>classpath
home=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p')
{
  cat "$home/lib/classlist" || true
  for file in lib/flink-{runtime,core,clients,streaming-java,connector-kafka,rpc-core}-[0-9]*.jar lib/flink-shaded-{netty,jackson}-*.jar \
    lib/kafka-clients-*.jar lib/jackson-core-*.jar; do
    jar tf "$file" | sed -n '/^META-INF/d; s/\.class$//p'
  done
} >classlist
java -Xshare:dump -XX:SharedClassListFile=classlist -XX:SharedArchiveFile=job.jsa \
  -cp "$(<classpath)" >cds.log 2>&1 || echo "no class data sharing: see $PWD/cds.log" >&2

echo "$stamp" >stamp
