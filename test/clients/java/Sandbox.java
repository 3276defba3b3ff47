import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.UUID;

import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;

/** A namespace of one program's own on a shared server. Closing it drops all that is in it. */
final class Sandbox implements Closeable {
  /** The number of versions that the families of {@link #create} keep. */
  static final int VERSIONS = 3;

  private final Connection connection;
  private final Admin admin;
  private final String namespace = "java_" + UUID.randomUUID().toString().substring(0, 8);

  Sandbox(Connection connection) throws IOException {
    this.connection = connection;
    admin = connection.getAdmin();
    admin.createNamespace(NamespaceDescriptor.create(namespace).build());
  }

  Connection connection() {
    return connection;
  }

  Admin admin() {
    return admin;
  }

  String namespace() {
    return namespace;
  }

  TableName name(String table) {
    return TableName.valueOf(namespace, table);
  }

  /** Creates a table with the families "a" and "b", pre-split at the given keys. */
  Table create(String table, String... splits) throws IOException {
    TableDescriptorBuilder builder = TableDescriptorBuilder.newBuilder(name(table));
    for (String family : new String[] {"a", "b"}) {
      builder.setColumnFamily(
          ColumnFamilyDescriptorBuilder.newBuilder(Rows.bytes(family)).setMaxVersions(VERSIONS).build());
    }
    if (splits.length == 0) {
      admin.createTable(builder.build());
    } else {
      admin.createTable(builder.build(), Arrays.stream(splits).map(Rows::bytes).toArray(byte[][]::new));
    }
    return connection.getTable(name(table));
  }

  @Override
  public void close() throws IOException {
    for (TableName table : admin.listTableNamesByNamespace(namespace)) {
      if (admin.isTableEnabled(table)) {
        admin.disableTable(table);
      }
      admin.deleteTable(table);
    }
    admin.deleteNamespace(namespace);
  }
}
