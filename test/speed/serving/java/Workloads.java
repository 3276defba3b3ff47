import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import site.ycsb.DB;
import site.ycsb.WorkloadException;
import site.ycsb.measurements.Measurements;
import site.ycsb.workloads.CoreWorkload;

/** YCSB's core workloads on one table, from eight threads on one connection. */
final class Workloads {
  private static final int THREADS = 8;
  private static final ExecutorService POOL = Executors.newFixedThreadPool(THREADS);

  /** The shares of reads, updates, scans, inserts and read-modify-writes, and how keys are chosen. */
  private record Mix(double read, double update, double scan, double insert, double modify, String keys) { }

  private static final Map<String, Mix> MIXES = Map.of(
      "A", new Mix(0.5, 0.5, 0, 0, 0, "zipfian"),
      "B", new Mix(0.95, 0.05, 0, 0, 0, "zipfian"),
      "C", new Mix(1, 0, 0, 0, 0, "zipfian"),
      "D", new Mix(0.95, 0, 0, 0.05, 0, "latest"),
      "E", new Mix(0, 0, 0.95, 0.05, 0, "zipfian"),
      "F", new Mix(0.5, 0, 0, 0, 0.5, "zipfian"));

  /** A workload that counts the rows it adds, so that the next one goes on from there. */
  private static final class Counting extends CoreWorkload {
    final AtomicLong inserted = new AtomicLong();

    @Override
    public void doTransactionInsert(DB db) {
      super.doTransactionInsert(db);
      inserted.incrementAndGet();
    }
  }

  /** What one thread does. */
  private interface Job {
    void run(int thread, Histogram micros) throws Exception;
  }

  private final Connection connection;
  private final TableName name;
  private long rows;

  Workloads(Connection connection, TableName name) {
    this.connection = connection;
    this.name = name;
  }

  /** Adds rows through a write buffer for each thread. */
  Outcome load(long count) throws Exception {
    CoreWorkload workload = workload(MIXES.get("C"), rows, rows + count);
    AtomicLong left = new AtomicLong(count);
    rows += count;
    return inThreads((thread, micros) -> {
      try (BufferedMutator buffer = connection.getBufferedMutator(name)) {
        HBaseBinding db = new HBaseBinding(null, buffer);
        while (left.decrementAndGet() >= 0) {
          long start = System.nanoTime();
          workload.doInsert(db, null);
          micros.recordValue((System.nanoTime() - start) / 1000);
        }
      }
    });
  }

  /**
   * Runs a workload flat out or, given a rate, on a timetable. There an operation's latency counts from when it
   * was due, so that a stall shows in all that it delays.
   */
  Outcome run(String letter, long millis, double perSecond) throws Exception {
    Counting workload = workload(MIXES.get(letter), 0, rows);
    long begin = System.nanoTime();
    long end = begin + TimeUnit.MILLISECONDS.toNanos(millis);
    long interval = perSecond > 0 ? (long) (1e9 * THREADS / perSecond) : 0;
    Outcome outcome = inThreads((thread, micros) -> {
      try (Table table = connection.getTable(name)) {
        HBaseBinding db = new HBaseBinding(table, null);
        for (long due = begin + interval * thread / THREADS; due < end; ) {
          for (long early; (early = due - System.nanoTime()) > 0; ) {
            LockSupport.parkNanos(early);
          }
          workload.doTransaction(db, null);
          long now = System.nanoTime();
          micros.recordValue((now - due) / 1000);
          due = interval > 0 ? due + interval : now;
        }
      }
    });
    rows += workload.inserted.get();
    return outcome;
  }

  /** Reads every row, from one thread. */
  Outcome scanAll() throws Exception {
    long start = System.nanoTime();
    long seen = 0;
    try (Table table = connection.getTable(name); ResultScanner scanner = table.getScanner(new Scan())) {
      for (Result row : scanner) {
        HBaseBinding.requireWhole(row);
        seen++;
      }
    }
    if (seen != rows) {
      throw new IllegalStateException("scanned " + seen + " rows of " + rows);
    }
    return new Outcome(seen, System.nanoTime() - start, 0);
  }

  private static Counting workload(Mix mix, long first, long records) throws WorkloadException {
    Properties properties = new Properties();
    Map.of("recordcount", records, "insertstart", first, "operationcount", 0, "maxscanlength", 100,
        "readproportion", mix.read, "updateproportion", mix.update, "scanproportion", mix.scan,
        "insertproportion", mix.insert, "readmodifywriteproportion", mix.modify, "requestdistribution", mix.keys)
        .forEach((key, value) -> properties.setProperty(key, value.toString()));
    Measurements.setProperties(properties);
    Counting workload = new Counting();
    workload.init(properties);
    return workload;
  }

  private static Outcome inThreads(Job job) throws Exception {
    List<Callable<Histogram>> tasks = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      int thread = i;
      tasks.add(() -> {
        Histogram micros = new Histogram(3);
        job.run(thread, micros);
        return micros;
      });
    }
    long start = System.nanoTime();
    List<Future<Histogram>> results = POOL.invokeAll(tasks);
    long nanos = System.nanoTime() - start;
    Histogram all = new Histogram(3);
    for (Future<Histogram> result : results) {
      all.add(result.get());
    }
    return new Outcome(all.getTotalCount(), nanos, all.getValueAtPercentile(99));
  }
}
