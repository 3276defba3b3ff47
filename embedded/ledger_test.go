package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// The crash tests share one workload. Writer w makes steps 1, 2, 3 and so on. Step
// n writes n into both families of one of the writer's rows, or deletes that row,
// so the last acknowledged step fixes what every row must hold.
const (
	ledgerWriters = 4
	ledgerRows    = 16
)

var ledgerTable = store.NewTable("ledger", "a").WithFamily(store.Family{Name: "b"}.With(store.AttrMOB, "true"))

type ledger [ledgerWriters]atomic.Int64

func ledgerKey(writer int, step int64) []byte {
	return fmt.Appendf(nil, "%02d-%d", step%ledgerRows, writer)
}

func isDeleteStep(step int64) bool { return step%7 == 0 }

func ledgerPayload(step int64) []byte {
	if step%50 == 0 {
		return bytes.Repeat(number(step), 20_000)
	}
	return bytes.Repeat(number(step), 20)
}

func ledgerStep(writer int, step int64) store.Mutation {
	key := ledgerKey(writer, step)
	if isDeleteStep(step) {
		return store.DeleteUpTo(key, step)
	}
	return store.Put(key).SetAt("a", q, step, number(step)).SetAt("b", q, step, ledgerPayload(step))
}

// run writes until ctx ends, and reports each step once it is acknowledged.
func (l *ledger) run(ctx context.Context, s store.Store, acknowledged func(writer int, step int64)) *sync.WaitGroup {
	var writers sync.WaitGroup
	for w := range l {
		writers.Go(func() {
			for step := l[w].Load() + 1; ; step++ {
				if _, err := s.Mutate(ctx, ledgerTable.Name, ledgerStep(w, step)); err != nil {
					return
				}
				l[w].Store(step)
				acknowledged(w, step)
			}
		})
	}
	return &writers
}

func (l *ledger) steps() (steps [ledgerWriters]int64) {
	for w := range l {
		steps[w] = l[w].Load()
	}
	return steps
}

// checkLedger fails unless every row is whole, and is what some step from the
// acknowledged one up to the last begun would leave.
func checkLedger(t *testing.T, s store.Store, table string, acknowledged, begun [ledgerWriters]int64) {
	t.Helper()
	for w := range ledgerWriters {
		var stored [ledgerRows]int64
		for slot := range int64(ledgerRows) {
			stored[slot] = wholeRowStep(t, must(s.Get(t.Context(), table, store.Get{Row: ledgerKey(w, slot)})))
		}
		var want [ledgerRows]int64
		found := false
		for step := max(0, acknowledged[w]-ledgerRows); step <= begun[w] && !found; step++ {
			if want[step%ledgerRows] = step; isDeleteStep(step) {
				want[step%ledgerRows] = 0
			}
			found = step >= acknowledged[w] && want == stored
		}
		if !found {
			t.Fatalf("%s, writer %d: rows hold steps %v, which no step from %d to %d leaves", table, w, stored, acknowledged[w], begun[w])
		}
	}
}

func wholeRowStep(t *testing.T, row cell.Row) int64 {
	t.Helper()
	if row.Empty() {
		return 0
	}
	if a := row.Value("a", q); len(a) == 8 {
		if step := int64(binary.BigEndian.Uint64(a)); bytes.Equal(row.Value("b", q), ledgerPayload(step)) {
			return step
		}
	}
	t.Fatalf("row %q is half written", row.Key)
	return 0
}

func oneFurther(steps [ledgerWriters]int64) [ledgerWriters]int64 {
	for w := range steps {
		steps[w]++
	}
	return steps
}

const churnRows = 50

// churn does one round of every kind of administrative work. Whenever it is
// interrupted, the table "loaded" holds either all of its rows or none.
func churn(ctx context.Context, s *Store, round int) error {
	name := fmt.Sprint("snapshot", round)
	load := func() error {
		l, err := s.BulkLoad(ctx)
		if err != nil {
			return err
		}
		defer l.Close()
		for i := range churnRows {
			if err := l.Add("loaded", cell.Row{Key: rowKey(i), Cells: store.Put(nil).Set("a", q, q).Cells}); err != nil {
				return err
			}
		}
		return l.Commit()
	}
	drop := func(table string) func() error {
		return func() error {
			if enabled, err := s.TableEnabled(ctx, table); err != nil {
				return nil //nolint:nilerr // it is already gone
			} else if enabled {
				if err := s.DisableTable(ctx, table); err != nil {
					return err
				}
			}
			return s.DropTable(ctx, table)
		}
	}
	for _, work := range []func() error{
		drop("loaded"), drop("clone"),
		func() error { return s.CreateTable(ctx, store.NewTable("loaded", "a")) },
		load,
		func() error {
			return s.SplitAt(ctx, ledgerTable.Name, fmt.Appendf(nil, "%02d.%d", round%ledgerRows, round))
		},
		func() error { return s.TakeSnapshot(ctx, name, "loaded") },
		func() error { return s.CloneSnapshot(ctx, name, "clone") },
		func() error { return s.DisableTable(ctx, "loaded") },
		func() error { return s.TruncateTable(ctx, "loaded", store.DropSplits) },
		func() error { return s.DisableTable(ctx, "loaded") },
		func() error { return s.RestoreSnapshot(ctx, name) },
		func() error { return s.Compact(ctx, ledgerTable.Name, store.Compaction{Major: true}) },
		func() error { return s.DeleteSnapshot(ctx, name) },
	} {
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

// checkChurn fails if interrupted administrative work left anything half done.
func checkChurn(t *testing.T, s *Store) {
	t.Helper()
	ctx := t.Context()
	for _, snapshot := range must(s.Snapshots(ctx)) {
		ok(t, s.CloneSnapshot(ctx, snapshot.Name, "check"))
		if n := storedCells(t, s, "check"); n != churnRows {
			t.Fatalf("snapshot %s holds %d cells, want %d", snapshot.Name, n, churnRows)
		}
		ok(t, s.DisableTable(ctx, "check"))
		ok(t, s.DropTable(ctx, "check"))
		ok(t, s.DeleteSnapshot(ctx, snapshot.Name))
	}
	for _, table := range must(s.Tables(ctx)) {
		if table.Name == ledgerTable.Name {
			continue
		}
		if !must(s.TableEnabled(ctx, table.Name)) {
			ok(t, s.EnableTable(ctx, table.Name))
		}
		if n := storedCells(t, s, table.Name); n != churnRows && (n != 0 || table.Name == "clone") {
			t.Fatalf("table %s holds %d of %d cells", table.Name, n, churnRows)
		}
	}
	for _, subfolder := range []string{scratchFolder, snapshotFolder} {
		if left := must(s.folder.fs.List(s.folder.path(subfolder))); len(left) > 0 {
			t.Fatalf("%s still holds %v", subfolder, left)
		}
	}
}
