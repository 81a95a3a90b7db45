import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the checkpoint to resume from, as a cluster's high-availability store would. */
final class Checkpoints {
  private Checkpoints() {}

  /**
   * Each life writes JOB_ID/chk-N under the root, and N continues from the restored checkpoint.
   * The file _metadata is renamed into place last, so it marks a complete one.
   */
  static Optional<Path> latest(Path root) throws IOException {
    Files.createDirectories(root);
    try (Stream<Path> files = Files.find(root, 3, (file, attributes) -> file.endsWith("_metadata"))) {
      return files.map(Path::getParent).max(Comparator.comparingLong(Checkpoints::number));
    }
  }

  private static long number(Path checkpoint) {
    return Long.parseLong(checkpoint.getFileName().toString().substring("chk-".length()));
  }
}
