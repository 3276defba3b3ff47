import java.io.IOException;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.BufferedMutatorParams;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Copies kpi_gpower as a careful hand-written migration would: one streamed query, and buffered
 * puts. The arguments are the JDBC URL, the HBase table, and the most rows to copy.
 */
public final class JdbcCopy {
  private static final long BUFFER_BYTES = 8L << 20;
  private static final byte[] BASE = Bytes.toBytes("base");
  private static final byte[] FID = Bytes.toBytes("fid");
  private static final byte[] TID = Bytes.toBytes("tid");
  private static final byte[] DATE = Bytes.toBytes("date");
  private static final byte[] GPOWER = Bytes.toBytes("gpower");
  private static final byte[][] MEASURES =
      Bytes.toByteArrays(new String[] {"power", "windspeed", "unpower", "theory", "coup"});
  private static final int FIRST_MEASURE = 4;
  private static final String QUERY =
      "SELECT farmid, turbineid, vtime, value, windspeed, unvalue, theory, coup FROM kpi_gpower LIMIT ";

  private JdbcCopy() {}

  public static void main(String[] args) throws IOException, SQLException {
    BufferedMutatorParams target = new BufferedMutatorParams(TableName.valueOf(args[1])).writeBufferSize(BUFFER_BYTES);
    try (java.sql.Connection mysql = DriverManager.getConnection(args[0]);
        Statement statement = mysql.createStatement();
        Connection hbase = ConnectionFactory.createConnection(HBaseConfiguration.create());
        BufferedMutator mutator = hbase.getBufferedMutator(target)) {
      statement.setFetchSize(Integer.MIN_VALUE); // Connector/J's way to ask for a stream
      try (ResultSet rows = statement.executeQuery(QUERY + Long.parseLong(args[2]))) {
        while (rows.next()) {
          mutator.mutate(putOf(rows));
        }
      }
    }
  }

  private static Put putOf(ResultSet row) throws SQLException {
    String farm = row.getString(1);
    int turbine = row.getInt(2);
    String day = row.getString(3);
    Put put = new Put(Bytes.toBytes(farm + (turbine < 10 ? ":0" : ":") + turbine + ":" + day.replace("-", "")));
    put.addColumn(BASE, FID, Bytes.toBytes(farm));
    put.addColumn(BASE, TID, Bytes.toBytes(Integer.toString(turbine)));
    put.addColumn(BASE, DATE, Bytes.toBytes(day));
    for (int i = 0; i < MEASURES.length; i++) {
      float measure = row.getFloat(FIRST_MEASURE + i);
      if (!row.wasNull()) {
        put.addColumn(GPOWER, MEASURES[i], Bytes.toBytes(Float.toString(measure)));
      }
    }
    return put;
  }
}
