import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.flink.api.common.functions.AggregateFunction;

/** Keeps all the records that tie for the highest score. */
final class Highest<T> implements AggregateFunction<T, List<T>, List<T>> {
  interface Score<T> extends ToLongFunction<T>, Serializable {}

  private final Score<T> score;

  Highest(Score<T> score) {
    this.score = score;
  }

  @Override
  public List<T> createAccumulator() {
    return new ArrayList<>();
  }

  @Override
  public List<T> add(T record, List<T> best) {
    long bar = best.isEmpty() ? Long.MIN_VALUE : score.applyAsLong(best.get(0));
    long scored = score.applyAsLong(record);
    if (scored > bar) {
      best.clear();
    }
    if (scored >= bar) {
      best.add(record);
    }
    return best;
  }

  @Override
  public List<T> getResult(List<T> best) {
    return best;
  }

  @Override
  public List<T> merge(List<T> a, List<T> b) {
    b.forEach(record -> add(record, a));
    return a;
  }
}
