package cellscan

import (
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/meter"
)

// Most reads want the newest version of every column, and most cells are puts that
// nothing hides. A run of those skips the matcher, which would keep each one.

// atPlainCell reports whether the matcher would keep the current cell and leave its column.
func (r *familyReader) atPlainCell() bool {
	m, c := &r.matcher, &r.cell
	return r.plain && r.newColumn && c.Kind == cell.Put && c.TTL == 0 && len(m.markers.familyVersions) == 0 &&
		c.Timestamp > m.markers.family && c.Timestamp >= m.oldest && c.Timestamp >= m.time.From && c.Timestamp < m.time.End()
}

// keepPlainCells stops at the row's end, or before a cell that is not plain or that
// would reach a limit. It reports whether it kept any.
func (s *Scanner) keepPlainCells(r *familyReader) bool {
	if s.batch > 0 || !r.atPlainCell() {
		return false
	}
	before := len(s.cells)
	for room := s.room(); r.inRow && r.atPlainCell(); r.nextColumn() {
		stored := &r.cell
		size := stored.Size(len(s.row))
		if room -= size + cellOverhead; room <= 0 {
			break
		}
		s.size += size
		s.cells = slices.Grow(s.cells, 1)[:len(s.cells)+1]
		c := &s.cells[len(s.cells)-1]
		c.Family, c.Timestamp, c.Kind, c.TTL = stored.Family, stored.Timestamp, cell.Put, 0
		c.Qualifier, c.Value = s.page.Keep(stored.Qualifier), s.page.Keep(stored.Value)
		r.matcher.live = true
	}
	s.steps += len(s.cells) - before
	return len(s.cells) > before
}

// room is how much the row can grow before any limit needs a look.
func (s *Scanner) room() int {
	room := meter.Step - s.usage.unmetered(s.pageSize+s.size, len(s.cells))
	if s.cuttable && s.limits.Bytes > 0 {
		room = min(room, s.limits.Bytes-s.pageSize-s.size)
	}
	return int(min(int64(room), s.maxRowSize-int64(s.size)))
}
