import java.io.IOException;
import java.util.List;

import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;

/** Scans over three regions, and over a row too wide for one reply. */
final class Scans {
  private static final byte[] A = Rows.bytes("a");
  private static final byte[] B = Rows.bytes("b");
  private static final String ALL = "r1 r2 r3 r4 r5 r6 s1 s2";
  private static final int WIDE_COLUMNS = 250;

  private Scans() {
  }

  static void run(Sandbox sandbox) throws IOException {
    Table table = sandbox.create("scans", "r3", "r6");
    for (String row : ALL.split(" ")) {
      table.put(Rows.put(row, "a:x=" + row, "a:y=y"));
    }
    table.put(Rows.put("r4", "b:z=z"));
    Check.scenario("scan by range and prefix", () -> ranges(table));
    Check.scenario("reversed scan", () -> reversed(table));
    Check.scenario("scan by family and column", () -> columns(table));
    Check.scenario("scan with limit and caching", () -> limits(table));
    Check.scenario("partial rows", () -> partialRows(table));
  }

  private static void ranges(Table table) throws IOException {
    Check.equal("whole table", Rows.keys(table, new Scan()), ALL);
    Check.equal("range", Rows.keys(table, range("r2", true, "r6", false)), "r2 r3 r4 r5");
    Check.equal("exclusive start", Rows.keys(table, range("r3", false, "r6", false)), "r4 r5");
    Check.equal("inclusive stop", Rows.keys(table, range("r5", true, "r6", true)), "r5 r6");
    Check.equal("empty range", Rows.keys(table, range("r7", true, "s", false)), "");
    Check.equal("prefix", Rows.keys(table, new Scan().setStartStopRowForPrefixScan(Rows.bytes("s"))), "s1 s2");
  }

  private static void reversed(Table table) throws IOException {
    Check.equal("whole table", Rows.keys(table, new Scan().setReversed(true)), "s2 s1 r6 r5 r4 r3 r2 r1");
    Check.equal("range", Rows.keys(table, range("r6", true, "r2", false).setReversed(true)), "r6 r5 r4 r3");
  }

  private static void columns(Table table) throws IOException {
    Check.equal("family", Rows.dump(table, new Scan().addFamily(B)), "r4{b:z=z}");
    Check.equal("column", Rows.dump(table, range("r3", true, "r5", false).addColumn(A, Rows.bytes("x"))),
        "r3{a:x=r3} r4{a:x=r4}");
  }

  private static void limits(Table table) throws IOException {
    Check.equal("limit across regions", Rows.keys(table, new Scan().setLimit(4)), "r1 r2 r3 r4");
    Check.equal("next page",
        Rows.keys(table, new Scan().withStartRow(Rows.bytes("r4"), false).setLimit(3)), "r5 r6 s1");
    for (int caching = 1; caching <= 3; caching++) {
      Check.equal("caching " + caching, Rows.keys(table, new Scan().setCaching(caching)), ALL);
    }
    try (ResultScanner abandoned = table.getScanner(new Scan().setCaching(1))) {
      Check.equal("first row of a scan closed early", Rows.text(abandoned.next()), "a:x=r1 a:y=y");
    }
  }

  private static void partialRows(Table table) throws IOException {
    Put put = new Put(Rows.bytes("wide"));
    for (int i = 0; i < WIDE_COLUMNS; i++) {
      put.addColumn(i % 2 == 0 ? A : B, Rows.bytes("column" + i), new byte[100]);
    }
    table.put(put);
    String whole = Rows.read(table, "wide");

    Check.equal("batch sizes", Rows.scan(table, wide().setBatch(100)).stream().map(Result::size).toList(),
        List.of(100, 100, 50));

    List<Result> pieces = Rows.scan(table, wide().setMaxResultSize(4096).setAllowPartialResults(true));
    Check.that("the row comes in pieces", pieces.size() > 1 && pieces.get(0).mayHaveMoreCellsInRow());
    Check.equal("pieces joined", String.join(" ", pieces.stream().map(Rows::text).toList()), whole);

    Check.equal("row that the client joins",
        Rows.scan(table, wide().setMaxResultSize(4096)).stream().map(Rows::text).toList(), List.of(whole));
  }

  private static Scan wide() {
    return new Scan().withStartRow(Rows.bytes("wide"));
  }

  private static Scan range(String start, boolean includeStart, String stop, boolean includeStop) {
    return new Scan().withStartRow(Rows.bytes(start), includeStart).withStopRow(Rows.bytes(stop), includeStop);
  }
}
