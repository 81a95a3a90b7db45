import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The fields of an input record that the job needs. */
public final class Event {
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();

  public String userId;
  public long ts;
  public long cents;

  /** Uses the streaming parser, which builds no tree and does not decode unused fields. */
  static Event parse(byte[] json) {
    Event event = new Event();
    try (JsonParser parser = JSON.createParser(json)) {
      parser.nextToken();
      for (String field; (field = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        switch (field) {
          case "user_id" -> event.userId = parser.getText();
          case "ts" -> event.ts = parser.getLongValue();
          case "value" -> event.cents = Math.round(parser.getDoubleValue() * 100);
          default -> parser.skipChildren();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return event;
  }
}
