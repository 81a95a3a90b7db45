import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;

/** Runs the topology until the process is killed. */
public final class StreamsJob {
  public static void main(String[] args) {
    KafkaStreams streams = new KafkaStreams(Windows.topology(), Settings.load(), new Clients());
    streams.setUncaughtExceptionHandler(error -> StreamThreadExceptionResponse.SHUTDOWN_CLIENT);
    // A failed job must not pass for a slow one.
    streams.setStateListener((now, before) -> {
      if (now == KafkaStreams.State.ERROR) {
        Runtime.getRuntime().halt(1);
      }
    });
    streams.start();
  }
}
