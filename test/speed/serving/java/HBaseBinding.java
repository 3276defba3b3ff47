import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;

/** One thread's YCSB operations, through HBase's client. A failure or an incomplete row ends the run. */
final class HBaseBinding extends DB {
  static final byte[] FAMILY = Bytes.toBytes("f");
  static final int FIELDS = 10;

  private final Table table;
  private final BufferedMutator buffer;

  /** Writes go to the buffer if there is one, and are otherwise sent one by one. */
  HBaseBinding(Table table, BufferedMutator buffer) {
    this.table = table;
    this.buffer = buffer;
  }

  @Override
  public Status read(String name, String key, Set<String> fields, Map<String, ByteIterator> values) {
    try {
      copy(table.get(new Get(Bytes.toBytes(key)).addFamily(FAMILY)), values);
      return Status.OK;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public Status scan(String name, String start, int count, Set<String> fields,
      Vector<HashMap<String, ByteIterator>> rows) {
    Scan scan = new Scan().withStartRow(Bytes.toBytes(start)).addFamily(FAMILY).setCaching(count).setLimit(count);
    try (ResultScanner scanner = table.getScanner(scan)) {
      for (Result row : scanner) {
        rows.add(new HashMap<>());
        copy(row, rows.lastElement());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (rows.isEmpty()) {
      throw new IllegalStateException("no rows from " + start);
    }
    return Status.OK;
  }

  @Override
  public Status update(String name, String key, Map<String, ByteIterator> values) {
    Put put = new Put(Bytes.toBytes(key));
    values.forEach((field, value) -> put.addColumn(FAMILY, Bytes.toBytes(field), value.toArray()));
    try {
      if (buffer == null) {
        table.put(put);
      } else {
        buffer.mutate(put);
      }
      return Status.OK;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public Status insert(String name, String key, Map<String, ByteIterator> values) {
    return update(name, key, values);
  }

  @Override
  public Status delete(String name, String key) {
    throw new UnsupportedOperationException("workloads A to F do not delete");
  }

  static void requireWhole(Result row) {
    if (row.size() != FIELDS) {
      throw new IllegalStateException("an incomplete row: " + row);
    }
  }

  private static void copy(Result row, Map<String, ByteIterator> values) {
    requireWhole(row);
    for (Cell cell : row.rawCells()) {
      values.put(Bytes.toString(cell.getQualifierArray(), cell.getQualifierOffset(), cell.getQualifierLength()),
          new ByteArrayByteIterator(CellUtil.cloneValue(cell)));
    }
  }
}
