import java.io.IOException;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;

/** The configuration of the mini cluster and of the job. */
final class Settings {
  private Settings() {}

  /** Flink's defaults, but for what exactly-once on one machine needs. */
  static Configuration plain() throws IOException {
    Configuration conf = new Configuration();
    listenOnLoopback(conf);
    checkpoints(conf);
    return conf;
  }

  static Configuration load() throws IOException {
    Configuration conf = plain();
    state(conf);
    // No copy of a record between chained operators, and no silent fallback to Kryo.
    conf.setString("pipeline.object-reuse", "true");
    conf.setString("pipeline.generic-types", "false");
    return conf;
  }

  private static void listenOnLoopback(Configuration conf) {
    for (String key : new String[] {
      "rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
      "taskmanager.host", "taskmanager.bind-host"
    }) {
      conf.setString(key, "127.0.0.1");
    }
    conf.setString("rest.bind-port", "0");
  }

  private static void checkpoints(Configuration conf) throws IOException {
    Path root = Path.of(Env.get("BENCH_SHARED_DIR"), "checkpoints").toAbsolutePath();
    conf.setString("execution.checkpointing.dir", root.toUri().toString());
    conf.setString("execution.checkpointing.interval", Env.get("COMMIT_INTERVAL_MS") + " ms");
    conf.setString("execution.checkpointing.mode", "EXACTLY_ONCE");
    conf.setString(
        "execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    // Owning the restored checkpoint lets the next one be incremental, and deletes it in time.
    conf.setString("execution.state-recovery.claim-mode", "CLAIM");
    Checkpoints.latest(root)
        .ifPresent(last -> conf.setString("execution.state-recovery.path", last.toUri().toString()));
  }

  private static void state(Configuration conf) {
    String backend = Env.get("STATE_BACKEND");
    conf.setString("state.backend.type", backend);
    if (backend.equals("rocksdb")) {
      conf.setString("execution.checkpointing.incremental", "true");
      // A mini cluster gives RocksDB only 128 MB otherwise.
      conf.setString("taskmanager.memory.managed.size", "1g");
      // Each pane has a timer; they fit the heap, where they cost far less.
      conf.setString("state.backend.rocksdb.timer-service.factory", "HEAP");
      // Most reads are for a pane that does not exist yet.
      conf.setString("state.backend.rocksdb.use-bloom-filter", "true");
    }
  }
}
