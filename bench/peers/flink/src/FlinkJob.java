import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** The benchmark's job: count and average per user in 30 s tumbling windows. */
public final class FlinkJob {
  public static void main(String[] args) throws Exception {
    // One slot: the source and the window already run on a thread each.
    StreamExecutionEnvironment env =
        StreamExecutionEnvironment.createLocalEnvironment(1, Settings.load());

    WatermarkStrategy<Event> watermarks =
        WatermarkStrategy.<Event>forGenerator(context -> new EagerWatermarks<>(5_000))
            .withTimestampAssigner((event, kafkaTime) -> event.ts)
            // A partition restored at its end has no watermark and would hold back the others.
            .withIdleness(Duration.ofSeconds(20));

    env.fromSource(Topics.source(), watermarks, "events").uid("events")
        .keyBy(event -> event.userId)
        .window(TumblingEventTimeWindows.of(Duration.ofSeconds(30)))
        .aggregate(new Panes.Sum(), new Panes.Close()).uid("windows")
        .sinkTo(Topics.sink()).uid("panes");
    env.execute(Env.get("BENCH_GROUP"));
  }
}
