import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/**
 * Reads lines of a name, a query and the rows of its table `input`, with tabs between them. It prints
 * "NAME> +I[VALUES]" for each result, or "NAME> refused: REASON".
 */
public class AskFlink {
  // A job costs seconds to start, and each of its queries costs two threads.
  static final int QUERIES_PER_JOB = 100;

  static final TypeInformation<Row> ROW = Types.ROW_NAMED(
      new String[] {"k", "id", "t", "kind", "v"}, Types.INT, Types.INT, Types.LONG, Types.INT, Types.INT);

  // The watermark stays behind all rows until the input ends, so no result depends on timing.
  static final Schema SCHEMA = Schema.newBuilder()
      .columnByExpression("rowtime", "TO_TIMESTAMP_LTZ(t, 3)")
      .watermark("rowtime", "rowtime - INTERVAL '1' DAY")
      .build();

  public static void main(String[] args) throws Exception {
    List<String> lines = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
    for (int i = 0; i < lines.size(); i += QUERIES_PER_JOB) {
      runJob(lines.subList(i, Math.min(i + QUERIES_PER_JOB, lines.size())));
    }
  }

  static void runJob(List<String> lines) throws Exception {
    var job = StreamExecutionEnvironment.createLocalEnvironment(1, onLoopback());
    var tables = StreamTableEnvironment.create(job);
    boolean anyAccepted = false;
    for (String line : lines) {
      String[] parts = line.split("\t");
      tables.createTemporaryView("input", job.fromData(rowsOf(parts[2]), ROW), SCHEMA);
      // A statement set is planned as a whole, so one refusal would take all its queries with it.
      try {
        tables.toDataStream(tables.sqlQuery(parts[1])).print(parts[0]);
        anyAccepted = true;
      } catch (RuntimeException refusal) {
        System.out.println(parts[0] + "> refused: " + refusal.toString().replace('\n', ' '));
      }
      tables.dropTemporaryView("input");
    }
    if (anyAccepted) {
      job.execute();
    }
  }

  static Configuration onLoopback() {
    var settings = new Configuration();
    for (String key : List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      settings.setString(key, "127.0.0.1");
    }
    return settings;
  }

  static List<Row> rowsOf(String text) {
    var rows = new ArrayList<Row>();
    for (String row : text.split(";")) {
      String[] f = row.split(",");
      Integer v = f[4].equals("null") ? null : Integer.valueOf(f[4]);
      rows.add(Row.of(Integer.valueOf(f[0]), Integer.valueOf(f[1]), Long.valueOf(f[2]), Integer.valueOf(f[3]), v));
    }
    return rows;
  }
}
