// Package transfer_test runs the real commands between a folder, real HBase and a
// backup file.
package transfer_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

const memoryLimit = 300e6

func TestMain(m *testing.M) { peers.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fill makes a folder with rows of ten cells of 100 bytes. Some have an older
// version, and some a TTL.
func fill(t *testing.T, table string, rows int) (dir string) {
	ctx, dir := t.Context(), t.TempDir()
	db := must(widerow.Open(ctx, dir))
	descriptor := store.Table{Name: table}.WithFamily(store.Family{Name: "f"}.WithVersions(2))
	if err := db.CreateTable(ctx, descriptor, fmt.Appendf(nil, "%08d", rows/2)); err != nil {
		t.Fatal(err)
	}
	load := must(transfer.NewLoader(ctx, db, transfer.LoaderOptions{Created: []string{table}}))
	for i := range rows {
		put := store.Put(fmt.Appendf(nil, "%08d", i))
		value := fmt.Appendf(nil, "%0100x", sha256.Sum256(put.Row))
		for column := range byte(10) {
			put = put.SetAt("f", []byte{'a' + column}, int64(1000+i), value)
		}
		if i%100 == 0 {
			put = put.SetAt("f", []byte("j"), 1, []byte("旧"))
			put.Cells[0].TTL = 100 * 365 * 24 * time.Hour
		}
		if err := load.Add(table, cell.Row{Key: put.Row, Cells: put.Cells}); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(load.Commit(), load.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

// fingerprint covers a table's families, splits and cells, without package transfer.
func fingerprint(t *testing.T, location, table string) string {
	ctx, sum, rows := t.Context(), sha256.New(), 0
	db := must(widerow.Open(ctx, location))
	defer db.Close()
	// HBase adds attributes of its own, so only ours are compared.
	fmt.Fprint(sum, must(db.Table(ctx, table)).Families[0].Versions())
	for _, r := range must(db.Regions(ctx, table)) {
		fmt.Fprintf(sum, "%q", r.Start)
	}
	for row, err := range db.Scan(ctx, table, store.Scan{Select: store.Select{Versions: store.AllVersions}}) {
		rows++
		for _, c := range must(row, err).Cells {
			fmt.Fprintf(sum, "%s %s %s %d %d %s\n", row.Key, c.Family, c.Qualifier, c.Timestamp, c.TTL, c.Value)
		}
	}
	return fmt.Sprintf("%d rows, %x", rows, sum.Sum(nil))
}

func run(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), peers.Widerow(t), args...)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	peak := peers.WatchMemory(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		t.Fatalf("widerow %s: %v\n%s", args[0], err, &out)
	}
	if used := peak(); runtime.GOOS == "linux" && (used == 0 || used > memoryLimit) {
		t.Errorf("widerow %s used %d MB of memory", args[0], used/1e6)
	} else {
		t.Logf("widerow %s used %d MB of memory", args[0], used/1e6)
	}
}

func dropAtEnd(t *testing.T, location, table string) {
	t.Cleanup(func() {
		drop := exec.Command(peers.Widerow(t), "shell", "--store", location)
		drop.Stdin = strings.NewReader(fmt.Sprintf("disable '%s'\ndrop '%[1]s'\n", table))
		if out, err := drop.CombinedOutput(); err != nil {
			t.Logf("the table stays: %s", out)
		}
	})
}

func TestFolderToHBaseToFileToFolder(t *testing.T) {
	hbase, table := peers.HBase(t).URL(), peers.UniqueName("roundtrip")
	first, file, last := fill(t, table, testsize.Pick(20_000, 1_000_000)), filepath.Join(t.TempDir(), "backup"), t.TempDir()
	dropAtEnd(t, hbase, table)

	run(t, "copy", "--from", first, "--to", hbase)
	run(t, "backup", "--store", hbase, file, table)
	run(t, "restore", "--store", last, file)
	if got, want := fingerprint(t, last, table), fingerprint(t, first, table); got != want {
		t.Errorf("came back as %s, want %s", got, want)
	}
}

func TestBackupBesideAServerLosesNothing(t *testing.T) {
	dir, file, restored := fill(t, "t", 1000), filepath.Join(t.TempDir(), "backup"), t.TempDir()
	want := fingerprint(t, dir, "t")
	peers.Serve(t, "--data", dir)
	run(t, "backup", "--store", dir, file)
	run(t, "restore", "--store", restored, file)
	if got := fingerprint(t, restored, "t"); got != want {
		t.Errorf("came back as %s, want %s", got, want)
	}
}
