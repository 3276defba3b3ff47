package compare

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/pack"
	"github.com/widerow/widerow/store"
)

// Scanning the target is the slower side of a merge, so the keys are cut into spans,
// and the next few are scanned while one is compared.
const (
	spanBytes = 256 << 10
	openSpans = 4
)

// span is a range of keys: its wanted rows, each a packed key and its pieces, and a
// scan of the stored ones.
type span struct {
	wanted []byte
	stored *readAhead
}

func (c *Comparison) stored(ctx context.Context, t *mapping.Target, start, stop []byte) iter.Seq2[cell.Row, error] {
	if c.Suspects == nil {
		return c.Store.Scan(ctx, t.Table, store.Scan{Start: start, Stop: stop})
	}
	return func(yield func(cell.Row, error) bool) {
		for _, row := range c.Suspects.frozen[t] {
			within := bytes.Compare(row.Key, start) >= 0 && (stop == nil || bytes.Compare(row.Key, stop) < 0)
			if within && !yield(row, nil) {
				return
			}
		}
	}
}

// merge walks the wanted and the stored rows in step.
func (c *Comparison) merge(ctx context.Context, t *mapping.Target, wanted *sorter) error {
	var open []span
	defer func() {
		for _, s := range open {
			s.stored.stop()
		}
	}()
	start, rows := t.Prefix, []byte(nil)
	// endSpan begins the scan of the rows so far, and compares all but so many spans.
	endSpan := func(stop []byte, leave int) error {
		from := start
		open = append(open, span{rows, startReading(ctx, func(ctx context.Context) iter.Seq2[cell.Row, error] {
			return c.stored(ctx, t, from, stop)
		})})
		for start, rows = stop, nil; len(open) > leave; open = slices.Delete(open, 0, 1) {
			if err := c.compareSpan(t, open[0]); err != nil {
				return err
			}
			open[0].stored.stop()
			rows = open[0].wanted[:0]
		}
		return nil
	}
	err := wanted.rows(func(key, pieces []byte) (err error) {
		if len(rows) >= spanBytes {
			err = endSpan(bytes.Clone(key), openSpans-1)
		}
		rows = pack.Bytes(pack.Bytes(rows, key), pieces)
		return err
	})
	if err != nil {
		return err
	}
	return endSpan(cell.PrefixEnd(t.Prefix), 0)
}

func (c *Comparison) compareSpan(t *mapping.Target, s span) error {
	got, more, err := s.stored.next()
	// extrasBefore reports the stored rows below key, or all that are left for nil.
	extrasBefore := func(key []byte) {
		for err == nil && more && (key == nil || bytes.Compare(got.Key, key) < 0) {
			if err = c.compareRow(t, wantedRow{Row: cell.Row{Key: got.Key}}, got.Cells); err == nil {
				got, more, err = s.stored.next()
			}
		}
	}
	var want wantedRow
	for rows := pack.NewReader(s.wanted); err == nil && rows.More(); {
		want, err = join(t, rows.Bytes(), rows.Bytes(), want.Cells[:0])
		extrasBefore(want.Key)
		switch {
		case err != nil:
		case !more || !bytes.Equal(got.Key, want.Key):
			err = c.compareRow(t, want, nil)
		default:
			if err = c.compareRow(t, want, got.Cells); err == nil {
				got, more, err = s.stored.next()
			}
		}
	}
	extrasBefore(nil)
	return err
}

func (c *Comparison) compareRow(t *mapping.Target, want wantedRow, stored []cell.Cell) error {
	if want.Empty() && !t.Owns(want.Key) {
		return nil
	}
	if t.Role == mapping.Data && !want.Empty() {
		c.Rows, c.Cells = c.Rows+1, c.Cells+int64(len(want.Cells))
	}
	if differences := diff(t, want.Row, stored); len(differences) > 0 || want.collision != nil {
		return c.Found(RowDifference{t, bytes.Clone(want.Key), differences, want.collision})
	}
	return nil
}

// diff passes over the stored cells that the source does not govern.
func diff(t *mapping.Target, want cell.Row, stored []cell.Cell) (differences []CellDifference) {
	rest := want.Cells
	for i := range stored {
		got := &stored[i]
		if len(rest) > 0 && cell.CompareColumns(rest[0], *got) == 0 && bytes.Equal(rest[0].Value, got.Value) {
			rest = rest[1:]
			continue
		}
		if !t.Governs(got) {
			continue
		}
		for ; len(rest) > 0 && cell.CompareColumns(rest[0], *got) < 0; rest = rest[1:] {
			differences = append(differences, CellDifference{Want: clone(&rest[0])})
		}
		if len(rest) == 0 || cell.CompareColumns(rest[0], *got) > 0 {
			differences = append(differences, CellDifference{Got: got})
			continue
		}
		if !bytes.Equal(rest[0].Value, got.Value) {
			differences = append(differences, CellDifference{clone(&rest[0]), got})
		}
		rest = rest[1:]
	}
	for i := range rest {
		differences = append(differences, CellDifference{Want: clone(&rest[i])})
	}
	return differences
}

func clone(c *cell.Cell) *cell.Cell {
	return &cell.Cell{Family: c.Family, Qualifier: bytes.Clone(c.Qualifier), Kind: c.Kind, Value: bytes.Clone(c.Value)}
}
