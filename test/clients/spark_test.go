package clients

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// Spark reads no split of length 0, and the length is the region's reported size.
func TestSparkReadsEveryRow(t *testing.T) {
	onlyAtFullSize(t)
	t.Parallel()
	bin := filepath.Join(peers.Dir(t, "spark"), "env", "bin")
	script, err := filepath.Abs(filepath.Join("python", "spark_rows.py"))
	must(t, err)
	// Spark brings its own Hadoop, and its own versions of the common libraries.
	jars := slices.DeleteFunc(filepath.SplitList(peers.Classpath(t, peers.MapReduceJars)), func(jar string) bool {
		name := filepath.Base(jar)
		return !strings.HasPrefix(name, "hbase-") && !strings.HasPrefix(name, "opentelemetry-") && !strings.HasPrefix(name, "protobuf-")
	})

	onBothServers(t, func(t *testing.T, addr string) {
		db, err := cluster.Open(t.Context(), "hbase://"+addr, cluster.Options{})
		must(t, err)
		t.Cleanup(func() { _ = db.Close() })
		unflushed, flushed := fill(t, db, 1000, 10), fill(t, db, 1000, 10)
		uneven, empty := fill(t, db, 4000, 1000, []byte("row3445")), fill(t, db, 0, 0)
		must(t, errors.Join(db.Flush(t.Context(), flushed), db.Flush(t.Context(), uneven)))

		cmd := exec.Command(filepath.Join(bin, "spark-submit"), "--driver-class-path", peers.JoinClasspath(jars...),
			"--conf", "spark.serializer=org.apache.spark.serializer.KryoSerializer", // HBase's rows are not Serializable
			"--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1",
			script, addr, unflushed, flushed, uneven, empty)
		cmd.Dir = t.TempDir()
		cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_DIRS="+cmd.Dir, "PYSPARK_PYTHON="+filepath.Join(bin, "python"))
		if got, want := peers.Output(t, cmd), "1000 1000\n1000 1000\n4000 4000\n0 0\n"; got != want {
			t.Errorf("rows and keys of each table:\n%swant\n%s", got, want)
		}
	})
}

// fill creates a table of rows whose values do not compress, and returns its name.
func fill(t *testing.T, db store.Store, rows, valueBytes int, splits ...[]byte) string {
	t.Helper()
	name := peers.UniqueName("spark")
	must(t, db.CreateTable(t.Context(), store.NewTable(name, "f"), splits...))
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		must(t, errors.Join(db.DisableTable(ctx, name), db.DropTable(ctx, name)))
	})
	puts := make([]store.Mutation, rows)
	for i := range puts {
		value := make([]byte, valueBytes)
		_, _ = rand.Read(value) // it never fails
		puts[i] = store.Put(fmt.Appendf(nil, "row%04d", i)).Set("f", nil, value)
	}
	_, err := db.Batch(t.Context(), name, puts)
	must(t, err)
	return name
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
