import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.util.EnvironmentEdgeManager;

/** Joins the HBase whose files are under args[0], with a clock that is args[1] ms slow. */
public final class SlowRegionServer {
  private SlowRegionServer() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    long behind = Long.parseLong(args[1]);
    EnvironmentEdgeManager.injectEdge(() -> System.currentTimeMillis() - behind);
    Configuration conf = HBaseConfiguration.create();
    conf.set("hbase.rootdir", args[0]);
    conf.set("hbase.tmp.dir", args[0].substring("file://".length()) + "-slow");
    conf.set("hbase.unsafe.stream.capability.enforce", "false");
    conf.set("hbase.wal.provider", "filesystem");
    conf.set("hbase.regionserver.ipc.address", "127.0.0.1");
    conf.set("hbase.unsafe.regionserver.hostname", "localhost");
    conf.set("hbase.regionserver.port", "0");
    conf.set("hbase.regionserver.info.port", "-1");
    conf.set("zookeeper.session.timeout", "600000");
    HRegionServer server = new HRegionServer(conf);
    server.start();
    server.join();
  }
}
