import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.CheckAndMutateResult;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter;
import org.apache.hadoop.hbase.util.Bytes;

/** Increments, appends, conditions and atomic row mutations. */
final class Atomics {
  private static final byte[] A = Rows.bytes("a");
  private static final byte[] B = Rows.bytes("b");
  private static final byte[] Q = Rows.bytes("q");

  private Atomics() {
  }

  static void run(Sandbox sandbox) throws IOException {
    Table table = sandbox.create("atomics", "m");
    Check.scenario("increments", () -> increments(table));
    Check.scenario("concurrent increments", () -> concurrentIncrements(sandbox, table));
    Check.scenario("appends", () -> appends(table));
    Check.scenario("check and mutate", () -> conditions(table));
    Check.scenario("list of conditions", () -> conditionList(table));
    Check.scenario("row mutations", () -> rowMutations(table));
  }

  private static void increments(Table table) throws IOException {
    byte[] row = Rows.bytes("counter");
    Check.equal("first increment", table.incrementColumnValue(row, A, Q, 5), 5L);
    Result result = table.increment(new Increment(row).addColumn(A, Q, -7).addColumn(B, Q, 1));
    Check.equal("counters", List.of(Bytes.toLong(result.getValue(A, Q)), Bytes.toLong(result.getValue(B, Q))),
        List.of(-2L, 1L));
    Check.that("no result if none is asked for",
        table.increment(new Increment(row).addColumn(A, Q, 1).setReturnResults(false)).isEmpty());
    Check.equal("stored counter", Bytes.toLong(table.get(Rows.get("counter")).getValue(A, Q)), -1L);

    table.put(Rows.put("text", "a:q=12"));
    Check.fails(DoNotRetryIOException.class, () -> table.incrementColumnValue(Rows.bytes("text"), A, Q, 1));
  }

  private static void concurrentIncrements(Sandbox sandbox, Table table) throws Exception {
    final int increments = 200;
    Callable<Long> increment =
        () -> sandbox.connection().getTable(table.getName()).incrementColumnValue(Rows.bytes("hot"), A, Q, 1);
    ExecutorService pool = Executors.newFixedThreadPool(8);
    boolean[] seen = new boolean[increments + 1];
    for (Future<Long> future : pool.invokeAll(Collections.nCopies(increments, increment))) {
      int value = future.get().intValue();
      Check.that("each increment returns a value of its own", !seen[value]);
      seen[value] = true;
    }
    pool.shutdown();
    Check.equal("total", Bytes.toLong(table.get(Rows.get("hot")).getValue(A, Q)), (long) increments);
  }

  private static void appends(Table table) throws IOException {
    byte[] row = Rows.bytes("log");
    Check.equal("first append", Rows.text(table.append(new Append(row).addColumn(A, Q, Rows.bytes("你")))), "a:q=你");
    Check.equal("second append", Rows.text(table.append(new Append(row).addColumn(A, Q, Rows.bytes("好")))), "a:q=你好");
    Check.equal("stored value", Rows.read(table, "log"), "a:q=你好");
  }

  private static void conditions(Table table) throws IOException {
    byte[] row = Rows.bytes("seat");
    Check.that("the first claim wins", table.checkAndMutate(claim("seat", "b")).isSuccess());
    Check.that("the second claim loses", !table.checkAndMutate(claim("seat", "x")).isSuccess());

    // A condition compares the given value with the stored one, the other way round from a filter.
    Check.that("a is less than the stored b", table.checkAndMutate(CheckAndMutate.newBuilder(row)
        .ifMatches(A, Q, CompareOperator.LESS, Rows.bytes("a")).build(Rows.put("seat", "b:less=1"))).isSuccess());
    Check.that("a is not greater", !table.checkAndMutate(CheckAndMutate.newBuilder(row)
        .ifMatches(A, Q, CompareOperator.GREATER, Rows.bytes("a")).build(Rows.put("seat", "b:more=1"))).isSuccess());

    CheckAndMutateResult appended = table.checkAndMutate(CheckAndMutate.newBuilder(row)
        .ifMatches(new SingleColumnValueFilter(A, Q, CompareOperator.EQUAL, Rows.bytes("b")))
        .build(new Append(row).addColumn(A, Q, Rows.bytes("!"))));
    Check.equal("append under a filter", Rows.text(appended.getResult()), "a:q=b!");
    Check.equal("row", Rows.read(table, "seat"), "a:q=b! b:less=1");

    Check.that("a matching delete", table.checkAndMutate(CheckAndMutate.newBuilder(row)
        .ifEquals(A, Q, Rows.bytes("b!")).build(new Delete(row).addFamily(B))).isSuccess());
    Check.equal("row after the delete", Rows.read(table, "seat"), "a:q=b!");
  }

  private static void conditionList(Table table) throws IOException {
    table.put(Rows.put("taken", "a:q=first"));
    List<CheckAndMutateResult> results =
        table.checkAndMutate(List.of(claim("free", "second"), claim("taken", "second"), claim("vacant", "second")));
    Check.equal("outcomes", results.stream().map(CheckAndMutateResult::isSuccess).toList(), List.of(true, false, true));
    Check.equal("taken row", Rows.read(table, "taken"), "a:q=first");
    Check.equal("vacant row", Rows.read(table, "vacant"), "a:q=second");
  }

  private static CheckAndMutate claim(String row, String holder) {
    return CheckAndMutate.newBuilder(Rows.bytes(row)).ifNotExists(A, Q).build(Rows.put(row, "a:q=" + holder));
  }

  private static void rowMutations(Table table) throws IOException {
    byte[] row = Rows.bytes("order");
    table.put(Rows.put("order", "a:cart=book"));
    RowMutations pay = RowMutations.of(List.of(
        new Delete(row).addColumns(A, Rows.bytes("cart")), Rows.put("order", "b:paid=book")));
    Check.that("a failed condition applies nothing", !table.checkAndMutate(
        CheckAndMutate.newBuilder(row).ifNotExists(A, Rows.bytes("cart")).build(pay)).isSuccess());
    Check.equal("row before", Rows.read(table, "order"), "a:cart=book");
    table.mutateRow(pay);
    Check.equal("row after", Rows.read(table, "order"), "b:paid=book");

    Check.fails(IOException.class, () -> table.mutateRow(
        RowMutations.of(List.of(Rows.put("order", "b:paid=twice"), Rows.put("order", "nope:q=1")))));
    Check.equal("row after a refused mutation", Rows.read(table, "order"), "b:paid=book");

    Result result = table.mutateRow(RowMutations.of(List.of(
        Rows.put("order", "b:sent=yes"), new Append(row).addColumn(B, Rows.bytes("paid"), Rows.bytes("s")))));
    Check.equal("result of the append inside", Rows.text(result), "b:paid=books");
  }
}
