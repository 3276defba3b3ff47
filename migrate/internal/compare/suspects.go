package compare

import (
	"context"
	"maps"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/store"
)

// Past either limit, everything is compared again.
const (
	maxSuspects    = 100_000
	maxFrozenBytes = 64 << 20
	getRows        = 200
)

// Suspects is the rows that differed in a pass made while both sides were
// changing. The zero value has none.
type Suspects struct {
	count  int
	keys   map[*mapping.Target]map[string]bool
	frozen map[*mapping.Target][]cell.Row
}

// Empty reports whether no row is suspect.
func (s *Suspects) Empty() bool { return s.count == 0 }

// Add notes a row.
func (s *Suspects) Add(d RowDifference) {
	t, key := d.Target, d.Key
	if s.count > maxSuspects || s.has(t, key) {
		return
	}
	if s.keys == nil {
		s.keys = map[*mapping.Target]map[string]bool{}
	}
	if s.keys[t] == nil {
		s.keys[t] = map[string]bool{}
	}
	s.keys[t][string(key)], s.count = true, s.count+1
}

func (s *Suspects) has(t *mapping.Target, key []byte) bool { return s.keys[t][string(key)] }

// Freeze reads the rows as they are now, after which the target may change again.
// It reports false if they are too many to hold.
func (s *Suspects) Freeze(ctx context.Context, st store.Store) (bool, error) {
	s.frozen = map[*mapping.Target][]cell.Row{}
	room := maxFrozenBytes
	for t := range s.keys {
		if s.count <= maxSuspects && room >= 0 {
			if err := s.freeze(ctx, st, t, &room); err != nil {
				return false, err
			}
		}
	}
	return s.count <= maxSuspects && room >= 0, nil
}

func (s *Suspects) freeze(ctx context.Context, st store.Store, t *mapping.Target, room *int) error {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(s.keys[t])), getRows) {
		gets := make([]store.Get, len(keys))
		for i, key := range keys {
			gets[i].Row = []byte(key)
		}
		rows, err := st.GetMany(ctx, t.Table, gets)
		if err != nil || *room < 0 {
			return err
		}
		for _, row := range slices.DeleteFunc(rows, cell.Row.Empty) {
			s.frozen[t] = append(s.frozen[t], row)
			for i := range row.Cells {
				*room -= row.Cells[i].Size(len(row.Key))
			}
		}
	}
	return nil
}
