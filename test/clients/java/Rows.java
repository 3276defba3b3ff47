import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/** Writes and reads rows as text, so that an expectation fits on one line. */
final class Rows {
  private Rows() {
  }

  static byte[] bytes(String text) {
    return Bytes.toBytes(text);
  }

  /** Builds a put from cells written as "family:qualifier=value". */
  static Put put(String row, String... cells) {
    Put put = new Put(bytes(row));
    for (String cell : cells) {
      String[] parts = cell.split("[:=]", 3);
      put.addColumn(bytes(parts[0]), bytes(parts[1]), bytes(parts[2]));
    }
    return put;
  }

  static Get get(String row) {
    return new Get(bytes(row));
  }

  /** Returns the cells in the form that {@link #put} takes, with spaces between. */
  static String text(Result result) {
    StringJoiner cells = new StringJoiner(" ");
    if (!result.isEmpty()) {
      for (Cell cell : result.rawCells()) {
        cells.add(Bytes.toString(CellUtil.cloneFamily(cell)) + ":" + Bytes.toString(CellUtil.cloneQualifier(cell))
            + "=" + Bytes.toString(CellUtil.cloneValue(cell)));
      }
    }
    return cells.toString();
  }

  static String read(Table table, String row) throws IOException {
    return text(table.get(get(row)));
  }

  static List<Result> scan(Table table, Scan scan) throws IOException {
    List<Result> results = new ArrayList<>();
    try (ResultScanner scanner = table.getScanner(scan)) {
      for (Result result = scanner.next(); result != null; result = scanner.next()) {
        results.add(result);
      }
    }
    return results;
  }

  /** Returns the row keys of a scan, with spaces between. */
  static String keys(Table table, Scan scan) throws IOException {
    return String.join(" ", scan(table, scan).stream().map(result -> Bytes.toString(result.getRow())).toList());
  }

  /** Returns a scan as "row{cells} row{cells}". */
  static String dump(Table table, Scan scan) throws IOException {
    return String.join(" ", scan(table, scan).stream()
        .map(result -> Bytes.toString(result.getRow()) + "{" + text(result) + "}").toList());
  }
}
