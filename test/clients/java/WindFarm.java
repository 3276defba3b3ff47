import java.io.IOException;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/** Loads the daily figures of 3 wind farms with 10 turbines each for 2015, or reads them back. */
public final class WindFarm {
  private static final TableName KPI = TableName.valueOf("kpi");
  private static final int FARMS = 3;
  private static final int TURBINES = 10;
  private static final LocalDate NEW_YEAR = LocalDate.of(2015, 1, 1);

  /** One turbine on one day. Its figures are made up from its key, so a later run knows them. */
  private record Day(String farm, int turbine, LocalDate date) {
    String key() {
      return String.format(Locale.ROOT, "%s:%02d:%s", farm, turbine, date.format(DateTimeFormatter.BASIC_ISO_DATE));
    }

    /** Returns the cells in the order in which a read gives them. */
    String[] cells() {
      int seed = Math.floorMod(key().hashCode(), 10_000);
      return new String[] {
        "base:date=" + date, "base:fid=" + farm, "base:tid=" + turbine,
        "consum:power=" + seed / 100.0,
        "gpower:coup=" + seed % 100 / 100.0, "gpower:power=" + seed * 2.5, "gpower:theory=" + seed * 3,
        "gpower:unpower=" + seed * 0.5, "gpower:windspeed=" + seed % 250 / 10.0,
        "time:run=" + (24 - seed % 5), "time:stop=" + seed % 5,
        "userate:num=" + seed % 3, "userate:power=" + seed % 400, "userate:time=" + seed % 5,
      };
    }
  }

  private WindFarm() {
  }

  /** Does what the argument says: "load" or "read". */
  public static void main(String[] args) throws IOException {
    try (Connection connection = ConnectionFactory.createConnection(HBaseConfiguration.create());
        Table table = connection.getTable(KPI)) {
      if (args[0].equals("load")) {
        Check.scenario("load", () -> load(connection));
      } else {
        Check.scenario("every cell", () -> readAll(table));
        Check.scenario("four turbines in March", () -> readMarch(table));
        Check.scenario("regions", () -> Check.equal("regions", connection.getAdmin().getRegions(KPI).size(), FARMS));
      }
    }
    Check.exit();
  }

  private static List<Day> year() {
    List<Day> days = new ArrayList<>();
    for (int farm = 1; farm <= FARMS; farm++) {
      for (int turbine = 1; turbine <= TURBINES; turbine++) {
        for (LocalDate date : NEW_YEAR.datesUntil(NEW_YEAR.plusYears(1)).toList()) {
          days.add(new Day("F" + farm, turbine, date));
        }
      }
    }
    return days;
  }

  private static void load(Connection connection) throws IOException {
    connection.getAdmin().createTable(
        TableDescriptorBuilder.newBuilder(KPI).setColumnFamilies(
            Stream.of("base", "gpower", "userate", "consum", "time").map(ColumnFamilyDescriptorBuilder::of).toList())
            .build(),
        new byte[][] {Rows.bytes("F2"), Rows.bytes("F3")});
    try (BufferedMutator mutator = connection.getBufferedMutator(KPI)) {
      for (Day day : year()) {
        mutator.mutate(Rows.put(day.key(), day.cells()));
      }
    }
  }

  private static void readAll(Table table) throws IOException {
    List<Result> rows = Rows.scan(table, new Scan());
    Check.equal("rows", rows.size(), 10_950);
    List<Day> year = year();
    for (int i = 0; i < rows.size(); i++) {
      Day day = year.get(i);
      Check.equal("key", Bytes.toString(rows.get(i).getRow()), day.key());
      Check.equal(day.key(), Rows.text(rows.get(i)), String.join(" ", day.cells()));
    }
  }

  private static void readMarch(Table table) throws IOException {
    int rows = 0;
    for (int turbine = 2; turbine <= 5; turbine++) {
      rows += Rows.scan(table, new Scan().withStartRow(Rows.bytes("F2:0" + turbine + ":20150301"))
          .withStopRow(Rows.bytes("F2:0" + turbine + ":20150331"), true)).size();
    }
    Check.equal("rows from a scan for each turbine", rows, 124);
    Scan oneRange = new Scan().withStartRow(Rows.bytes("F2:02:20150301")).withStopRow(Rows.bytes("F2:05:20150331"));
    Check.equal("rows from one scan, which spans other months", Rows.scan(table, oneRange).size(), 1125);
  }
}
