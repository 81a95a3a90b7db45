import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.io.NumberOutput;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.time.Instant;

/** Writes a closed window of one user as JSON. Not thread-safe. */
final class PaneFormat implements Serializable {
  private static final long serialVersionUID = 1;

  // Panes leave window by window, so the bounds are formatted once for each.
  private long boundsStart = Long.MIN_VALUE;
  private String bounds;

  byte[] format(String userId, long start, long end, long count, long cents) {
    if (start != boundsStart) {
      boundsStart = start;
      bounds = "\",\"window_start\":\"" + Instant.ofEpochMilli(start)
          + "\",\"window_end\":\"" + Instant.ofEpochMilli(end) + "\",\"count\":";
    }
    StringBuilder json = new StringBuilder(160).append("{\"user_id\":\"");
    JsonStringEncoder.getInstance().quoteAsString(userId, json);
    json.append(bounds).append(count).append(",\"avg_value\":");
    double average = cents / (100.0 * count);
    if (average == (long) average) {
      json.append((long) average);
    } else {
      json.append(NumberOutput.toString(average, true));
    }
    return json.append('}').toString().getBytes(StandardCharsets.UTF_8);
  }
}
