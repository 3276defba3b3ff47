import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/**
 * What ordinary programs do with hbase-client 2.x, on the blocking and on the async client. It is
 * given only the ZooKeeper address, and cannot tell which server it is talking to.
 */
public final class PlainProgram {
  private PlainProgram() {
  }

  /** Runs every scenario on the client that the argument names: "blocking" or "async". */
  public static void main(String[] args) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    if (args[0].equals("async")) {
      try (AsyncConnection connection = ConnectionFactory.createAsyncConnection(conf).get();
          Sandbox sandbox = new Sandbox(AsyncAdapter.blocking(connection))) {
        runCommon(sandbox);
        AsyncScans.run(sandbox, connection);
      }
    } else {
      try (Connection connection = ConnectionFactory.createConnection(conf);
          Sandbox sandbox = new Sandbox(connection)) {
        runCommon(sandbox);
        Registries.run(sandbox, conf);
      }
    }
    Check.exit();
  }

  private static void runCommon(Sandbox sandbox) throws Exception {
    Schemas.run(sandbox);
    Writes.run(sandbox);
    Atomics.run(sandbox);
    Scans.run(sandbox);
    Filters.run(sandbox);
    Maintenance.run(sandbox);
    Phrases.run(sandbox);
  }
}
