import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;

/**
 * Bounded out-of-orderness, emitted with each new second of event time instead of on a timer.
 * Flink does not checkpoint watermarks: with a timer, a checkpoint could fall between the last
 * record and its watermark, and a job restored from it would never close the last windows.
 */
final class EagerWatermarks<T> implements WatermarkGenerator<T> {
  private final long outOfOrderMs;
  private long second = Long.MIN_VALUE;

  EagerWatermarks(long outOfOrderMs) {
    this.outOfOrderMs = outOfOrderMs;
  }

  @Override
  public void onEvent(T event, long ts, WatermarkOutput output) {
    if (ts / 1000 > second) {
      second = ts / 1000;
      output.emitWatermark(new Watermark(ts - outOfOrderMs - 1));
    }
  }

  @Override
  public void onPeriodicEmit(WatermarkOutput output) {}
}
