import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.NamespaceExistException;
import org.apache.hadoop.hbase.NamespaceNotFoundException;
import org.apache.hadoop.hbase.TableExistsException;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.TableNotDisabledException;
import org.apache.hadoop.hbase.TableNotEnabledException;
import org.apache.hadoop.hbase.TableNotFoundException;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.util.Bytes;

/** Namespaces, the life of a table, and its settings. */
final class Schemas {
  private static final byte[] A = Rows.bytes("a");
  private static final byte[] Q = Rows.bytes("q");

  private Schemas() {
  }

  static void run(Sandbox sandbox) {
    Check.scenario("namespace with properties", () -> namespaces(sandbox));
    Check.scenario("create, list, disable and delete a table", () -> lifecycle(sandbox));
    Check.scenario("change versions and families", () -> alter(sandbox));
    Check.scenario("durability, flush size, compression, TTL and MOB", () -> settings(sandbox));
    Check.scenario("pre-splits and truncate", () -> preSplits(sandbox));
  }

  private static void namespaces(Sandbox sandbox) throws IOException {
    Admin admin = sandbox.admin();
    String name = sandbox.namespace() + "_school";
    NamespaceDescriptor school = NamespaceDescriptor.create(name).addConfiguration("owner", "教务处").build();
    admin.createNamespace(school);
    Check.equal("owner", admin.getNamespaceDescriptor(name).getConfigurationValue("owner"), "教务处");
    Check.that("it is listed", Arrays.asList(admin.listNamespaces()).containsAll(List.of(name, "default", "hbase")));
    Check.fails(NamespaceExistException.class, () -> admin.createNamespace(school));

    admin.modifyNamespace(NamespaceDescriptor.create(name).addConfiguration("term", "2").build());
    Check.equal("properties", admin.getNamespaceDescriptor(name).getConfiguration().toString(), "{term=2}");

    admin.deleteNamespace(name);
    Check.fails(NamespaceNotFoundException.class, () -> admin.getNamespaceDescriptor(name));
    Check.fails(NamespaceNotFoundException.class, () -> admin.createTable(oneFamily(TableName.valueOf(name, "t"))));
  }

  private static void lifecycle(Sandbox sandbox) throws IOException {
    Admin admin = sandbox.admin();
    TableName name = sandbox.name("lifecycle");
    Table table = sandbox.connection().getTable(name);
    Check.that("it does not exist yet", !admin.tableExists(name));
    Check.fails(TableNotFoundException.class, () -> admin.getDescriptor(name));
    Check.fails(TableNotFoundException.class, () -> Rows.read(table, "r"));

    admin.createTable(oneFamily(name));
    Check.that("it is usable", admin.tableExists(name) && admin.isTableEnabled(name) && admin.isTableAvailable(name));
    Check.that("it is listed", Arrays.asList(admin.listTableNames()).contains(name));
    Check.equal("by pattern", admin.listTableDescriptors(Pattern.compile(sandbox.namespace() + ":life.*"), false)
        .stream().map(TableDescriptor::getTableName).toList(), List.of(name));
    Check.fails(TableExistsException.class, () -> admin.createTable(oneFamily(name)));
    Check.fails(TableNotDisabledException.class, () -> admin.deleteTable(name));
    Check.fails(DoNotRetryIOException.class, () -> admin.deleteNamespace(sandbox.namespace()));
    table.put(Rows.put("r", "a:q=kept"));

    admin.disableTable(name);
    Check.that("it is disabled", admin.isTableDisabled(name));
    Check.fails(TableNotEnabledException.class, () -> Rows.read(table, "r"));
    Check.fails(TableNotEnabledException.class, () -> admin.disableTable(name));
    admin.enableTable(name);
    Check.equal("row after enabling", Rows.read(table, "r"), "a:q=kept");

    admin.disableTable(name);
    admin.deleteTable(name);
    Check.that("it is gone", !admin.tableExists(name));
    Check.fails(TableNotFoundException.class, () -> admin.deleteTable(name));
  }

  private static void alter(Sandbox sandbox) throws IOException {
    Admin admin = sandbox.admin();
    TableName name = sandbox.name("altered");
    admin.createTable(oneFamily(name));
    ColumnFamilyDescriptor family = admin.getDescriptor(name).getColumnFamily(A);
    Check.equal("default versions", family.getMaxVersions(), 1);

    admin.modifyColumnFamily(name, ColumnFamilyDescriptorBuilder.newBuilder(family).setMaxVersions(2).build());
    Check.equal("versions", admin.getDescriptor(name).getColumnFamily(A).getMaxVersions(), 2);
    Table table = sandbox.connection().getTable(name);
    for (int stamp = 1; stamp <= 3; stamp++) {
      table.put(new Put(Rows.bytes("r")).addColumn(A, Q, stamp, Rows.bytes("v" + stamp)));
    }
    Check.equal("versions kept", Rows.text(table.get(Rows.get("r").readAllVersions())), "a:q=v3 a:q=v2");

    admin.addColumnFamily(name, ColumnFamilyDescriptorBuilder.of("b"));
    table.put(Rows.put("r", "b:q=new"));
    admin.deleteColumnFamily(name, A);
    Check.equal("row after dropping a family", Rows.read(table, "r"), "b:q=new");
  }

  private static void settings(Sandbox sandbox) throws IOException {
    final long flushSize = 64L << 20;
    final int day = (int) TimeUnit.DAYS.toSeconds(1);
    final long mobThreshold = 1024;
    byte[] mob = Rows.bytes("mob");
    TableName name = sandbox.name("settings");
    sandbox.admin().createTable(TableDescriptorBuilder.newBuilder(name)
        .setDurability(Durability.ASYNC_WAL).setMemStoreFlushSize(flushSize)
        .setColumnFamily(ColumnFamilyDescriptorBuilder.newBuilder(A)
            .setCompressionType(Compression.Algorithm.GZ).setTimeToLive(day).build())
        .setColumnFamily(ColumnFamilyDescriptorBuilder.newBuilder(mob)
            .setMobEnabled(true).setMobThreshold(mobThreshold).build())
        .build());

    TableDescriptor got = sandbox.admin().getDescriptor(name);
    Check.equal("durability", got.getDurability(), Durability.ASYNC_WAL);
    Check.equal("flush size", got.getMemStoreFlushSize(), flushSize);
    Check.equal("compression", got.getColumnFamily(A).getCompressionType(), Compression.Algorithm.GZ);
    Check.equal("TTL", got.getColumnFamily(A).getTimeToLive(), day);
    Check.that("MOB is on", got.getColumnFamily(mob).isMobEnabled());
    Check.equal("MOB threshold", got.getColumnFamily(mob).getMobThreshold(), mobThreshold);

    Table table = sandbox.connection().getTable(name);
    long hourAgo = System.currentTimeMillis() - TimeUnit.HOURS.toMillis(1);
    table.put(new Put(Rows.bytes("fresh")).addColumn(A, Q, hourAgo, Q));
    table.put(new Put(Rows.bytes("family-expired")).addColumn(A, Q, hourAgo - TimeUnit.DAYS.toMillis(1), Q));
    table.put(new Put(Rows.bytes("cell-expired")).addColumn(A, Q, hourAgo, Q).setTTL(TimeUnit.MINUTES.toMillis(1)));
    Check.equal("live rows", Rows.keys(table, new Scan()), "fresh");

    byte[] avatar = new byte[1 << 20];
    new Random(1).nextBytes(avatar);
    table.put(new Put(Rows.bytes("user")).addColumn(mob, Q, avatar).setDurability(Durability.SKIP_WAL));
    sandbox.admin().flush(name);
    Check.equal("MOB value", table.get(Rows.get("user")).getValue(mob, Q), avatar);
  }

  private static void preSplits(Sandbox sandbox) throws IOException {
    Table table = sandbox.create("presplit", "g", "p");
    Check.equal("regions", regions(sandbox.admin(), table.getName()), List.of("..g", "g..p", "p.."));
    table.put(List.of(Rows.put("a", "a:q=1"), Rows.put("g", "a:q=2"), Rows.put("z", "a:q=3")));
    Check.equal("rows", Rows.keys(table, new Scan()), "a g z");

    sandbox.admin().disableTable(table.getName());
    sandbox.admin().truncateTable(table.getName(), true);
    Check.equal("rows after truncate", Rows.keys(table, new Scan()), "");
    Check.equal("regions after truncate", regions(sandbox.admin(), table.getName()), List.of("..g", "g..p", "p.."));
  }

  /** Returns the key ranges of a table's regions, each as "start..end". */
  static List<String> regions(Admin admin, TableName name) throws IOException {
    return admin.getRegions(name).stream()
        .map(region -> Bytes.toString(region.getStartKey()) + ".." + Bytes.toString(region.getEndKey()))
        .sorted().toList();
  }

  private static TableDescriptor oneFamily(TableName name) {
    return TableDescriptorBuilder.newBuilder(name).setColumnFamily(ColumnFamilyDescriptorBuilder.of(A)).build();
  }
}
