package apply

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/pack"
	"github.com/widerow/widerow/store"
)

// The phases of a batch. In this order, no row is ever without its index entry.
const (
	newEntriesPhase = iota
	rowsPhase
	oldEntriesPhase
	phases
)

// writes holds, for each phase, rows of stamped puts and markers by table.
type writes [phases]map[string][]cell.Row

func (w *writes) add(phase int, table string, row cell.Row) {
	if w[phase] == nil {
		w[phase] = map[string][]cell.Row{}
	}
	w[phase][table] = append(w[phase][table], row)
}

// encode returns the journal: for each table of each phase, the phase, the table's
// name, the number of rows, and each row's key and cells.
func (w *writes) encode() []byte {
	var journal []byte
	for phase, tables := range w {
		for table, rows := range tables {
			journal = binary.AppendUvarint(pack.Bytes(append(journal, byte(phase)), table), uint64(len(rows)))
			for _, row := range rows {
				journal = pack.Cells(pack.Bytes(journal, row.Key), row.Cells)
			}
		}
	}
	return journal
}

func decodeJournal(journal []byte) (*writes, error) {
	var w writes
	r := pack.NewReader(journal)
	for r.More() {
		phase, table := min(r.Number(), phases-1), string(r.Bytes())
		for n := r.Number(); n > 0 && r.Err() == nil; n-- {
			w.add(int(phase), table, cell.Row{Key: r.Bytes(), Cells: r.Cells(nil)})
		}
	}
	return &w, r.Err()
}

func (w *writes) run(ctx context.Context, st store.Store) error {
	for _, tables := range w {
		var group errgroup.Group
		for table, rows := range tables {
			group.Go(func() error { return Write(ctx, st, table, rows) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// Write stores rows of stamped puts and markers, each row atomically, and through
// the log whatever the table's own durability.
func Write(ctx context.Context, st store.Store, table string, rows []cell.Row) error {
	var simple []store.Mutation
	var mixed []store.Change
	isMarker := func(c cell.Cell) bool { return c.Kind.IsMarker() }
	isPut := func(c cell.Cell) bool { return !c.Kind.IsMarker() }
	for _, row := range rows {
		put := store.Mutation{Action: store.ActionPut, Row: row.Key, Cells: row.Cells, Durability: store.SyncWAL}
		remove := put
		remove.Action = store.ActionDelete
		switch {
		case !slices.ContainsFunc(row.Cells, isMarker):
			simple = append(simple, put)
		case !slices.ContainsFunc(row.Cells, isPut):
			simple = append(simple, remove)
		default:
			put.Cells, remove.Cells = slices.DeleteFunc(slices.Clone(row.Cells), isMarker), slices.DeleteFunc(slices.Clone(row.Cells), isPut)
			mixed = append(mixed, store.Change{Mutations: []store.Mutation{remove, put}})
		}
	}
	var err error
	if len(simple) > 0 {
		_, err = st.Batch(ctx, table, simple)
	}
	if len(mixed) > 0 && err == nil {
		_, err = st.Apply(ctx, table, mixed...)
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", table, err)
	}
	return nil
}
