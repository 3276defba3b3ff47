import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

import org.apache.hadoop.hbase.ClusterMetrics;
import org.apache.hadoop.hbase.RegionMetrics;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.TableNotDisabledException;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.CompactionState;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.SnapshotDescription;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.snapshot.SnapshotCreationException;
import org.apache.hadoop.hbase.snapshot.SnapshotDoesNotExistException;
import org.apache.hadoop.hbase.snapshot.SnapshotExistsException;

/** Cluster metrics, snapshots, splits, flushes and compactions. */
final class Maintenance {
  private Maintenance() {
  }

  static void run(Sandbox sandbox) {
    Check.scenario("cluster metrics", () -> metrics(sandbox));
    Check.scenario("snapshots", () -> snapshots(sandbox));
    Check.scenario("flush and compact", () -> compaction(sandbox));
    Check.scenario("split", () -> split(sandbox));
  }

  private static void metrics(Sandbox sandbox) throws Exception {
    Admin admin = sandbox.admin();
    Table table = sandbox.create("metrics", "m");
    table.put(List.of(Rows.put("a", "a:q=1"), Rows.put("b", "a:q=2"), Rows.put("z", "a:q=3")));

    ClusterMetrics cluster = admin.getClusterMetrics();
    Check.that("the version is 2.x", cluster.getHBaseVersion().startsWith("2."));
    Check.that("there is a cluster id", !cluster.getClusterId().isEmpty());
    Check.that("there is a master", cluster.getMasterName().getPort() > 0);
    Check.equal("dead servers", cluster.getDeadServerNames(), List.of());
    Check.equal("live servers", cluster.getLiveServerMetrics().size(), 1);
    Check.that("the load counts regions", cluster.getRegionCount() > 0 && cluster.getAverageLoad() > 0);

    ServerName server = cluster.getLiveServerMetrics().keySet().iterator().next();
    // A gateway has these from the master, which hears of them a few seconds later.
    Check.eventually("the regions have had one and two writes",
        () -> admin.getRegionMetrics(server, table.getName()).stream().map(RegionMetrics::getWriteRequestCount).sorted()
            .toList().equals(List.of(1L, 2L)));
    Check.that("the server holds the regions", admin.getRegions(server).containsAll(admin.getRegions(table.getName())));
  }

  private static void snapshots(Sandbox sandbox) throws IOException {
    Admin admin = sandbox.admin();
    Table table = sandbox.create("original");
    TableName name = table.getName();
    String snapshot = sandbox.namespace() + "-snapshot";
    Pattern ours = Pattern.compile(sandbox.namespace() + ".*");
    table.put(Rows.put("r", "a:q=before"));

    admin.snapshot(snapshot, name);
    Check.equal("tables with snapshots",
        admin.listSnapshots(ours).stream().map(SnapshotDescription::getTableName).toList(), List.of(name));
    Check.fails(SnapshotExistsException.class, () -> admin.snapshot(snapshot, name));
    Check.fails(SnapshotCreationException.class, () -> admin.snapshot(snapshot + "2", sandbox.name("missing")));
    table.put(List.of(Rows.put("r", "b:q=after"), Rows.put("s", "a:q=after")));

    admin.cloneSnapshot(snapshot, sandbox.name("clone"));
    Check.equal("clone", Rows.dump(sandbox.connection().getTable(sandbox.name("clone")), new Scan()), "r{a:q=before}");

    Check.fails(TableNotDisabledException.class, () -> admin.restoreSnapshot(snapshot));
    admin.disableTable(name);
    admin.restoreSnapshot(snapshot);
    admin.enableTable(name);
    Check.equal("restored table", Rows.dump(table, new Scan()), "r{a:q=before}");

    admin.deleteSnapshot(snapshot);
    Check.equal("snapshots left", admin.listSnapshots(ours), List.of());
    Check.fails(SnapshotDoesNotExistException.class, () -> admin.deleteSnapshot(snapshot));
  }

  private static void compaction(Sandbox sandbox) throws Exception {
    Admin admin = sandbox.admin();
    Table table = sandbox.create("compacted");
    TableName name = table.getName();
    table.put(List.of(Rows.put("gone", "a:q=1"), Rows.put("kept", "a:q=2")));
    admin.flush(name);
    table.delete(new Delete(Rows.bytes("gone")).addFamily(Rows.bytes("a")));
    Check.equal("raw rows with the marker", Rows.keys(table, new Scan().setRaw(true)), "gone kept");
    admin.flush(name);

    admin.compact(name);
    Check.eventually("a major compaction removes the deleted row", () -> {
      // HBase makes it a minor one if another holds the files, so ask each time.
      admin.majorCompact(name);
      return Rows.keys(table, new Scan().setRaw(true)).equals("kept");
    });
    Check.eventually("compaction ends", () -> admin.getCompactionState(name) == CompactionState.NONE);
    Check.equal("rows", Rows.dump(table, new Scan()), "kept{a:q=2}");
  }

  private static void split(Sandbox sandbox) throws Exception {
    Admin admin = sandbox.admin();
    Table table = sandbox.create("split");
    table.put(List.of(Rows.put("a", "a:q=1"), Rows.put("m", "a:q=2"), Rows.put("z", "a:q=3")));

    admin.split(table.getName(), Rows.bytes("m"));
    Check.eventually("there are two regions",
        () -> Schemas.regions(admin, table.getName()).equals(List.of("..m", "m..")));
    // The client still has the parent in its cache, and must be told to look again.
    table.put(Rows.put("n", "a:q=4"));
    Check.equal("rows", Rows.dump(table, new Scan()), "a{a:q=1} m{a:q=2} n{a:q=4} z{a:q=3}");
  }
}
