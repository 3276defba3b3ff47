import java.io.IOException;
import java.util.List;

import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.BinaryComparator;
import org.apache.hadoop.hbase.filter.ColumnPrefixFilter;
import org.apache.hadoop.hbase.filter.Filter;
import org.apache.hadoop.hbase.filter.FilterList;
import org.apache.hadoop.hbase.filter.FirstKeyOnlyFilter;
import org.apache.hadoop.hbase.filter.KeyOnlyFilter;
import org.apache.hadoop.hbase.filter.PageFilter;
import org.apache.hadoop.hbase.filter.PrefixFilter;
import org.apache.hadoop.hbase.filter.RegexStringComparator;
import org.apache.hadoop.hbase.filter.RowFilter;
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter;
import org.apache.hadoop.hbase.filter.SubstringComparator;
import org.apache.hadoop.hbase.filter.ValueFilter;

/** The filters that ordinary programs use, on a table of two regions. */
final class Filters {
  private Filters() {
  }

  static void run(Sandbox sandbox) throws IOException {
    Table table = sandbox.create("filters", "pen");
    table.put(List.of(
        Rows.put("book1", "a:name=Go 语言", "a:price=100", "b:stock=3"),
        Rows.put("book2", "a:name=HBase", "a:price=250"),
        Rows.put("pen1", "a:name=钢笔", "a:price=25"),
        Rows.put("pen2", "a:name=铅笔")));
    Check.scenario("RowFilter and PrefixFilter", () -> byKey(table));
    Check.scenario("ValueFilter and SingleColumnValueFilter", () -> byValue(table));
    Check.scenario("FilterList", () -> lists(table));
    Check.scenario("counting with FirstKeyOnlyFilter", () -> counting(table));
  }

  private static void byKey(Table table) throws IOException {
    Check.equal("keys up to", keys(table,
        new RowFilter(CompareOperator.LESS_OR_EQUAL, new BinaryComparator(Rows.bytes("pen1")))), "book1 book2 pen1");
    Check.equal("keys by pattern", keys(table,
        new RowFilter(CompareOperator.EQUAL, new RegexStringComparator("(?<=[a-z])2$"))), "book2 pen2");
    Check.equal("keys by prefix", keys(table, new PrefixFilter(Rows.bytes("pen"))), "pen1 pen2");
    Check.equal("a page in each region", keys(table, new PageFilter(1)), "book1 pen1");
  }

  private static void byValue(Table table) throws IOException {
    Check.equal("cells by substring",
        Rows.dump(table, new Scan().setFilter(new ValueFilter(CompareOperator.EQUAL, new SubstringComparator("笔")))),
        "pen1{a:name=钢笔} pen2{a:name=铅笔}");
    // A substring comparison has no order, so LESS means "does not contain".
    Check.equal("LESS with a substring", Rows.keys(table, new Scan().addColumn(Rows.bytes("a"), Rows.bytes("price"))
        .setFilter(new ValueFilter(CompareOperator.LESS, new SubstringComparator("100")))), "book2 pen1");

    SingleColumnValueFilter price = priceIs("25");
    Check.equal("a row without the column passes", keys(table, price), "pen1 pen2");
    price.setFilterIfMissing(true);
    Check.equal("unless told otherwise", keys(table, price), "pen1");
    Check.equal("filter on a get",
        Rows.text(table.get(Rows.get("book1").setFilter(new ColumnPrefixFilter(Rows.bytes("st"))))), "b:stock=3");
  }

  private static void lists(Table table) throws IOException {
    Filter books = new PrefixFilter(Rows.bytes("book"));
    Check.equal("all", keys(table, new FilterList(books, priceIs("250"))), "book2");
    Filter pencil = new RowFilter(CompareOperator.EQUAL, new BinaryComparator(Rows.bytes("pen2")));
    Filter either = new FilterList(FilterList.Operator.MUST_PASS_ONE, books, pencil);
    Check.equal("one", keys(table, either), "book1 book2 pen2");
    Check.equal("nested", Rows.dump(table,
        new Scan().setFilter(new FilterList(either, new ColumnPrefixFilter(Rows.bytes("p")), new KeyOnlyFilter()))),
        "book1{a:price=} book2{a:price=}");
  }

  private static void counting(Table table) throws IOException {
    List<Result> rows = Rows.scan(table, new Scan().setFilter(new FirstKeyOnlyFilter()));
    Check.equal("cells in each row", rows.stream().map(Result::size).toList(), List.of(1, 1, 1, 1));
  }

  private static SingleColumnValueFilter priceIs(String price) {
    return new SingleColumnValueFilter(Rows.bytes("a"), Rows.bytes("price"), CompareOperator.EQUAL, Rows.bytes(price));
  }

  private static String keys(Table table, Filter filter) throws IOException {
    return Rows.keys(table, new Scan().setFilter(filter));
  }
}
