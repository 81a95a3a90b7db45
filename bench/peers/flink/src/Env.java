/** Settings from the harness and from the variant's description. */
final class Env {
  private Env() {}

  static String get(String name) {
    String value = System.getenv(name);
    if (value == null || value.isEmpty()) {
      throw new IllegalStateException(name + " is not set");
    }
    return value;
  }
}
