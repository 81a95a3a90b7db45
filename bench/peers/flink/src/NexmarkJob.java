import org.apache.flink.api.common.JobID;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs one Nexmark query to the end of its input, and prints the size of its largest checkpoint. */
public final class NexmarkJob {
  public static void main(String[] args) throws Exception {
    Configuration conf = Settings.load();
    // A failure must end the run, not repeat it for ever.
    conf.setString("restart-strategy.type", "none");
    // One slot: the source and each keyed step already run on a thread each.
    StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(1, conf);
    results(env, Env.get("NEXMARK_PLAN")).sinkTo(Topics.sink());
    JobGraph graph = env.getStreamGraph().getJobGraph();

    // The cluster of env.execute is gone, with its statistics, when the job ends.
    MiniCluster cluster =
        new MiniCluster(new MiniClusterConfiguration.Builder().setConfiguration(conf).build());
    int status = 1;
    try {
      cluster.start();
      cluster.executeJobBlocking(graph);
      System.out.println("peak_state_bytes=" + largestCheckpoint(cluster, graph.getJobID()));
      status = 0;
    } catch (Exception e) {
      e.printStackTrace();
    }
    // All is committed, so an orderly shutdown would only add to the time.
    Runtime.getRuntime().halt(status);
  }

  private static DataStream<Tuple2<String, byte[]>> results(StreamExecutionEnvironment env, String plan) {
    return switch (plan) {
      case "q5" -> NexmarkQ5.hottest(env);
      case "q7" -> NexmarkQ7.byAggregate(env);
      case "q7-join" -> NexmarkQ7.byJoin(env);
      case "q8" -> NexmarkQ8.newSellers(env);
      case "q11" -> NexmarkQ11.sessions(env);
      default -> throw new IllegalArgumentException("there is no plan " + plan);
    };
  }

  private static long largestCheckpoint(MiniCluster cluster, JobID job) throws Exception {
    return cluster.getArchivedExecutionGraph(job).get()
        .getCheckpointStatsSnapshot().getSummaryStats().getStateSizeStats().getMaximum();
  }
}
