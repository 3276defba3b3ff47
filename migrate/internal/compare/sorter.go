package compare

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/extsort"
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

// rows passes on each key with all its pieces, which are valid only during the call.
func (s *sorter) rows(each func(key, pieces []byte) error) error {
	var key, pieces []byte
	err := s.pieces.Drain(func(next, piece []byte) (err error) {
		if len(pieces) > 0 && !bytes.Equal(next, key) {
			err, pieces = each(key, pieces), pieces[:0]
		}
		key, pieces = append(key[:0], next...), append(pieces, piece...)
		return err
	})
	if err != nil || len(pieces) == 0 {
		return err
	}
	return each(key, pieces)
}

func join(t *mapping.Target, key, pieces []byte, cells []cell.Cell) (row wantedRow, err error) {
	type place struct {
		part      *mapping.Part
		qualifier string
	}
	taken := map[place]*mapping.Feed{}
	r := pack.NewReader(pieces)
	for r.More() {
		feed, qualifier := r.Number(), r.Bytes()
		cells = r.Cells(cells)
		if t.Role != mapping.Data || !t.Wide.Feeds[feed].Guarded {
			continue
		}
		f := t.Wide.Feeds[feed]
		if other := taken[place{f.Part, string(qualifier)}]; other != nil {
			what := fmt.Sprintf("several go to row %q", key)
			if len(qualifier) > 0 {
				what += fmt.Sprintf(", column %q", qualifier)
			}
			row.collision = f.Clash(other, what)
		}
		taken[place{f.Part, string(qualifier)}] = f
	}
	if !ascending(cells) {
		slices.SortFunc(cells, cell.Compare)
		cells = slices.CompactFunc(cells, func(a, b cell.Cell) bool { return cell.Compare(a, b) == 0 })
	}
	row.Key, row.Cells = key, cells
	return row, r.Err()
}

func ascending(cells []cell.Cell) bool {
	for i := 1; i < len(cells); i++ {
		if cell.CompareColumns(cells[i-1], cells[i]) >= 0 {
			return false
		}
	}
	return true
}
