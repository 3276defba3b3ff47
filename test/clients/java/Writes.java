import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;
import org.apache.hadoop.hbase.util.Bytes;

/** Puts, gets, deletes and batches. */
final class Writes {
  private static final byte[] A = Rows.bytes("a");
  private static final byte[] B = Rows.bytes("b");
  private static final byte[] Q = Rows.bytes("q");

  private Writes() {
  }

  static void run(Sandbox sandbox) throws IOException {
    Table table = sandbox.create("writes", "m");
    Check.scenario("single put and get", () -> single(table));
    Check.scenario("lists of puts, gets and deletes", () -> lists(table));
    Check.scenario("buffered puts", () -> buffered(sandbox, table));
    Check.scenario("timestamps and versions", () -> versions(table));
    Check.scenario("the four kinds of delete", () -> deletes(table));
    Check.scenario("mixed batch", () -> batch(table));
    Check.scenario("unknown family", () -> unknownFamily(table));
  }

  private static void single(Table table) throws IOException {
    table.put(Rows.put("学生1", "a:姓名=张三", "a:age=20", "b:=", "b:math=90"));
    Result result = table.get(Rows.get("学生1"));
    Check.equal("row", Rows.text(result), "a:age=20 a:姓名=张三 b:= b:math=90");
    List<String> family = new ArrayList<>();
    result.getFamilyMap(A).forEach((column, value) -> family.add(Bytes.toString(column) + "=" + Bytes.toString(value)));
    Check.equal("family map", family, List.of("age=20", "姓名=张三"));
    Check.equal("one family", Rows.text(table.get(Rows.get("学生1").addFamily(B))), "b:= b:math=90");
    Check.equal("one column", Rows.text(table.get(Rows.get("学生1").addColumn(A, Rows.bytes("age")))), "a:age=20");
    Check.that("the row exists", table.exists(Rows.get("学生1")));
    Check.that("a missing row is empty", table.get(Rows.get("学生")).isEmpty() && !table.exists(Rows.get("学生")));

    byte[] binary = {0, (byte) 0xFF, ',', 0};
    table.put(new Put(binary).addColumn(A, binary, binary));
    Check.equal("binary cell", table.get(new Get(binary)).getValue(A, binary), binary);
  }

  private static void lists(Table table) throws IOException {
    table.put(List.of(Rows.put("list1", "a:q=1"), Rows.put("x-list2", "a:q=2"), Rows.put("list3", "a:q=3")));
    List<Get> gets = List.of(Rows.get("x-list2"), Rows.get("list-none"), Rows.get("list1"), Rows.get("list3"));
    Check.equal("results in request order", Arrays.stream(table.get(gets)).map(Rows::text).toList(),
        List.of("a:q=2", "", "a:q=1", "a:q=3"));

    table.delete(new ArrayList<>(List.of(new Delete(Rows.bytes("list1")), new Delete(Rows.bytes("x-list2")))));
    Check.equal("rows that exist", Arrays.toString(table.exists(gets)), "[false, false, false, true]");
  }

  private static void buffered(Sandbox sandbox, Table table) throws Exception {
    final int rows = 2000;
    try (BufferedMutator mutator = sandbox.connection().getBufferedMutator(table.getName())) {
      for (int i = 0; i < rows; i++) {
        mutator.mutate(Rows.put("buffered" + i, "a:q=" + i));
      }
      mutator.flush();
      // The async flush only starts the sending.
      Scan scan = new Scan().setStartStopRowForPrefixScan(Rows.bytes("buffered"));
      Check.eventually("every buffered row arrives", () -> Rows.scan(table, new Scan(scan)).size() == rows);
    }
    Check.equal("a buffered row", Rows.read(table, "buffered1234"), "a:q=1234");
  }

  private static void versions(Table table) throws IOException {
    int[] scores = {40, 55, 72, 90};
    for (int i = 0; i < scores.length; i++) {
      table.put(new Put(Rows.bytes("score")).addColumn(A, Q, 100L * (i + 1), Bytes.toBytes(scores[i])));
    }
    Check.equal("newest", history(table, Rows.get("score")), List.of("90@400"));
    Check.equal("two versions", history(table, Rows.get("score").readVersions(2)), List.of("90@400", "72@300"));
    Check.equal("all versions", history(table, Rows.get("score").readAllVersions()),
        List.of("90@400", "72@300", "55@200"));
    Check.equal("time range", history(table, Rows.get("score").readAllVersions().setTimeRange(200, 400)),
        List.of("72@300", "55@200"));
    Check.equal("one timestamp", history(table, Rows.get("score").setTimestamp(300)), List.of("72@300"));
  }

  private static List<String> history(Table table, Get get) throws IOException {
    List<Cell> cells = table.get(get).getColumnCells(A, Q);
    return cells.stream()
        .map(cell -> Bytes.toInt(cell.getValueArray(), cell.getValueOffset()) + "@" + cell.getTimestamp()).toList();
  }

  private static void deletes(Table table) throws IOException {
    byte[] row = Rows.bytes("deleted");
    for (int stamp = 1; stamp <= Sandbox.VERSIONS; stamp++) {
      byte[] value = Rows.bytes("v" + stamp);
      table.put(new Put(row, stamp).addColumn(A, Q, value).addColumn(B, Q, value));
    }
    Get all = new Get(row).readAllVersions();
    table.delete(new Delete(row).addColumn(A, Q));
    Check.equal("without the newest", Rows.text(table.get(all)), "a:q=v2 a:q=v1 b:q=v3 b:q=v2 b:q=v1");
    table.delete(new Delete(row).addFamilyVersion(B, 2));
    Check.equal("without a family version", Rows.text(table.get(all)), "a:q=v2 a:q=v1 b:q=v3 b:q=v1");
    table.delete(new Delete(row).addColumns(A, Q, 1));
    Check.equal("without old versions", Rows.text(table.get(all)), "a:q=v2 b:q=v3 b:q=v1");
    table.delete(new Delete(row).addFamily(B));
    Check.equal("without a family", Rows.text(table.get(all)), "a:q=v2");
    table.delete(new Delete(row));
    table.put(new Put(row, 5).addColumn(A, Q, Q));
    Check.equal("a marker hides a later put with an older stamp", Rows.text(table.get(all)), "");
  }

  private static void batch(Table table) throws Exception {
    table.put(List.of(Rows.put("batch-read", "a:q=old"), Rows.put("x-batch-delete", "a:q=old")));
    Object[] results = new Object[4];
    table.batch(List.of(Rows.put("x-batch-put", "a:q=new"), Rows.get("batch-read"),
        new Delete(Rows.bytes("x-batch-delete")), new Increment(Rows.bytes("batch-count")).addColumn(A, Q, 7)),
        results);
    Check.equal("result of the get", Rows.text((Result) results[1]), "a:q=old");
    Check.equal("result of the increment", Bytes.toLong(((Result) results[3]).getValue(A, Q)), 7L);
    Check.equal("rows", Rows.dump(table, new Scan().setStartStopRowForPrefixScan(Rows.bytes("x-batch"))),
        "x-batch-put{a:q=new}");
  }

  private static void unknownFamily(Table table) throws IOException {
    Check.fails(NoSuchColumnFamilyException.class, () -> table.put(Rows.put("r", "nope:q=1")));
    Check.fails(NoSuchColumnFamilyException.class, () -> table.get(Rows.get("r").addFamily(Rows.bytes("nope"))));
    Check.fails(NoSuchColumnFamilyException.class, () -> Rows.scan(table, new Scan().addFamily(Rows.bytes("nope"))));

    Object[] results = new Object[2];
    Check.fails(IOException.class,
        () -> table.batch(List.of(Rows.put("half-bad", "nope:q=1"), Rows.put("half-good", "a:q=2")), results));
    Throwable failure = (Throwable) results[0];
    Check.that("the bad action names its cause",
        failure instanceof NoSuchColumnFamilyException || failure.getCause() instanceof NoSuchColumnFamilyException);
    Check.equal("rows of a half-failed batch",
        Rows.dump(table, new Scan().setStartStopRowForPrefixScan(Rows.bytes("half-"))), "half-good{a:q=2}");
  }
}
