import java.io.IOException;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Table;

/** Connections that find the cluster through an RPC registry, with no ZooKeeper. */
final class Registries {
  private Registries() {
  }

  static void run(Sandbox sandbox, Configuration base) throws IOException {
    TableName name = sandbox.create("registries").getName();
    String master = sandbox.admin().getMaster().getAddress().toString();
    Check.scenario("RPC registry",
        () -> use(configure(base, "RpcConnectionRegistry", "hbase.client.bootstrap.servers", master), name, "rpc"));
    Check.scenario("master registry",
        () -> use(configure(base, "MasterRegistry", "hbase.masters", master), name, "master"));
  }

  private static Configuration configure(Configuration base, String registry, String addressKey, String address) {
    Configuration conf = new Configuration(base);
    conf.set("hbase.client.registry.impl", "org.apache.hadoop.hbase.client." + registry);
    conf.set(addressKey, address);
    return conf;
  }

  private static void use(Configuration conf, TableName name, String row) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection(conf);
        Admin admin = connection.getAdmin();
        Table table = connection.getTable(name)) {
      Check.equal("table from the master", admin.getDescriptor(name).getTableName(), name);
      table.put(Rows.put(row, "a:q=found"));
    }
    try (AsyncConnection connection = ConnectionFactory.createAsyncConnection(conf).get()) {
      Check.equal("row", Rows.text(connection.getTable(name).get(Rows.get(row)).get()), "a:q=found");
    }
  }
}
