package model

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// Get implements [store.Data].
func (m *Model) Get(_ context.Context, _ string, get store.Get) (cell.Row, error) { return m.get(get) }

// GetMany implements [store.Data].
func (m *Model) GetMany(_ context.Context, _ string, gets []store.Get) ([]cell.Row, error) {
	return each(gets, m.get)
}

func (m *Model) get(get store.Get) (cell.Row, error) {
	scan := store.Scan{Select: get.Select}
	if err := m.check(scan); err != nil {
		return cell.Row{}, err
	}
	return cell.Row{Key: get.Row, Cells: m.read(string(get.Row), scan)}, nil
}

// Scan implements [store.Data].
func (m *Model) Scan(_ context.Context, _ string, scan store.Scan) iter.Seq2[cell.Row, error] {
	return func(yield func(cell.Row, error) bool) {
		if err := m.check(scan); err != nil {
			yield(cell.Row{}, err)
			return
		}
		rows := 0
		for _, key := range m.keys(scan) {
			cells := m.read(key, scan)
			if len(cells) == 0 {
				continue
			}
			size := len(cells)
			if scan.Batch > 0 {
				size = scan.Batch
			}
			for piece := range slices.Chunk(cells, size) {
				if !yield(cell.Row{Key: []byte(key), Cells: piece}, nil) {
					return
				}
			}
			if rows++; rows == scan.Limit {
				return
			}
		}
	}
}

func (m *Model) check(scan store.Scan) error {
	if scan.Raw && len(scan.Columns) > 0 {
		return store.ErrInvalid
	}
	families := slices.Clone(scan.Families)
	for _, c := range scan.Columns {
		families = append(families, c.Family)
	}
	for _, name := range families {
		if err := m.checkFamily(name); err != nil {
			return err
		}
	}
	if _, wholeRow := scan.Filter.(filter.SingleColumnValue); wholeRow && scan.Batch > 0 {
		return store.ErrInvalid
	}
	return nil
}

// keys lists the rows within a scan's bounds, in its order.
func (m *Model) keys(scan store.Scan) (keys []string) {
	for i, e := range m.entries {
		if i == 0 || e.row != m.entries[i-1].row {
			keys = append(keys, e.row)
		}
	}
	if scan.Reversed {
		slices.Reverse(keys)
	}
	return slices.DeleteFunc(keys, func(key string) bool {
		start, stop := ahead(key, scan.Start, scan.Reversed), ahead(key, scan.Stop, scan.Reversed)
		return len(scan.Start) > 0 && (start < 0 || start == 0 && scan.ExcludeStart) ||
			len(scan.Stop) > 0 && (stop > 0 || stop == 0 && !scan.IncludeStop)
	})
}

// ahead is positive if a scan meets the key after the bound.
func ahead(key string, bound []byte, reversed bool) int {
	if reversed {
		return bytes.Compare(bound, []byte(key))
	}
	return bytes.Compare([]byte(key), bound)
}

// read returns what a scan sees of one row.
func (m *Model) read(row string, scan store.Scan) (cells []cell.Cell) {
	var tested []cell.Cell // the cells that reached the filter
	for _, f := range m.table.Families {
		var kept []cell.Cell
		for _, versions := range m.candidates(row, f, scan) {
			limit := 0
			for _, c := range versions {
				if tested = append(tested, c); !passes(scan.Filter, row, c, scan.Reversed) {
					continue
				}
				if limit++; scan.Filter != nil && limit > max(1, scan.Versions) {
					break
				}
				kept = append(kept, c)
			}
		}
		if kept = kept[min(len(kept), scan.FamilyOffset):]; scan.FamilyLimit > 0 {
			kept = kept[:min(len(kept), scan.FamilyLimit)]
		}
		cells = append(cells, kept...)
	}
	if vetoes(scan.Filter, tested) {
		return nil
	}
	return cells
}

// candidates returns, column by column, the versions that a read shows to its filter.
func (m *Model) candidates(row string, f store.Family, scan store.Scan) (columns [][]cell.Cell) {
	whole := len(scan.Families)+len(scan.Columns) == 0 || slices.Contains(scan.Families, f.Name)
	period, ok := scan.FamilyTime[f.Name]
	if !ok {
		period = scan.Time
	}
	limit := store.AllVersions
	if !scan.Raw {
		limit = f.Versions()
	}
	if scan.Filter == nil {
		limit = min(limit, max(1, scan.Versions))
	}
	if !whole && !slices.ContainsFunc(scan.Columns, func(c store.Column) bool { return c.Family == f.Name }) {
		return nil
	}
	stored := slices.DeleteFunc(m.stored(row, f.Name), outlivedOwnTTL)
	markers := slices.DeleteFunc(slices.Clone(stored), func(c cell.Cell) bool {
		return c.Kind == cell.Put || f.KeepDeleted() != store.KeepDeletedNever && c.Timestamp >= period.End()
	})
	for _, versions := range byColumn(stored) {
		named := slices.ContainsFunc(scan.Columns, func(c store.Column) bool {
			return sameColumn(versions[0], cell.Cell{Family: c.Family, Qualifier: c.Qualifier})
		})
		if !whole && !named {
			continue
		}
		versions = slices.DeleteFunc(versions, func(c cell.Cell) bool {
			return !period.Contains(c.Timestamp) || !scan.Raw && (c.Kind != cell.Put || hidden(c, markers))
		})
		if versions = firstPuts(versions, limit); !scan.Raw {
			versions = unexpired(versions, f, !whole)
		}
		columns = append(columns, versions)
	}
	return columns
}

func byColumn(cells []cell.Cell) (columns [][]cell.Cell) {
	for i, c := range cells {
		if i == 0 || !sameColumn(c, cells[i-1]) {
			columns = append(columns, nil)
		}
		columns[len(columns)-1] = append(columns[len(columns)-1], c)
	}
	return columns
}

// firstPuts cuts a column before its n+1st put.
func firstPuts(versions []cell.Cell, n int) []cell.Cell {
	for i, c := range versions {
		if c.Kind == cell.Put {
			if n--; n < 0 {
				return versions[:i]
			}
		}
	}
	return versions
}

// unexpired applies TTL and MIN_VERSIONS. With MIN_VERSIONS, a read that names the
// column ends it after the first expired version too many, not before.
func unexpired(versions []cell.Cell, f store.Family, named bool) []cell.Cell {
	live := len(slices.DeleteFunc(slices.Clone(versions), func(c cell.Cell) bool { return outlivedFamily(c, f) }))
	if named && f.MinVersions() > 0 {
		live++
	}
	return versions[:min(len(versions), max(live, f.MinVersions()))]
}

func outlivedOwnTTL(c cell.Cell) bool { return c.TTL != 0 && c.Timestamp+c.TTL.Milliseconds() < now() }

func outlivedFamily(c cell.Cell, f store.Family) bool {
	return f.TTL() != 0 && c.Timestamp+f.TTL().Milliseconds() < now()
}

func hidden(c cell.Cell, markers []cell.Cell) bool {
	return slices.ContainsFunc(markers, func(marker cell.Cell) bool {
		wholeFamily := marker.Kind == cell.DeleteFamily || marker.Kind == cell.DeleteFamilyVersion
		andEarlier := marker.Kind == cell.DeleteFamily || marker.Kind == cell.DeleteColumn
		return (wholeFamily || sameColumn(marker, c)) && (c.Timestamp == marker.Timestamp || andEarlier && c.Timestamp < marker.Timestamp)
	})
}
