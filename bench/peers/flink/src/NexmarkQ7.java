import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;

/** The bids with the highest price of each 10 s. */
public final class NexmarkQ7 {
  private static final Duration SIZE = Duration.ofSeconds(10);
  private static final TypeInformation<Bid> BID = Types.POJO(Bid.class);

  private NexmarkQ7() {}

  /** Holds only the best bids so far. */
  static DataStream<Tuple2<String, byte[]>> byAggregate(StreamExecutionEnvironment env) {
    return bids(env)
        .windowAll(TumblingEventTimeWindows.of(SIZE))
        .aggregate(new Highest<>(bid -> bid.price), Types.LIST(BID), Types.LIST(BID))
        .flatMap(NexmarkQ7::write, NexmarkTopics.RESULT);
  }

  /** Holds every bid until its window's highest price is known. */
  static DataStream<Tuple2<String, byte[]>> byJoin(StreamExecutionEnvironment env) {
    DataStream<Bid> bids = bids(env);
    DataStream<Long> highest =
        bids.map(bid -> bid.price, Types.LONG).windowAll(TumblingEventTimeWindows.of(SIZE)).reduce(Math::max);
    return bids.keyBy(bid -> bid.price, Types.LONG)
        .intervalJoin(highest.keyBy(price -> price, Types.LONG))
        .between(Duration.ZERO, SIZE.minusMillis(1))
        .process(new Winner(), NexmarkTopics.RESULT);
  }

  private static DataStream<Bid> bids(StreamExecutionEnvironment env) {
    return NexmarkTopics.read(env, "bid", BID, Bid::read, (bid, kafkaTime) -> bid.dateTime);
  }

  private static void write(List<Bid> bids, Collector<Tuple2<String, byte[]>> out) {
    bids.forEach(bid -> out.collect(bid.result()));
  }

  private static final class Winner extends ProcessJoinFunction<Bid, Long, Tuple2<String, byte[]>> {
    @Override
    public void processElement(Bid bid, Long price, Context context, Collector<Tuple2<String, byte[]>> out) {
      out.collect(bid.result());
    }
  }

  /** The fields of a bid that are in the result. */
  public static final class Bid {
    public long auction;
    public long price;
    public long bidder;
    public long dateTime;
    public String extra;

    static Bid read(JsonParser parser) throws IOException {
      Bid bid = new Bid();
      for (String field; (field = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        switch (field) {
          case "auction" -> bid.auction = parser.getLongValue();
          case "price" -> bid.price = parser.getLongValue();
          case "bidder" -> bid.bidder = parser.getLongValue();
          case "dateTime" -> bid.dateTime = parser.getLongValue();
          case "extra" -> bid.extra = parser.getText();
          default -> parser.skipChildren();
        }
      }
      return bid;
    }

    Tuple2<String, byte[]> result() {
      return NexmarkTopics.result(auction, "{\"auction\":" + auction + ",\"price\":" + price + ",\"bidder\":" + bidder
          + ",\"dateTime\":" + dateTime + ",\"extra\":" + NexmarkTopics.quote(extra) + "}");
    }
  }
}
