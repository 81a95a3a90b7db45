import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Incremental aggregation: a pane's state is {count, cents}, not its records. */
final class Panes {
  private Panes() {}

  static final class Sum implements AggregateFunction<Event, long[], long[]> {
    @Override
    public long[] createAccumulator() {
      return new long[2];
    }

    @Override
    public long[] add(Event event, long[] sum) {
      sum[0]++;
      sum[1] += event.cents;
      return sum;
    }

    @Override
    public long[] getResult(long[] sum) {
      return sum;
    }

    @Override
    public long[] merge(long[] a, long[] b) {
      return new long[] {a[0] + b[0], a[1] + b[1]};
    }
  }

  /** Gives the key and the value of the output record. */
  static final class Close
      implements WindowFunction<long[], Tuple2<String, byte[]>, String, TimeWindow> {
    private final PaneFormat format = new PaneFormat();

    @Override
    public void apply(
        String user, TimeWindow window, Iterable<long[]> sums, Collector<Tuple2<String, byte[]>> out) {
      long[] sum = sums.iterator().next();
      out.collect(
          Tuple2.of(user, format.format(user, window.getStart(), window.getEnd(), sum[0], sum[1])));
    }
  }
}
