import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.eventtime.SerializableTimestampAssigner;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Reads Nexmark's events, decoding only the fields that a query needs, and spells its results. */
final class NexmarkTopics {
  static final TypeInformation<Tuple2<String, byte[]>> RESULT =
      Types.TUPLE(Types.STRING, Types.PRIMITIVE_ARRAY(Types.BYTE));

  private static final JsonFactory JSON = new JsonFactory();
  private static final long OUT_OF_ORDER_MS = 4_000;

  private NexmarkTopics() {}

  /** Makes a record of the fields of an object whose start the parser has read. */
  interface Reader<T> extends Serializable {
    T read(JsonParser parser) throws IOException;
  }

  /** The stream ends where the topic does. That closes every window, as Weir's flush does. */
  static <T> DataStream<T> read(
      StreamExecutionEnvironment env, String kind, TypeInformation<T> type,
      Reader<T> reader, SerializableTimestampAssigner<T> time) {
    KafkaSource<T> source =
        Topics.<T>reading(Env.get("BENCH_INPUT_PREFIX") + kind)
            .setBounded(OffsetsInitializer.latest())
            .setValueOnlyDeserializer(new Decoder<>(type, reader))
            .build();
    WatermarkStrategy<T> watermarks =
        WatermarkStrategy.<T>forGenerator(context -> new EagerWatermarks<>(OUT_OF_ORDER_MS))
            .withTimestampAssigner(time);
    return env.fromSource(source, watermarks, kind, type);
  }

  /** Gives each event as one of its numbers and its time. */
  static DataStream<Tuple2<Long, Long>> readIds(StreamExecutionEnvironment env, String kind, String name) {
    Reader<Tuple2<Long, Long>> reader = parser -> {
      Tuple2<Long, Long> event = new Tuple2<>();
      for (String field; (field = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        if (field.equals(name)) {
          event.f0 = parser.getLongValue();
        } else if (field.equals("dateTime")) {
          event.f1 = parser.getLongValue();
        }
      }
      return event;
    };
    return read(env, kind, Types.TUPLE(Types.LONG, Types.LONG), reader, (event, kafkaTime) -> event.f1);
  }

  static Tuple2<String, byte[]> result(long key, String json) {
    return Tuple2.of(Long.toString(key), json.getBytes(StandardCharsets.UTF_8));
  }

  static String quote(String text) {
    StringBuilder json = new StringBuilder().append('"');
    JsonStringEncoder.getInstance().quoteAsString(text, json);
    return json.append('"').toString();
  }

  private static final class Decoder<T> extends AbstractDeserializationSchema<T> {
    private final Reader<T> reader;

    Decoder(TypeInformation<T> type, Reader<T> reader) {
      super(type);
      this.reader = reader;
    }

    @Override
    public T deserialize(byte[] json) throws IOException {
      try (JsonParser parser = JSON.createParser(json)) {
        parser.nextToken();
        return reader.read(parser);
      }
    }
  }
}
