package embedded

import (
	"context"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/embedded/internal/rowcache"
	"github.com/widerow/widerow/store"
)

// rowCacheShare is the part of the cache that holds whole rows: one in so many bytes.
const rowCacheShare = 4

// getRow is readRow, through the row cache where the get allows it.
func (s *Store) getRow(ctx context.Context, t *table, get *store.Get, buffer *rowBuffer) (cell.Row, error) {
	var miss rowcache.Miss
	if era, steady := s.era(t); steady && t.isPlainRead(&get.Select) {
		row, m, found := s.rows.Get(t.Name, get.Row, era, buffer.cached[:0])
		if found {
			buffer.cached = row.Cells
			return row, nil
		}
		miss = m
	}
	row, err := s.readRow(ctx, t, get, buffer)
	if err == nil && buffer.Lasting() {
		miss.Keep(row)
	}
	return row, err
}

// era also reports that no bulk load is going in, which would bypass the cache.
func (s *Store) era(t *table) (_ rowcache.Era, steady bool) {
	loads, loading := s.db.Loads()
	return rowcache.Era{Table: t.serial, Loads: loads}, !loading
}

// isPlainRead reports whether a get asks for just the newest version of every column.
// Index tables stay out of the cache, since their rows are written without their locks.
func (t *table) isPlainRead(q *store.Select) bool {
	if t.isIndex || q.Filter != nil || len(q.Columns)+len(q.FamilyTime) > 0 || q.FamilyOffset != 0 || q.FamilyLimit != 0 ||
		q.Versions > 1 || q.Time.From != 0 || q.Time.End() != cell.Latest || t.MaxRowSize < rowcache.MaxRowSize {
		return false
	}
	for i := range t.Families {
		if len(q.Families) > 0 && !slices.Contains(q.Families, t.Families[i].Name) {
			return false
		}
	}
	return len(q.Families) == 0 || len(q.Families) == len(t.Families)
}

// announce tells the row cache and the table's gaps of a write, before anyone can see it.
func (w *writer) announce(staged rowWrite) {
	t := staged.table
	if slices.ContainsFunc(staged.cells, func(c stagedCell) bool { return c.Kind == cell.Put }) {
		t.gaps.cutAt(staged.row)
	}
	if t.isIndex {
		return
	}
	era, _ := w.store.era(t)
	write := w.store.rows.BeginWrite(t.Name, staged.row, era)
	if write.WasCached() && len(w.cached) == 0 {
		cells := make([]cell.Cell, 0, len(staged.cells))
		for i := range staged.cells {
			if !staged.cells[i].erase { // a newer version comes with it
				cells = append(cells, staged.cells[i].Cell)
			}
		}
		write.Apply(cells)
	}
	w.cached = append(w.cached, write)
}

// endCachedWrites follows a commit. Several changes may share a row, so only a lone
// one leaves its row in the cache.
func (w *writer) endCachedWrites() {
	for i := range w.cached {
		if len(w.cached) == 1 && w.err == nil {
			w.cached[i].EndApplied()
		} else {
			w.cached[i].End()
		}
	}
	clear(w.cached)
	w.cached = w.cached[:0]
}
