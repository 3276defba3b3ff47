package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// fill gives table "t" rows of a kilobyte that does not compress.
func fill(t testing.TB, s *Store, rows int, adjust func(store.Mutation) store.Mutation) {
	t.Helper()
	random := rand.NewChaCha8([32]byte{})
	var ms []store.Mutation
	for i := range rows {
		value := make([]byte, 1000)
		must(random.Read(value))
		ms = append(ms, adjust(store.Put(rowKey(i)).SetAt("a", q, 1000, value)))
	}
	must(s.Batch(t.Context(), "t", ms))
	ok(t, s.Flush(t.Context(), "t"))
}

func asIs(m store.Mutation) store.Mutation { return m }

func TestGarbageLeavesTheDisk(t *testing.T) {
	const rows = 1000
	for _, test := range []struct {
		name   string
		family store.Family
		first  func(store.Mutation) store.Mutation
		then   func(store.Mutation) store.Mutation
		kept   int
	}{
		{name: "expired", family: store.Family{Name: "a"}.WithTTL(time.Hour), first: asIs},
		{name: "expired by its own TTL", family: store.Family{Name: "a"}, first: func(m store.Mutation) store.Mutation {
			m.TTL = time.Hour
			return m
		}},
		{name: "deleted", family: store.Family{Name: "a"}, first: asIs, then: func(m store.Mutation) store.Mutation {
			return store.DeleteUpTo(m.Row, 2000)
		}},
		{name: "surplus", family: store.Family{Name: "a"}, first: asIs, kept: rows, then: func(m store.Mutation) store.Mutation {
			return store.Put(m.Row).SetAt("a", q, 2000, q)
		}},
	} {
		for _, background := range []bool{false, true} {
			t.Run(fmt.Sprint(test.name, ", background ", background), func(t *testing.T) {
				opts := Options{SweepInterval: -1}
				if background {
					opts.SweepInterval = 10 * time.Millisecond
				}
				s := openWith(t, opts, store.Table{Name: "t"}.WithFamily(test.family))
				fill(t, s, rows, test.first)
				if test.then != nil {
					fill(t, s, rows, test.then)
				}
				if !background {
					if size := diskSize(t, s); size < rows*1000 {
						t.Fatalf("only %d bytes were written", size)
					}
					ok(t, s.Compact(t.Context(), "t", store.Compaction{Major: true}))
				}
				eventually(t, "the garbage to go", func() bool { return diskSize(t, s) < rows*100 && storedCells(t, s) == test.kept })
			})
		}
	}
}

func TestBackgroundSweepKeepsFreshMarkersAndWhatSettingsProtect(t *testing.T) {
	s := openWith(t, Options{SweepInterval: -1}, store.NewTable("t", "plain").
		WithFamily(store.Family{Name: "min"}.WithVersions(3).WithTTL(time.Hour).With(store.AttrMinVersions, "1")).
		WithFamily(store.Family{Name: "keep"}.With(store.AttrKeepDeleted, "TRUE")))
	must(s.Mutate(t.Context(), "t", store.Put(q).SetAt("plain", q, 1, q).SetAt("min", q, 1, q).SetAt("min", q, 2, q).SetAt("keep", q, 1, q)))
	must(s.Mutate(t.Context(), "t", store.Delete(q).DeleteFamily("plain", cell.Latest).DeleteColumn("keep", q, 5)))
	ok(t, s.sweepRegion(must(s.catalog.Load().table("t")).regions[0]))

	var got string
	for _, c := range scanAll(t, s, "t", store.Scan{Raw: true, Select: store.Select{Versions: 9}})[0].Cells {
		got += fmt.Sprint(c.Family, " ", c.Kind, " ", min(c.Timestamp, 99), "; ")
	}
	if want := "keep DeleteColumn 5; keep Put 1; min Put 2; plain DeleteFamily 99; "; got != want {
		t.Errorf("the sweep left %q, want %q", got, want)
	}
}

func TestRegionsSplitBySizeAndCountTheirLoad(t *testing.T) {
	const rows, limit = 4000, 600_000
	s := openWith(t, Options{}, store.NewTable("t", "a").With(store.AttrMaxFileSize, fmt.Sprint(limit)))
	fill(t, s, rows, asIs)
	var loads []store.RegionLoad
	eventually(t, "every region to fit", func() bool {
		loads = must(s.Status(t.Context())).Servers[0].Regions
		for _, load := range loads {
			if load.DiskSize > limit {
				return false
			}
		}
		return true
	})
	if len(loads) != 8 {
		t.Errorf("4 MB made %d regions of at most %d bytes, want 8 halves", len(loads), limit)
	}
	if got := len(scanAll(t, s, "t", store.Scan{})); got != rows {
		t.Errorf("a scan across the regions gave %d rows, want %d", got, rows)
	}
	must(s.Mutate(t.Context(), "t", store.Delete(rowKey(0))))
	if first := must(s.Status(t.Context())).Servers[0].Regions[0]; first.Writes != 1 || first.Reads < rows/10 || first.MemorySize == 0 {
		t.Errorf("the first region reports %+v", first)
	}
}

func TestStrongCodecsAreStronger(t *testing.T) {
	sizes := map[string]int64{}
	for _, codec := range []string{"NONE", "lz4", "GZ"} {
		s := openWith(t, Options{}, store.Table{Name: "t"}.WithFamily(store.Family{Name: "a"}.With(store.AttrCompression, codec)))
		fill(t, s, 500, func(m store.Mutation) store.Mutation {
			// Text with repeats, since Zstandard in pure Go leaves a block without any as it is.
			m.Cells[0].Value = fmt.Appendf(nil, "%d", m.Cells[0].Value)
			return m
		})
		sizes[codec] = diskSize(t, s)
	}
	if sizes["GZ"] > min(sizes["NONE"], sizes["lz4"])*3/4 {
		t.Errorf("sizes by codec are %v", sizes)
	}
}

func TestBulkLoadSortsAndShowsNothingBeforeTheCommit(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a", "b"))
	load := must(s.BulkLoad(t.Context()))
	defer load.Close()
	// Twice what the sorter holds, and every row comes twice.
	const rows = 2000
	for _, value := range []string{"early", "late"} {
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
			cells := store.Put(nil).SetAt("b", q, 5, make([]byte, loadMemory/rows)).SetAt("a", q, 5, []byte(value)).Cells
			cells[1].TTL = 200 * 365 * 24 * time.Hour
			ok(t, load.Add("t", cell.Row{Key: rowKey(i), Cells: cells}))
		}
	}
	if err := load.Add("t", cell.Row{Key: q, Cells: store.Put(nil).Set("a", q, q).Set("z", q, q).Cells}); !errors.Is(err, store.ErrNoFamily) {
		t.Errorf("a row with an unknown family gave %v", err)
	}
	if n := storedCells(t, s); n != 0 {
		t.Fatalf("%d cells are visible before the commit", n)
	}
	ok(t, load.Commit())
	got := scanAll(t, s, "t", store.Scan{})
	for i, row := range got {
		if !bytes.Equal(row.Key, rowKey(i)) || len(row.Cells) != 2 || string(row.Cells[0].Value) != "late" || row.Cells[0].TTL == 0 {
			t.Fatalf("row %d is %q with %+v", i, row.Key, row.Cells[0])
		}
	}
	if len(got) != rows {
		t.Errorf("loaded %d rows, want %d", len(got), rows)
	}

	ok(t, load.Add("t", got[0]))
	ok(t, errors.Join(s.DisableTable(t.Context(), "t"), s.TruncateTable(t.Context(), "t", store.DropSplits)))
	if err := load.Commit(); err == nil || storedCells(t, s) != 0 {
		t.Errorf("a load into a table truncated meanwhile gave %v", err)
	}
}

func TestSweepClearsWideRowsInSeveralBatches(t *testing.T) {
	const rows, columns, width = 5, 600, 1000
	s := openWith(t, Options{SweepInterval: -1}, store.NewTable("t", "a"))
	for i := range rows {
		put := store.Put(rowKey(i)).SetAt("a", q, 3, q)
		for j := range columns {
			put = put.SetAt("a", fmt.Appendf(nil, "%0*d", width, j), 1, nil)
		}
		must(s.Batch(t.Context(), "t", []store.Mutation{put, store.DeleteUpTo(put.Row, 2)}))
	}
	ok(t, s.Compact(t.Context(), "t", store.Compaction{Major: true}))
	if got := storedCells(t, s); got != rows {
		t.Errorf("%d cells are left, want the live one of each of %d rows", got, rows)
	}
}

func TestPanicInAWriteLeavesNoLockHeld(t *testing.T) {
	s := openWith(t, Options{SweepInterval: -1}, store.NewTable("t", "a"))
	func() {
		defer func() { _ = recover() }()
		_ = s.write(t.Context(), "t", func(*writer) error { panic("a fault in a filter") })
	}()
	if !s.writes.TryLock() {
		t.Fatal("changes to the catalog would wait for ever")
	}
	s.writes.Unlock()
}

func TestSweepThatOvertakesAWriteComesBack(t *testing.T) {
	s := openWith(t, Options{SweepInterval: -1}, store.NewTable("t", "a"))
	r := must(s.catalog.Load().table("t")).regions[0]
	ok(t, s.write(t.Context(), "t", func(w *writer) error {
		_, err := w.stage(store.Change{Mutations: []store.Mutation{store.Put(q).SetAt("a", q, 1, q)}})
		r.clean.Store(true)
		w.commit()
		return err
	}))
	if r.clean.Load() {
		t.Error("the region counts as swept, though the sweep could not see the write")
	}
}
