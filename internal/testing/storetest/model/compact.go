package model

import (
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// MajorCompact removes expired, deleted and surplus cells, and spent markers.
func (m *Model) MajorCompact() {
	var kept []entry
	for _, row := range m.keys(store.Scan{}) {
		for _, f := range m.table.Families {
			for _, c := range compacted(m.stored(row, f.Name), f) {
				kept = append(kept, entry{row, c})
			}
		}
	}
	m.entries = kept
}

func compacted(stored []cell.Cell, f store.Family) (kept []cell.Cell) {
	stored = slices.DeleteFunc(stored, func(c cell.Cell) bool {
		return outlivedOwnTTL(c) || f.MinVersions() == 0 && outlivedFamily(c, f)
	})
	// A spent marker goes, and takes with it the cells that it hides.
	var spent []cell.Cell
	stored = slices.DeleteFunc(stored, func(c cell.Cell) bool {
		keepsDeleted := f.KeepDeleted() == store.KeepDeletedAlways || f.KeepDeleted() == store.KeepDeletedUntilTTL && !outlivedFamily(c, f)
		if c.Kind == cell.Put || keepsDeleted {
			return false
		}
		spent = append(spent, c)
		return true
	})
	for _, column := range byColumn(stored) {
		puts := 0
		for _, c := range column {
			switch {
			case c.Kind == cell.DeleteFamily || c.Kind == cell.DeleteFamilyVersion:
			case puts >= f.Versions():
				continue
			case c.Kind == cell.Put:
				if hidden(c, spent) || puts >= f.MinVersions() && outlivedFamily(c, f) {
					continue
				}
				puts++
			}
			kept = append(kept, c)
		}
	}
	return kept
}
