package cellscan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/internal/cellkey"
	"github.com/widerow/widerow/internal/rowfilter"
	"github.com/widerow/widerow/store"
)

// Table is what a read needs to know of a table.
type Table struct {
	Name       string
	Families   []Family // in name order
	MaxRowSize int64
}

// Family returns the named family, or [store.ErrNoFamily].
func (t *Table) Family(name string) (*Family, error) {
	for i := range t.Families {
		if t.Families[i].Name == name {
			return &t.Families[i], nil
		}
	}
	return nil, fmt.Errorf("table %q, family %q: %w", t.Name, name, store.ErrNoFamily)
}

// Open begins a scan of the part of the scan's range that lies in the region,
// as the database is now. Cells expire by the clock reading now.
func Open(db pebble.Reader, t *Table, region store.Region, scan store.Scan, now int64) (*Scanner, error) {
	s := &Scanner{batch: scan.Batch, reversed: scan.Reversed}
	if err := s.prepare(t, &scan.Select, scan.Raw, now); err != nil {
		return nil, err
	}
	if s.wholeRow && scan.Batch > 0 {
		return nil, store.Invalidf("this filter needs whole rows, so the scan cannot have a batch size")
	}
	s.cuttable = scan.AllowPartial && !s.wholeRow
	var first *pebble.Iterator
	for i := range s.readers {
		r := &s.readers[i]
		for j, qualifier := range r.matcher.columns {
			r.matcher.columns[j] = bytes.Clone(qualifier)
		}
		lower, upper := bounds(r.space, region, &scan)
		if bytes.Compare(lower, upper) >= 0 {
			s.finished = true
			break
		}
		options := &pebble.IterOptions{LowerBound: lower, UpperBound: upper}
		var err error
		// Clones share one view, so a row is never read half written.
		if first == nil {
			r.it, err = db.NewIter(options)
			first = r.it
		} else {
			r.it, err = first.Clone(pebble.CloneOptions{IterOptions: options})
		}
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if r.reversed, r.onDemand = scan.Reversed, r.deferred; !r.onDemand {
			r.first()
		}
	}
	return s, nil
}

func bounds(space cellkey.Space, region store.Region, scan *store.Scan) (lower, upper []byte) {
	low, high, excludeLow, includeHigh := scan.Start, scan.Stop, scan.ExcludeStart, scan.IncludeStop
	if scan.Reversed {
		low, high, excludeLow, includeHigh = scan.Stop, scan.Start, !scan.IncludeStop, !scan.ExcludeStart
	}
	lower, upper = space.Bounds(low, high)
	if excludeLow && len(low) > 0 {
		lower = cellkey.Past(lower)
	}
	if includeHigh && len(high) > 0 {
		upper = cellkey.Past(upper)
	}
	regionLower, regionUpper := space.Bounds(region.Start, region.End)
	if bytes.Compare(regionLower, lower) > 0 {
		lower = regionLower
	}
	if bytes.Compare(regionUpper, upper) < 0 {
		upper = regionUpper
	}
	return lower, upper
}

// prepare sets up a reader for each selected family.
func (s *Scanner) prepare(t *Table, q *store.Select, raw bool, now int64) error {
	for _, name := range q.Families {
		if _, err := t.Family(name); err != nil {
			return err
		}
	}
	for _, c := range q.Columns {
		if _, err := t.Family(c.Family); err != nil {
			return err
		}
	}
	if q.Filter != nil {
		var err error
		if s.filter, err = rowfilter.New(q.Filter, s.reversed); err != nil {
			return store.Invalidf("%w", err)
		}
		s.wholeRow = s.filter.NeedsWholeRow()
	}
	s.maxRowSize = t.MaxRowSize
	s.readers = slices.Grow(s.readers[:0], len(t.Families))
	for i := range t.Families {
		if f := &t.Families[i]; selects(q, f.Name) {
			s.readers = s.readers[:len(s.readers)+1]
			r := &s.readers[len(s.readers)-1]
			r.reset(f, q, s.filter, raw, now)
			r.deferred = s.wholeRow && !s.reversed && !s.filter.Essential(f.Name)
		}
	}
	return nil
}

func selects(q *store.Select, family string) bool {
	return len(q.Families)+len(q.Columns) == 0 || slices.Contains(q.Families, family) ||
		slices.ContainsFunc(q.Columns, func(c store.Column) bool { return c.Family == family })
}
