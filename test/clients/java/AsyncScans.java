import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AdvancedScanResultConsumer;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.AsyncTable;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.util.Bytes;

/** The ways of scanning that only the async client has. */
final class AsyncScans {
  private AsyncScans() {
  }

  static void run(Sandbox sandbox, AsyncConnection connection) throws IOException {
    TableName name = sandbox.create("streams", "c").getName();
    AsyncTable<AdvancedScanResultConsumer> table = connection.getTable(name);
    List<String> keys = List.of("a", "b", "c", "d", "e");
    table.putAll(keys.stream().map(key -> Rows.put(key, "a:q=" + key)).toList()).join();

    Check.scenario("scanAll", () -> Check.equal("rows",
        table.scanAll(new Scan()).get().stream().map(result -> Bytes.toString(result.getRow())).toList(), keys));
    Check.scenario("scan with a consumer that stops", () -> {
      Collector collector = new Collector("d");
      table.scan(new Scan().setCaching(1), collector);
      Check.equal("rows", collector.done.get(), keys.subList(0, 4));
    });
  }

  /** Collects row keys, and ends the scan at a given one. */
  private static final class Collector implements AdvancedScanResultConsumer {
    private final CompletableFuture<List<String>> done = new CompletableFuture<>();
    private final List<String> keys = new ArrayList<>();
    private final String last;

    Collector(String last) {
      this.last = last;
    }

    @Override
    public void onNext(Result[] results, ScanController controller) {
      for (Result result : results) {
        keys.add(Bytes.toString(result.getRow()));
      }
      if (keys.contains(last)) {
        controller.terminate();
      }
    }

    @Override
    public void onError(Throwable error) {
      done.completeExceptionally(error);
    }

    @Override
    public void onComplete() {
      done.complete(keys);
    }
  }
}
