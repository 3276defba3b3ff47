package cellscan

import (
	"cmp"
	"slices"

	"github.com/widerow/widerow/cell"
)

const noMarker = -1

// markers remembers the delete markers met so far in a row, newest first.
type markers struct {
	family         int64
	familyVersions []int64
	column         int64
	version        int64
}

func (m *markers) startRow() {
	m.family, m.familyVersions = noMarker, m.familyVersions[:0]
	m.startColumn()
}

func (m *markers) startColumn() { m.column, m.version = noMarker, noMarker }

func (m *markers) add(c *cell.Cell) {
	switch c.Kind {
	case cell.DeleteFamily:
		m.family = max(m.family, c.Timestamp)
	case cell.DeleteFamilyVersion:
		m.familyVersions = append(m.familyVersions, c.Timestamp)
	case cell.DeleteColumn:
		m.column = max(m.column, c.Timestamp)
	case cell.DeleteVersion:
		m.version = c.Timestamp
	}
}

// hideFrom reports whether this version and all older ones are hidden.
func (m *markers) hideFrom(timestamp int64) bool {
	return timestamp <= m.family || timestamp <= m.column
}

// hideExactly reports whether this one version is hidden.
func (m *markers) hideExactly(timestamp int64) bool {
	if timestamp == m.version || len(m.familyVersions) == 0 {
		return timestamp == m.version
	}
	_, found := slices.BinarySearchFunc(m.familyVersions, timestamp, func(a, b int64) int { return cmp.Compare(b, a) })
	return found
}
