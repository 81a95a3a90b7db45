import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;

/**
 * Bounded out-of-orderness, emitted with each new second of event time instead of on a timer.
 * Flink does not checkpoint watermarks: with a timer, a checkpoint could fall between the last
 * record and its watermark, and a job restored from it would never close the last windows.
 */
final class EagerWatermarks implements WatermarkGenerator<Event> {
  private static final long OUT_OF_ORDER_MS = 5_000;

  private long second = Long.MIN_VALUE;

  @Override
  public void onEvent(Event event, long ts, WatermarkOutput output) {
    if (ts / 1000 > second) {
      second = ts / 1000;
      output.emitWatermark(new Watermark(ts - OUT_OF_ORDER_MS - 1));
    }
  }

  @Override
  public void onPeriodicEmit(WatermarkOutput output) {}
}
