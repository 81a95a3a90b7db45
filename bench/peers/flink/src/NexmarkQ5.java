import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;

/** Every 2 s, the auctions with the most bids in the last 10 s. */
final class NexmarkQ5 {
  private static final Duration SIZE = Duration.ofSeconds(10);
  private static final Duration STEP = Duration.ofSeconds(2);
  /** An auction and its number of bids. */
  private static final TypeInformation<Tuple2<Long, Long>> COUNT = Types.TUPLE(Types.LONG, Types.LONG);

  private NexmarkQ5() {}

  static DataStream<Tuple2<String, byte[]>> hottest(StreamExecutionEnvironment env) {
    return NexmarkTopics.readIds(env, "bid", "auction")
        .map(bid -> Tuple2.of(bid.f0, 1L), COUNT)
        // Counting by step first updates one window for each bid instead of five.
        .keyBy(count -> count.f0, Types.LONG)
        .window(TumblingEventTimeWindows.of(STEP))
        .reduce(NexmarkQ5::add)
        .keyBy(count -> count.f0, Types.LONG)
        .window(SlidingEventTimeWindows.of(SIZE, STEP))
        .reduce(NexmarkQ5::add)
        .windowAll(TumblingEventTimeWindows.of(STEP))
        .aggregate(new Highest<>(count -> count.f1), Types.LIST(COUNT), Types.LIST(COUNT))
        .flatMap(NexmarkQ5::write, NexmarkTopics.RESULT);
  }

  private static Tuple2<Long, Long> add(Tuple2<Long, Long> a, Tuple2<Long, Long> b) {
    return Tuple2.of(a.f0, a.f1 + b.f1);
  }

  private static void write(List<Tuple2<Long, Long>> counts, Collector<Tuple2<String, byte[]>> out) {
    for (Tuple2<Long, Long> count : counts) {
      out.collect(NexmarkTopics.result(count.f0, "{\"auction\":" + count.f0 + ",\"num\":" + count.f1 + "}"));
    }
  }
}
