import java.io.IOException;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.MD5Hash;

/** Reads migrated tables, whose names begin with args[0], knowing nothing of widerow. */
public final class ReadTables {
  private ReadTables() {}

  public static void main(String[] args) throws IOException {
    try (Connection connection = ConnectionFactory.createConnection(HBaseConfiguration.create());
        Table students = connection.getTable(TableName.valueOf(args[0] + "Student"));
        Table kpi = connection.getTable(TableName.valueOf(args[0] + "kpi"))) {
      String key = MD5Hash.getMD5AsHex(Bytes.toBytes("1")).substring(0, 8) + "1";
      Result student = students.get(new Get(Bytes.toBytes(key)).readAllVersions());
      System.out.println(
          Bytes.toString(value(student, "Info", "Name")) + " " + Bytes.toInt(value(student, "Info", "Age")));
      for (Cell cell : student.rawCells()) {
        if (CellUtil.matchingFamily(cell, Bytes.toBytes("Course"))) {
          System.out.println(
              Bytes.toString(CellUtil.cloneQualifier(cell)) + "=" + Bytes.toInt(CellUtil.cloneValue(cell)));
        }
      }
      Result day = kpi.get(new Get(Bytes.toBytes("F2:03:20150301")));
      System.out.println(
          Bytes.toString(value(day, "base", "fid")) + " " + Bytes.toString(value(day, "gpower", "power")));
    }
  }

  private static byte[] value(Result row, String family, String qualifier) {
    return row.getValue(Bytes.toBytes(family), Bytes.toBytes(qualifier));
  }
}
