import java.time.Duration;
import java.time.Instant;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The number of bids in each of a bidder's sessions. */
final class NexmarkQ11 {
  /** Flink merges bids that are exactly a gap apart, and Weir does not. A millisecond less makes them agree. */
  private static final Duration GAP = Duration.ofSeconds(10).minusMillis(1);

  private NexmarkQ11() {}

  static DataStream<Tuple2<String, byte[]>> sessions(StreamExecutionEnvironment env) {
    return NexmarkTopics.readIds(env, "bid", "bidder")
        .map(bid -> Tuple2.of(bid.f0, 1L), Types.<Tuple2<Long, Long>>TUPLE(Types.LONG, Types.LONG))
        .keyBy(count -> count.f0, Types.LONG)
        .window(EventTimeSessionWindows.withGap(GAP))
        .reduce((a, b) -> Tuple2.of(a.f0, a.f1 + b.f1), NexmarkQ11::write, NexmarkTopics.RESULT);
  }

  private static void write(
      Long bidder, TimeWindow session, Iterable<Tuple2<Long, Long>> counts, Collector<Tuple2<String, byte[]>> out) {
    out.collect(NexmarkTopics.result(bidder, "{\"bidder\":" + bidder
        + ",\"window_start\":\"" + Instant.ofEpochMilli(session.getStart())
        + "\",\"window_end\":\"" + Instant.ofEpochMilli(session.getEnd() + 1)
        + "\",\"bid_count\":" + counts.iterator().next().f1 + "}"));
  }
}
