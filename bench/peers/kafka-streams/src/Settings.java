import java.time.Duration;
import java.util.Properties;

/** The configuration of Kafka Streams and of its clients. */
final class Settings {
  private Settings() {}

  static Properties load() {
    Properties conf = new Properties();
    conf.put("application.id", Env.get("BENCH_GROUP"));
    conf.put("bootstrap.servers", Env.get("BENCH_BROKERS"));
    conf.put("processing.guarantee", Env.get("GUARANTEE"));
    conf.put("commit.interval.ms", Env.get("COMMIT_INTERVAL_MS"));
    // The producer, the restoring thread and the broker need the other core.
    conf.put("num.stream.threads", "1");
    // By default closed windows are looked for once a second, and only when a record arrives,
    // so the last ones might never leave.
    conf.put("__emit.interval.ms.kstreams.windowed.aggregation__", "0");
    state(conf);
    consumers(conf);
    producer(conf);
    return conf;
  }

  private static void state(Properties conf) {
    conf.put("state.dir", Env.get("BENCH_STATE_DIR") + "/streams");
    // Lets the store survive a crash under exactly-once. Streams still wipes it and replays the
    // whole changelog if it finds no offsets in it.
    if (Env.get("GUARANTEE").equals("exactly_once_v2") && Env.get("STORE").equals("ROCKS_DB")) {
      conf.put("enable.transactional.statestores", "true");
    }
    // The changelog carries old event times. The repartition topic never expires by default.
    conf.put(
        "windowstore.changelog.additional.retention.ms", Duration.ofDays(100 * 365).toMillis());
  }

  private static void consumers(Properties conf) {
    conf.put("consumer.auto.offset.reset", "earliest");
    conf.put("consumer.isolation.level", "read_committed");
    // Static membership: a restart gets its tasks back without waiting for the session to expire.
    conf.put("main.consumer.group.instance.id", Env.get("BENCH_INSTANCE"));
    // The least a broker allows by default, for when the instance does not come back.
    conf.put("main.consumer.session.timeout.ms", "6000");
    conf.put("main.consumer.heartbeat.interval.ms", "500");
    // Larger polls cost less for each record, most of all while restoring.
    conf.put("main.consumer.max.poll.records", "5000");
    conf.put("restore.consumer.max.poll.records", "20000");
    conf.put("buffered.records.per.partition", "10000");
    // A fetch that waits on one idle partition holds up the next fetch of the other.
    conf.put("consumer.fetch.max.wait.ms", "50");
  }

  private static void producer(Properties conf) {
    conf.put("producer.compression.type", "snappy");
    // Few, large requests; a commit flushes them anyway.
    conf.put("producer.batch.size", "262144");
    // The first write after a commit is retried until the broker has finished that commit.
    conf.put("producer.retry.backoff.ms", "10");
    if (Env.get("GUARANTEE").equals("exactly_once_v2")) {
      // A window closes within one transaction, which can exceed the default 10 s on a busy host.
      conf.put("producer.transaction.timeout.ms", "60000");
    }
  }
}
