package compare

import (
	"bytes"
	"context"
	"iter"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/layout"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/store"
)

func (c *Comparison) stored(ctx context.Context, t *mapping.Target) iter.Seq2[cell.Row, error] {
	if c.Suspects == nil {
		return c.Store.Scan(ctx, t.Table, store.Prefix(t.Prefix))
	}
	return func(yield func(cell.Row, error) bool) {
		for _, row := range c.Suspects.frozen[t] {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// merge walks the wanted and the stored rows in step. It passes each row, as it
// should be, to visit, unless that is nil.
func (c *Comparison) merge(ctx context.Context, t *mapping.Target, wanted *sorter, visit func(cell.Row) error) error {
	next, stop := iter.Pull2(c.stored(ctx, t))
	defer stop()
	var got cell.Row
	var more, begun bool
	advance := func() (err error) {
		got, err, more = next()
		begun = true
		return err
	}
	// extrasBefore reports the stored rows below key, or all that are left for nil.
	extrasBefore := func(key []byte) (err error) {
		if !begun {
			err = advance() // not before the sort is done, or the scan could time out
		}
		for err == nil && more && (key == nil || bytes.Compare(got.Key, key) < 0) {
			if err = c.compareRow(t, wantedRow{Row: cell.Row{Key: got.Key}}, got.Cells, visit); err == nil {
				err = advance()
			}
		}
		return err
	}
	err := wanted.rows(t, func(want wantedRow) error {
		if err := extrasBefore(want.Key); err != nil {
			return err
		}
		if !more || !bytes.Equal(got.Key, want.Key) {
			return c.compareRow(t, want, nil, visit)
		}
		if err := c.compareRow(t, want, got.Cells, visit); err != nil {
			return err
		}
		return advance()
	})
	if err != nil {
		return err
	}
	return extrasBefore(nil)
}

func (c *Comparison) compareRow(t *mapping.Target, want wantedRow, stored []cell.Cell, visit func(cell.Row) error) error {
	if t.Role == mapping.Data && !want.Empty() {
		c.Rows, c.Cells = c.Rows+1, c.Cells+int64(len(want.Cells))
	}
	differences, foreign := diff(t, want.Row, stored)
	if len(differences) > 0 || want.collision != nil {
		if err := c.Found(RowDifference{t, bytes.Clone(want.Key), differences, want.collision}); err != nil {
			return err
		}
	}
	if visit == nil {
		return nil
	}
	return visit(cell.Row{Key: want.Key, Cells: append(want.Cells, foreign...)})
}

// diff also returns the stored cells that the source does not govern.
func diff(t *mapping.Target, want cell.Row, stored []cell.Cell) (differences []CellDifference, foreign []cell.Cell) {
	rest := want.Cells
	for i := range stored {
		got := &stored[i]
		if !t.Governs(want.Key, got) {
			foreign = append(foreign, *got)
			continue
		}
		for ; len(rest) > 0 && compareColumns(rest[0], *got) < 0; rest = rest[1:] {
			differences = append(differences, CellDifference{Want: clone(&rest[0])})
		}
		if len(rest) == 0 || compareColumns(rest[0], *got) > 0 {
			differences = append(differences, CellDifference{Got: got})
			continue
		}
		if !sameValue(t, want.Key, &rest[0], got) {
			differences = append(differences, CellDifference{clone(&rest[0]), got})
		}
		rest = rest[1:]
	}
	for i := range rest {
		differences = append(differences, CellDifference{Want: clone(&rest[i])})
	}
	return differences, foreign
}

func clone(c *cell.Cell) *cell.Cell {
	return &cell.Cell{Family: c.Family, Qualifier: bytes.Clone(c.Qualifier), Kind: c.Kind, Value: bytes.Clone(c.Value)}
}

func compareColumns(a, b cell.Cell) int {
	a.Timestamp, a.Kind = b.Timestamp, b.Kind
	return cell.Compare(a, b)
}

// sameValue leaves out the token of a claim on a unique value, which is any writer's own.
func sameValue(t *mapping.Target, key []byte, want, got *cell.Cell) bool {
	if t.Role == mapping.Index && key[0] == layout.ClaimKind {
		return bytes.Equal(owner(key, want), owner(key, got))
	}
	return bytes.Equal(want.Value, got.Value)
}

// owner returns the key of the row that an index cell stands for, or nil.
func owner(key []byte, c *cell.Cell) []byte {
	if c == nil {
		return nil
	}
	owner, _ := layout.Owner(cell.Row{Key: key, Cells: []cell.Cell{*c}})
	return owner
}
