import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.mapreduce.CopyTable;
import org.apache.hadoop.hbase.mapreduce.RowCounter;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Runs HBase's own RowCounter and CopyTable jobs in Hadoop's local mode. */
public final class MapReduceJobs {
  private static final int ROWS = 3000;

  private MapReduceJobs() {
  }

  /** Runs the jobs, with the argument as Hadoop's scratch folder. */
  public static void main(String[] args) throws IOException {
    Configuration conf = HBaseConfiguration.create();
    conf.set("hadoop.tmp.dir", args[0]);
    conf.set("hbase.fs.tmp.dir", args[0] + "/hbase");
    conf.set("mapreduce.jobtracker.staging.root.dir", args[0] + "/staging");
    conf.setInt("mapreduce.client.progressmonitor.pollinterval", 100);
    try (Connection connection = ConnectionFactory.createConnection(conf);
        Sandbox sandbox = new Sandbox(connection)) {
      Table source = sandbox.create("source", "row2", "row5");
      List<Put> puts = new ArrayList<>();
      for (int i = 0; i < ROWS; i++) {
        puts.add(Rows.put("row" + i, "a:q=" + i, "b:q=值" + i));
      }
      source.put(puts);
      Check.scenario("RowCounter", () -> count(conf, source));
      Check.scenario("CopyTable", () -> copy(conf, source, sandbox.create("copy")));
    }
    Check.exit();
  }

  private static void count(Configuration conf, Table table) throws Exception {
    String name = table.getName().getNameAsString();
    Check.that("it counts every row", succeeds(conf, new RowCounter(), name, "--expectedCount=" + ROWS));
    Check.that("it refuses a wrong count", !succeeds(conf, new RowCounter(), name, "--expectedCount=" + (ROWS - 1)));
  }

  private static void copy(Configuration conf, Table source, Table target) throws Exception {
    Check.that("the job succeeds",
        succeeds(conf, new CopyTable(), "--new.name=" + target.getName(), source.getName().getNameAsString()));
    Check.equal("rows copied", Rows.scan(target, new Scan()).size(), ROWS);
    Check.that("the copy equals the source", Rows.dump(target, new Scan()).equals(Rows.dump(source, new Scan())));
  }

  private static boolean succeeds(Configuration conf, Tool job, String... args) throws Exception {
    return ToolRunner.run(new Configuration(conf), job, args) == 0;
  }
}
