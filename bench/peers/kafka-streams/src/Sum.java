import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** The state of one pane. */
record Sum(long count, long cents) {
  static final Sum ZERO = new Sum(0, 0);

  static final Serde<Sum> SERDE = Serdes.serdeFrom(
      (topic, sum) -> sum == null ? null : sum.encode(),
      (topic, bytes) -> bytes == null ? null : decode(ByteBuffer.wrap(bytes)));

  Sum add(long more) {
    return new Sum(count + 1, cents + more);
  }

  private byte[] encode() {
    return ByteBuffer.allocate(16).putLong(count).putLong(cents).array();
  }

  private static Sum decode(ByteBuffer bytes) {
    return new Sum(bytes.getLong(), bytes.getLong());
  }
}
