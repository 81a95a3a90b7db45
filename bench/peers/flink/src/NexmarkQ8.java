import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The people who opened an auction in the same 10 s in which they registered. */
public final class NexmarkQ8 {
  private static final TypeInformation<Activity> ACTIVITY = Types.POJO(Activity.class);

  private NexmarkQ8() {}

  /** One reduction over both inputs takes the place of two windows and a join, as ids are unique. */
  static DataStream<Tuple2<String, byte[]>> newSellers(StreamExecutionEnvironment env) {
    return activities(env, "person", parser -> Activity.read(parser, "id"))
        .union(activities(env, "auction", parser -> Activity.read(parser, "seller")))
        .keyBy(activity -> activity.person, Types.LONG)
        .window(TumblingEventTimeWindows.of(Duration.ofSeconds(10)))
        .reduce(Activity::merge, NexmarkQ8::write, NexmarkTopics.RESULT);
  }

  private static DataStream<Activity> activities(
      StreamExecutionEnvironment env, String kind, NexmarkTopics.Reader<Activity> reader) {
    return NexmarkTopics.read(env, kind, ACTIVITY, reader, (activity, kafkaTime) -> activity.dateTime);
  }

  private static void write(
      Long id, TimeWindow window, Iterable<Activity> merged, Collector<Tuple2<String, byte[]>> out) {
    Activity activity = merged.iterator().next();
    if (activity.name != null && activity.sold) {
      out.collect(NexmarkTopics.result(id, "{\"id\":" + id + ",\"name\":" + NexmarkTopics.quote(activity.name)
          + ",\"starttime\":\"" + Instant.ofEpochMilli(window.getStart()) + "\"}"));
    }
  }

  /** What a person did. Only a registration has a name. */
  public static final class Activity {
    public long person;
    public long dateTime;
    public String name;
    public boolean sold;

    static Activity read(JsonParser parser, String personField) throws IOException {
      Activity activity = new Activity();
      for (String field; (field = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        if (field.equals(personField)) {
          activity.person = parser.getLongValue();
        } else if (field.equals("dateTime")) {
          activity.dateTime = parser.getLongValue();
        } else if (field.equals("name")) {
          activity.name = parser.getText();
        }
      }
      activity.sold = activity.name == null;
      return activity;
    }

    static Activity merge(Activity a, Activity b) {
      Activity both = new Activity();
      both.person = a.person;
      both.name = a.name != null ? a.name : b.name;
      both.sold = a.sold || b.sold;
      return both;
    }
  }
}
