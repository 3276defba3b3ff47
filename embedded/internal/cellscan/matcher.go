package cellscan

import (
	"bytes"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/rowfilter"
	"github.com/widerow/widerow/store"
)

// move is where a family's reader goes after a cell.
type move uint8

const (
	toNextCell move = iota
	toNextColumn
	toNextRow
	toHint
)

// matcher decides on the cells of one family, in HBase's order of steps: expiry,
// delete markers, time range, column selection, version count, filter, and a
// second version count.
type matcher struct {
	filter      *rowfilter.Run // nil without one
	raw         bool
	time        store.TimeRange
	columns     [][]byte // sorted; empty for the whole family
	keepDeleted bool
	now         int64
	oldest      int64 // the first timestamp that the family's TTL has not expired
	minVersions int
	// maxCounted versions are shown to the filter, and maxReturned of them kept.
	maxCounted, maxReturned int

	markers           markers
	wanted            int // index in columns
	counted, returned int // versions of the current column
	// buried says that the row has a marker or an expired cell, and live that it has
	// a cell which is neither deleted, expired nor out of the time range.
	buried, live bool
}

func (m *matcher) startRow() {
	m.markers.startRow()
	m.wanted = 0
}

func (m *matcher) startColumn() {
	m.markers.startColumn()
	m.counted, m.returned = 0, 0
}

func (m *matcher) match(row []byte, c *cursor) (include bool, next move) {
	if c.newColumn {
		m.startColumn()
	}
	stored := &c.cell
	switch {
	case len(m.columns) > 0 && m.wanted == len(m.columns):
		return false, toNextRow
	case stored.Kind != cell.Put && !m.raw:
		m.buried = true
		return false, m.noteMarker(stored)
	case m.minVersions == 0 && stored.Timestamp < m.oldest:
		m.buried = true
		return false, m.leaveColumn(stored)
	case c.header.Expired(stored.Timestamp, m.now):
		m.buried = true
		return false, toNextCell
	case m.markers.hideFrom(stored.Timestamp), stored.Timestamp < m.time.From:
		return false, m.leaveColumn(stored)
	case m.markers.hideExactly(stored.Timestamp), stored.Timestamp >= m.time.End():
		return false, toNextCell
	}
	if m.live = true; len(m.columns) > 0 {
		include, next = m.countNamed(stored)
	} else {
		include, next = m.countAny(stored)
	}
	if !include || m.filter == nil {
		return include, next
	}
	return m.askFilter(row, stored, next)
}

func (m *matcher) noteMarker(marker *cell.Cell) move {
	if m.keepDeleted && marker.Timestamp >= m.time.End() {
		return toNextCell
	}
	m.markers.add(marker)
	switch marker.Kind {
	case cell.DeleteFamily:
		return toNextColumn // older family markers add nothing
	case cell.DeleteColumn:
		return m.leaveColumn(marker)
	}
	return toNextCell
}

// countAny counts a version in a read of the whole family.
func (m *matcher) countAny(c *cell.Cell) (include bool, next move) {
	if c.Kind == cell.Put {
		m.counted++
	}
	switch {
	case m.counted > m.maxCounted, m.counted > m.minVersions && c.Timestamp < m.oldest:
		return false, toNextColumn
	case m.counted == m.maxCounted && !m.raw:
		return true, toNextColumn
	}
	return true, toNextCell
}

// countNamed counts a version in a read of named columns. As in HBase, the first
// expired version past MIN_VERSIONS is still returned here, unlike in countAny.
func (m *matcher) countNamed(c *cell.Cell) (include bool, next move) {
	order := 1
	for ; m.wanted < len(m.columns); m.wanted++ {
		if order = bytes.Compare(c.Qualifier, m.columns[m.wanted]); order <= 0 {
			break
		}
	}
	switch {
	case order > 0:
		return false, toNextRow
	case order < 0:
		return false, toNextColumn
	}
	m.counted++
	if m.counted >= m.maxCounted || m.counted >= m.minVersions && c.Timestamp < m.oldest {
		return true, m.leaveColumn(c)
	}
	return true, toNextCell
}

func (m *matcher) leaveColumn(c *cell.Cell) move {
	for m.wanted < len(m.columns) && bytes.Compare(m.columns[m.wanted], c.Qualifier) <= 0 {
		m.wanted++
	}
	if len(m.columns) > 0 && m.wanted == len(m.columns) {
		return toNextRow
	}
	return toNextColumn
}

// askFilter merges the filter's verdict with the move that the count asked for.
func (m *matcher) askFilter(row []byte, c *cell.Cell, next move) (include bool, _ move) {
	switch m.filter.Judge(row, c) {
	case rowfilter.Skip:
		return false, next
	case rowfilter.NextColumn:
		return false, m.skipVersions(c, next)
	case rowfilter.NextRow:
		return false, toNextRow
	case rowfilter.Seek:
		return false, toHint
	case rowfilter.IncludeNextColumn:
		next = m.skipVersions(c, next)
	case rowfilter.IncludeNextRow:
		next = toNextRow
	}
	if m.returned++; m.returned > m.maxReturned {
		return false, m.skipVersions(c, next)
	}
	return true, next
}

// skipVersions leaves a column at the filter's word. HBase cannot skip the empty
// qualifier's versions, among which it keeps family markers, so in a read of a
// whole family its filters go on seeing them.
func (m *matcher) skipVersions(c *cell.Cell, next move) move {
	if len(c.Qualifier) == 0 && len(m.columns) == 0 {
		return next
	}
	return max(next, m.leaveColumn(c))
}
