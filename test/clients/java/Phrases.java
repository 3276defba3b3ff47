import java.io.IOException;

import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;

/** The words by which programs tell one failure from another of the same class. */
final class Phrases {
  private static final byte[] A = Rows.bytes("a");
  private static final byte[] Q = Rows.bytes("q");
  private static final byte[] X = Rows.bytes("x");

  private Phrases() {
  }

  static void run(Sandbox sandbox) throws IOException {
    Table table = sandbox.create("phrases");
    Check.scenario("phrases of data calls", () -> data(table));
    Check.scenario("phrases of admin calls", () -> admin(sandbox, table));
  }

  private static void says(Check.Step step, String... phrases) {
    Check.says(IOException.class, step, phrases);
  }

  private static void data(Table table) throws IOException {
    byte[] row = Rows.bytes("r");
    table.put(Rows.put("r", "a:q=four"));
    says(() -> table.incrementColumnValue(row, A, Q, 1), "Field is not a long, it's 4 bytes wide");
    says(() -> table.get(Rows.get("r").addFamily(X)), "Column family x does not exist in region " + table.getName());
    says(() -> table.put(Rows.put("r", "x:q=1")), "Column family x does not exist in region " + table.getName());
    says(() -> Rows.scan(table, new Scan().setRaw(true).addColumn(A, Q)), "Cannot specify any column for a raw scan");
    byte[] half = new byte[6 << 20];
    table.put(new Put(X).addColumn(A, Q, half));
    says(() -> table.append(new Append(X).addColumn(A, Q, half)), "with size ", "exceeds limit of 10485760 bytes");
  }

  private static void admin(Sandbox sandbox, Table table) throws IOException {
    Admin admin = sandbox.admin();
    TableName name = table.getName();
    String namespace = sandbox.namespace();
    says(() -> admin.createTable(TableDescriptorBuilder.newBuilder(sandbox.name("bare")).build()),
        "Table should have at least one column family");
    says(() -> admin.addColumnFamily(name, ColumnFamilyDescriptorBuilder.of(A)),
        "Column family 'a' in table '" + name + "' already exists so cannot be added");
    says(() -> admin.deleteColumnFamily(name, X), "Family 'x' does not exist");
    says(() -> admin.modifyColumnFamily(name, ColumnFamilyDescriptorBuilder.of(X)), "Family 'x' does not exist");
    says(() -> admin.createNamespace(NamespaceDescriptor.create(namespace).build()),
        "Namespace " + namespace + " already exists");

    String snapshot = namespace + "-phrases";
    says(() -> admin.deleteSnapshot(snapshot), "Snapshot '" + snapshot + "' doesn't exist on the filesystem");
    says(() -> admin.snapshot(snapshot, sandbox.name("missing")),
        "Table '" + sandbox.name("missing") + "' doesn't exist, can't take snapshot");
    admin.snapshot(snapshot, name);
    says(() -> admin.snapshot(snapshot, name), "Snapshot '" + snapshot + "' already stored on the filesystem");
    admin.deleteSnapshot(snapshot);

    admin.modifyTable(TableDescriptorBuilder.newBuilder(name).setColumnFamily(ColumnFamilyDescriptorBuilder.of(A))
        .setReadOnly(true).build());
    says(() -> admin.deleteColumnFamily(name, A),
        "Family 'a' is the only column family in the table, so it cannot be deleted");
    says(() -> table.put(Rows.put("r", "a:q=1")), "region is read only");
  }
}
