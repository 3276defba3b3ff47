package rowfilter

import (
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

type value struct {
	passAll
	test test
}

func (v *value) Judge(_ []byte, c *cell.Cell) Verdict { return includeIf(v.test.passes(c.Value), Skip) }

type singleColumnValue struct {
	passAll
	spec           filter.SingleColumnValue
	test           test
	found, matched bool
}

func (s *singleColumnValue) Reset()              { s.found, s.matched = false, false }
func (s *singleColumnValue) NeedsWholeRow() bool { return true }

func (s *singleColumnValue) Judge(_ []byte, c *cell.Cell) Verdict {
	undecided := !s.matched && (!s.found || s.spec.AnyVersion)
	if undecided && inColumn(c, s.spec.Family, s.spec.Qualifier) {
		s.found, s.matched = true, s.test.passes(c.Value)
	}
	return includeIf(s.matched || !s.found || s.spec.AnyVersion, NextRow)
}

func (s *singleColumnValue) EditRow(cells []cell.Cell) []cell.Cell {
	if !s.spec.ExcludeColumn {
		return cells
	}
	return slices.DeleteFunc(cells, func(c cell.Cell) bool { return inColumn(&c, s.spec.Family, s.spec.Qualifier) })
}

func (s *singleColumnValue) RejectsRow() bool {
	return !s.matched && (s.found || s.spec.DropIfMissing)
}

func (s *singleColumnValue) Essential(family string) bool {
	return !s.spec.DropIfMissing || family == s.spec.Family
}

type columnValue struct {
	passAll
	spec  filter.ColumnValue
	test  test
	found bool
}

func (v *columnValue) Reset()                       { v.found = false }
func (v *columnValue) Essential(family string) bool { return family == v.spec.Family }

func (v *columnValue) Judge(_ []byte, c *cell.Cell) Verdict {
	switch {
	case inColumn(c, v.spec.Family, v.spec.Qualifier):
		v.found = true
		return includeIf(v.test.passes(c.Value), Skip)
	case v.found:
		return NextRow
	}
	return NextColumn
}

type dependentColumn struct {
	passAll
	spec   filter.DependentColumn
	test   test
	stamps map[int64]bool
}

func (b builder) dependentColumn(f filter.DependentColumn) Machine {
	m := &dependentColumn{spec: f, stamps: map[int64]bool{}}
	if f.Comparator != nil {
		m.test = b.test(f.Op, f.Comparator)
	}
	return m
}

func (d *dependentColumn) Reset()              { clear(d.stamps) }
func (d *dependentColumn) NeedsWholeRow() bool { return true }

func (d *dependentColumn) Judge(_ []byte, c *cell.Cell) Verdict {
	if !inColumn(c, d.spec.Family, d.spec.Qualifier) {
		return Include
	}
	if d.spec.Comparator != nil && !d.test.passes(c.Value) {
		return Skip
	}
	d.stamps[c.Timestamp] = true
	return includeIf(!d.spec.DropReference, Skip)
}

func (d *dependentColumn) EditRow(cells []cell.Cell) []cell.Cell {
	return slices.DeleteFunc(cells, func(c cell.Cell) bool { return !d.stamps[c.Timestamp] })
}

type keyOnly struct {
	passAll
	lengthAsValue bool
	// lengths is carved into values that are never reused, so that callers may keep them.
	lengths []byte
}

func (k *keyOnly) Transform(c *cell.Cell) {
	const width, block = 4, 256
	if !k.lengthAsValue {
		c.Value = []byte{}
		return
	}
	if len(k.lengths) == 0 {
		k.lengths = make([]byte, block)
	}
	binary.BigEndian.PutUint32(k.lengths, uint32(len(c.Value)))
	c.Value, k.lengths = k.lengths[:width:width], k.lengths[width:]
}
