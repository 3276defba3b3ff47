import java.io.IOException;
import java.io.StringReader;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Uses a server once for each argument, which holds client settings as in a properties file.
 * Prints a line for each: the size of the value that it read back, or the exceptions that it met.
 */
public final class Visit {
  private static final byte[] FAMILY = Bytes.toBytes("f");
  private static final int VALUE_BYTES = 1_000_000;

  private Visit() {}

  public static void main(String[] args) throws IOException {
    for (int i = 0; i < args.length; i++) {
      Properties settings = new Properties();
      settings.load(new StringReader(args[i]));
      Configuration conf = HBaseConfiguration.create();
      conf.setInt("hbase.client.retries.number", 0);
      conf.setInt("hbase.client.netty.tls.handshaketimeout", 120_000);
      settings.stringPropertyNames().forEach(name -> conf.set(name, settings.getProperty(name)));
      try {
        System.out.println("read " + visit(conf, TableName.valueOf("visit" + i)));
      } catch (IOException e) {
        System.out.println(describe(e));
      }
    }
  }

  private static int visit(Configuration conf, TableName name) throws IOException {
    try (Connection connection = ConnectionFactory.createConnection(conf);
        Admin admin = connection.getAdmin();
        Table table = connection.getTable(name)) {
      admin.createTable(
          TableDescriptorBuilder.newBuilder(name)
              .setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY))
              .build());
      table.put(new Put(Bytes.toBytes("r")).addColumn(FAMILY, null, new byte[VALUE_BYTES]));
      try (ResultScanner rows = table.getScanner(new Scan())) {
        return rows.next().value().length;
      }
    }
  }

  private static String describe(Throwable failure) {
    StringBuilder text = new StringBuilder();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      text.append(cause).append("; ");
    }
    return text.toString().replace('\n', ' ');
  }
}
