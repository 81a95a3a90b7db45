import java.time.Duration;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.WindowStore;

/** The benchmark's job: count and average per user in 30 s tumbling windows. */
final class Windows {
  private Windows() {}

  static Topology topology() {
    Serde<Event> events = Serdes.serdeFrom(
        (topic, event) -> {
          throw new UnsupportedOperationException("events are only read");
        },
        (topic, json) -> Event.parse(json));

    StreamsBuilder builder = new StreamsBuilder();
    builder
        .stream(
            Env.get("BENCH_INPUT"),
            Consumed.with(Serdes.ByteArray(), events)
                .withTimestampExtractor((record, partitionTime) -> ((Event) record.value()).ts))
        // Only the cents cross the repartition topic; the event time is the record's timestamp.
        .map((none, event) -> KeyValue.pair(event.userId, event.cents))
        .groupByKey(Grouped.with("by-user", Serdes.String(), Serdes.Long()))
        .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofSeconds(30), Duration.ofSeconds(5)))
        // Reads closed windows from the store; suppress would keep and log each pane twice.
        .emitStrategy(EmitStrategy.onWindowClose())
        .aggregate(() -> Sum.ZERO, (user, cents, sum) -> sum.add(cents), store())
        .toStream()
        .process(Close::new)
        .to(Env.get("BENCH_OUTPUT"), Produced.with(Serdes.String(), Serdes.ByteArray()));
    return builder.build();
  }

  private static Materialized<String, Sum, WindowStore<Bytes, byte[]>> store() {
    return Materialized.<String, Sum, WindowStore<Bytes, byte[]>>as("sums")
        .withKeySerde(Serdes.String())
        .withValueSerde(Sum.SERDE)
        .withStoreType(Materialized.StoreType.valueOf(Env.get("STORE")))
        // Outlasts the sentinel's leap in time, which would expire windows before they are emitted.
        .withRetention(Duration.ofSeconds(150));
  }

  private static final class Close
      extends ContextualProcessor<Windowed<String>, Sum, String, byte[]> {
    private final PaneFormat format = new PaneFormat();

    @Override
    public void process(Record<Windowed<String>, Sum> pane) {
      Windowed<String> key = pane.key();
      Sum sum = pane.value();
      byte[] json = format.format(
          key.key(), key.window().start(), key.window().end(), sum.count(), sum.cents());
      // Stamped with the clock: retention would delete records with old event times.
      context().forward(new Record<>(key.key(), json, context().currentSystemTimeMs()));
    }
  }
}
