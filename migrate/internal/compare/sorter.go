package compare

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/extsort"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/pack"
)

const sortBytes = 24 << 20

// sorter gathers the pieces of a target's rows from several workers.
type sorter struct {
	mu     sync.Mutex
	pieces *extsort.Sorter
}

func newSorter() *sorter { return &sorter{pieces: extsort.New(sortBytes, extsort.TempFile)} }

func (s *sorter) add(key, piece []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pieces.Add(key, piece)
}

func (s *sorter) close() { _ = s.pieces.Close() }

// wantedRow is a row as the source would have it.
type wantedRow struct {
	cell.Row
	collision error
}

// rows joins the pieces of each row. A row is valid only during the call.
func (s *sorter) rows(t *mapping.Target, each func(wantedRow) error) error {
	var key, pieces []byte
	var cells []cell.Cell
	finish := func() error {
		if len(pieces) == 0 {
			return nil
		}
		row, err := join(t, key, pieces, cells[:0])
		if err != nil {
			return err
		}
		cells, pieces = row.Cells, pieces[:0]
		return each(row)
	}
	err := s.pieces.Drain(func(next, piece []byte) error {
		if !bytes.Equal(next, key) {
			if err := finish(); err != nil {
				return err
			}
			key = append(key[:0], next...)
		}
		pieces = append(pieces, piece...)
		return nil
	})
	if err != nil {
		return err
	}
	return finish()
}

func join(t *mapping.Target, key, pieces []byte, cells []cell.Cell) (row wantedRow, err error) {
	type place struct {
		feed      uint64
		qualifier string
	}
	taken := map[place]bool{}
	r := pack.NewReader(pieces)
	for r.More() {
		feed, qualifier := r.Number(), r.Bytes()
		cells = r.Cells(cells)
		if t.Role != mapping.Data || !t.Wide.Feeds[feed].Guarded {
			continue
		}
		if taken[place{feed, string(qualifier)}] {
			what := fmt.Sprintf("several go to row %q", key)
			if len(qualifier) > 0 {
				what += fmt.Sprintf(", column %q", qualifier)
			}
			row.collision = t.Wide.Feeds[feed].Collision(what)
		}
		taken[place{feed, string(qualifier)}] = true
	}
	slices.SortFunc(cells, cell.Compare)
	row.Key, row.Cells = key, slices.CompactFunc(cells, func(a, b cell.Cell) bool { return cell.Compare(a, b) == 0 })
	return row, r.Err()
}
