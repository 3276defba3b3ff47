import java.io.IOException;
import java.util.Arrays;
import java.util.List;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.TableNotDisabledException;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.PrefixFilter;
import org.apache.hadoop.hbase.util.VersionInfo;

/** The calls that every client from 2.2 to 3.0 has. */
public final class BasicCalls {
  private static final byte[] A = Rows.bytes("a");
  private static final byte[] Q = Rows.bytes("q");
  private static final String REGISTRY = "hbase.client.registry.impl";

  private BasicCalls() {
  }

  /** Runs the calls, after checking that the client's version starts with the argument. */
  public static void main(String[] args) throws IOException {
    Check.that("the client is " + args[0], VersionInfo.getVersion().startsWith(args[0]));
    Configuration conf = HBaseConfiguration.create();
    boolean defaultsToRpcRegistry = args[0].startsWith("3");
    if (defaultsToRpcRegistry) {
      conf.set(REGISTRY, "org.apache.hadoop.hbase.client.ZKConnectionRegistry");
    }
    try (Connection connection = ConnectionFactory.createConnection(conf);
        Sandbox sandbox = new Sandbox(connection)) {
      Table table = sandbox.create("basic", "m");
      Check.scenario("reads and writes", () -> readsAndWrites(table));
      Check.scenario("atomic calls", () -> atomics(table));
      Check.scenario("admin calls", () -> admin(sandbox.admin(), table.getName()));
      Check.scenario("async client", () -> async(conf, table.getName()));
      if (defaultsToRpcRegistry) {
        Configuration bootstrap = HBaseConfiguration.create();
        bootstrap.set("hbase.client.bootstrap.servers", sandbox.admin().getMaster().getAddress().toString());
        Check.scenario("default registry", () -> async(bootstrap, table.getName()));
      }
    }
    Check.exit();
  }

  private static void readsAndWrites(Table table) throws IOException {
    table.put(Rows.put("a1", "a:q=一"));
    table.put(List.of(Rows.put("a2", "a:q=二"), Rows.put("z1", "b:q=三"), Rows.put("z2", "b:q=四")));
    table.delete(new Delete(Rows.bytes("z2")));
    Check.equal("get", Rows.read(table, "a1"), "a:q=一");
    Check.equal("gets", Arrays.stream(table.get(List.of(Rows.get("z1"), Rows.get("z2")))).map(Rows::text).toList(),
        List.of("b:q=三", ""));
    Check.equal("scan", Rows.dump(table, new Scan().setCaching(1)), "a1{a:q=一} a2{a:q=二} z1{b:q=三}");
    Check.equal("reversed scan", Rows.keys(table, new Scan().setReversed(true).setLimit(2)), "z1 a2");
    Check.equal("filter", Rows.keys(table, new Scan().setFilter(new PrefixFilter(Rows.bytes("a")))), "a1 a2");
  }

  // The builder is the only form of checkAndMutate that all the versions have.
  @SuppressWarnings("deprecation")
  private static void atomics(Table table) throws IOException {
    Check.equal("increment", table.incrementColumnValue(Rows.bytes("count"), A, Q, 2), 2L);
    byte[] row = Rows.bytes("seat");
    Check.that("a claim wins",
        table.checkAndMutate(row, A).qualifier(Q).ifNotExists().thenPut(Rows.put("seat", "a:q=x")));
    RowMutations mutations = RowMutations.of(List.of(Rows.put("seat", "b:q=paid")));
    Check.that("a wrong value loses", !table.checkAndMutate(row, A).qualifier(Q).ifEquals(Q).thenMutate(mutations));
    Check.that("the right value wins",
        table.checkAndMutate(row, A).qualifier(Q).ifEquals(Rows.bytes("x")).thenMutate(mutations));
    table.mutateRow(RowMutations.of(List.of(Rows.put("seat", "b:r=sent"))));
    Check.equal("append", Rows.text(table.append(new Append(row).addColumn(A, Q, Q))), "a:q=xq");
    Check.equal("row", Rows.read(table, "seat"), "a:q=xq b:q=paid b:r=sent");
  }

  private static void admin(Admin admin, TableName name) throws IOException {
    Check.that("the table is listed", admin.tableExists(name) && Arrays.asList(admin.listTableNames()).contains(name));
    Check.equal("regions", admin.getRegions(name).size(), 2);
    admin.modifyColumnFamily(name, ColumnFamilyDescriptorBuilder.newBuilder(A).setMaxVersions(5).build());
    Check.equal("versions", admin.getDescriptor(name).getColumnFamily(A).getMaxVersions(), 5);
    admin.flush(name);
    Check.equal("live servers", admin.getClusterMetrics().getLiveServerMetrics().size(), 1);
    Check.fails(TableNotDisabledException.class, () -> admin.deleteTable(name));
  }

  private static void async(Configuration conf, TableName name) throws Exception {
    try (AsyncConnection connection = ConnectionFactory.createAsyncConnection(conf).get()) {
      Check.equal("families", connection.getAdmin().getDescriptor(name).get().getColumnFamilyCount(), 2);
      Check.equal("get", Rows.text(connection.getTable(name).get(Rows.get("z1")).get()), "b:q=三");
    }
  }
}
