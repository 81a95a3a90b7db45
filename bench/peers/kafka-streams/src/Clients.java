import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.streams.processor.internals.DefaultKafkaClientSupplier;

/**
 * Gives the one stream thread a transactional id that outlives the local disk, so that a restart
 * aborts the killed life's transaction at once. Streams' own id is random without a state
 * directory, and the restart then waits for that transaction to time out.
 */
final class Clients extends DefaultKafkaClientSupplier {
  @Override
  public Producer<byte[], byte[]> getProducer(Map<String, Object> config) {
    Map<String, Object> stable = new HashMap<>(config);
    stable.replace("transactional.id", Env.get("BENCH_GROUP") + "-" + Env.get("BENCH_INSTANCE"));
    return super.getProducer(stable);
  }
}
