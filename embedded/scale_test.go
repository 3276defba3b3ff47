package embedded

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/embedded/internal/cellscan"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
)

func TestVeryWideRowIsScannedInPieces(t *testing.T) {
	columns := testsize.Pick(50_000, 1_000_000)
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	for from := 0; from < columns; from += 10_000 {
		put := store.Put(q)
		for i := range 10_000 {
			put = put.Set("a", rowKey(from+i), q)
		}
		must(s.Mutate(t.Context(), "t", put))
	}
	for _, scan := range []store.Scan{{Batch: 1000}, {AllowPartial: true}, {AllowPartial: true, Reversed: true, Limit: 1}} {
		next := 0
		for piece, err := range s.Scan(t.Context(), "t", scan) {
			ok(t, err)
			for _, c := range piece.Cells {
				if string(c.Qualifier) != string(rowKey(next)) {
					t.Fatalf("%+v: column %d is %q", scan, next, c.Qualifier)
				}
				next++
			}
			if len(piece.Cells) > 10_000 || piece.Partial != (next < columns) {
				t.Fatalf("%+v: a piece of %d cells up to column %d has Partial = %v", scan, len(piece.Cells), next, piece.Partial)
			}
		}
		if next != columns {
			t.Errorf("%+v: read %d of %d columns", scan, next, columns)
		}
	}
}

// The work of a read is counted in Pebble's steps, which unlike time are exact.
func TestReadingARowDoesNotWalkItsHistory(t *testing.T) {
	for name, write := range map[string]func(int) store.Mutation{
		"increments":             func(int) store.Mutation { return store.Increment(q).Add("a", q, 1) },
		"empty-column increment": func(int) store.Mutation { return store.Increment(q).Add("a", nil, 1) },
		"puts":                   func(i int) store.Mutation { return store.Put(q).SetAt("a", q, int64(i), q) },
		"deletes":                func(i int) store.Mutation { return store.DeleteUpTo(q, int64(i)) },
	} {
		s := openWith(t, Options{}, store.NewTable("t", "a"))
		must(s.Mutate(t.Context(), "t", store.Put(q).Set("a", []byte("z"), q)))
		for i := range testsize.Pick(5000, 1_000_000) {
			must(s.Mutate(t.Context(), "t", write(i)))
		}
		it := must(s.db.NewIter(nil))
		row := must(new(cellscan.Getter).Get(t.Context(), it, &must(s.catalog.Load().table("t")).Table, &store.Get{Row: q}, s.clock.now()))
		if steps := it.Stats().ForwardStepCount[pebble.InternalIterCall]; steps > 10 || row.Value("a", []byte("z")) == nil {
			t.Errorf("%s: the read took %d steps and gave %+v", name, steps, row)
		}
		ok(t, it.Close())
	}
}

func TestTwoHundredBusyTablesStayUnderAGigabyte(t *testing.T) {
	if !testsize.Full() {
		t.Skip("writes a gigabyte; set WIDEROW_FULL=1")
	}
	// The peak is the process's, so other tests must not share that.
	if only := "-test.run=^" + t.Name() + "$"; !slices.Contains(os.Args, only) {
		output, err := exec.CommandContext(t.Context(), os.Args[0], only, "-test.v").CombinedOutput()
		t.Logf("%s", output)
		ok(t, err)
		return
	}
	peak := peers.WatchMemory(os.Getpid())
	const tables, writers, rowsEach = 200, 32, 30_000
	s := openOn(t, vfs.Default, t.TempDir(), Options{NoFsync: true})
	for i := range tables {
		ok(t, s.CreateTable(t.Context(), store.NewTable(fmt.Sprint("t", i), "a")))
	}
	var busy sync.WaitGroup
	for w := range writers {
		busy.Go(func() {
			for i := range rowsEach {
				table := fmt.Sprint("t", (w+i)%tables)
				must(s.Mutate(t.Context(), table, tenColumns(rowKey(i*writers+w))))
				must(s.Get(t.Context(), table, store.Get{Row: rowKey(i / 2 * writers)}))
			}
		})
	}
	busy.Wait()
	resident := peak()
	if resident == 0 {
		t.Skip("this system does not tell a process's peak memory")
	}
	if t.Logf("resident memory reached %d MiB", resident>>20); resident > 1e9 {
		t.Fail()
	}
}

func tenColumns(row []byte) store.Mutation {
	put := store.Mutation{Row: row, Cells: make([]cell.Cell, 0, 10)}
	for i := range 10 {
		put = put.Set("a", fmt.Appendf(nil, "field%d", i), fmt.Appendf(nil, "%0100x", row))
	}
	return put
}

func BenchmarkRows(b *testing.B) {
	const rows = 100_000
	s := openOn(b, vfs.Default, b.TempDir(), Options{NoFsync: true})
	ok(b, s.CreateTable(b.Context(), store.NewTable("t", "a")))
	for i := range rows {
		must(s.Mutate(b.Context(), "t", tenColumns(rowKey(i))))
	}
	ok(b, s.Compact(b.Context(), "t", store.Compaction{}))
	b.Run("get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(s.Get(b.Context(), "t", store.Get{Row: rowKey(i * 7919 % rows)}))
		}
	})
	b.Run("scan of 100", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			scanAll(b, s, "t", store.Scan{Start: rowKey(i * 7919 % rows), Limit: 100})
		}
	})
	b.Run("put", func(b *testing.B) {
		put := tenColumns(q)
		for i := 0; b.Loop(); i++ {
			put.Row = rowKey(i * 7919 % rows)
			must(s.Mutate(b.Context(), "t", put))
		}
	})
}
