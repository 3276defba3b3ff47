package rowfilter

import (
	"errors"
	"fmt"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

// New starts a machine for one get, or one scan of one region. The machine
// refers to the filter's bytes, which must not change while it runs.
func New(f filter.Filter, reversed bool) (*Run, error) {
	b := builder{run: &Run{}, reversed: reversed, limits: currentLimits()}
	b.run.Machine = b.machine(f, 1)
	if b.run.Err != nil {
		return nil, b.run.Err
	}
	return b.run, nil
}

func (r *Run) fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// builder turns filters into machines, and leaves its first error in run.
type builder struct {
	run      *Run
	reversed bool
	limits   Limits
}

func (b builder) machine(f filter.Filter, depth int) Machine {
	if depth > b.limits.Depth {
		b.run.fail(fmt.Errorf("filters are nested more than %d deep; put the members of one operator in one list", b.limits.Depth))
		return passAll{}
	}
	switch f := f.(type) {
	case filter.And:
		return newAnd(b.list(f, depth))
	case filter.Or:
		return newOr(b.list(f, depth))
	case filter.Skip:
		return &skip{wrapper: b.wrapper(f.Filter, depth)}
	case filter.WhileMatch:
		b.run.HasWhile = true
		return &whileMatch{wrapper: b.wrapper(f.Filter, depth)}
	}
	return b.leaf(f)
}

func (b builder) list(filters []filter.Filter, depth int) list {
	l := list{members: make([]Machine, len(filters)), reversed: b.reversed}
	for i, f := range filters {
		l.members[i] = b.machine(f, depth+1)
	}
	return l
}

func (b builder) leaf(f filter.Filter) Machine {
	switch f := f.(type) {
	case filter.Row:
		return &rowKey{test: b.test(f.Op, f.Comparator)}
	case filter.Prefix:
		return newPrefix(f.Prefix, b.reversed)
	case filter.InclusiveStop:
		return &inclusiveStop{stop: f.Stop, reversed: b.reversed}
	case filter.Page:
		b.notNegative("PageFilter's size", f.Size)
		return &page{size: f.Size}
	case filter.RandomRow:
		return &randomRow{chance: f.Chance}
	case filter.FuzzyRow:
		return b.fuzzyRow(f)
	case filter.MultiRowRange:
		return b.multiRowRange(f)

	case filter.Family:
		return &family{test: b.test(f.Op, f.Comparator)}
	case filter.Qualifier:
		return &qualifier{test: b.test(f.Op, f.Comparator)}
	case filter.ColumnPrefix:
		return &columnPrefix{prefix: f.Prefix}
	case filter.MultipleColumnPrefix:
		return b.columnPrefixes(f)
	case filter.ColumnRange:
		return &columnRange{bounds: f}
	case filter.ColumnPagination:
		return b.pagination(f)
	case filter.ColumnCountGet:
		b.notNegative("ColumnCountGetFilter's limit", int64(f.Limit))
		return &columnCount{limit: f.Limit}
	case filter.Timestamps:
		return b.timestamps(f)
	case filter.FirstKeyOnly:
		return &firstKeyOnly{}

	case filter.Value:
		return &value{test: b.test(f.Op, f.Comparator)}
	case filter.SingleColumnValue:
		return &singleColumnValue{spec: f, test: b.test(f.Op, f.Comparator)}
	case filter.ColumnValue:
		return &columnValue{spec: f, test: b.test(f.Op, f.Comparator)}
	case filter.DependentColumn:
		return b.dependentColumn(f)
	case filter.KeyOnly:
		return &keyOnly{lengthAsValue: f.LengthAsValue}
	case nil:
		b.run.fail(errors.New("a filter list, SKIP or WHILE holds a nil filter"))
	default:
		b.run.fail(fmt.Errorf("%T is not a filter; pass a value of package filter, not a pointer", f))
	}
	return passAll{}
}

func (b builder) notNegative(what string, n int64) {
	if n < 0 {
		b.run.fail(fmt.Errorf("%s cannot be negative, but is %d", what, n))
	}
}

// passAll is the machine that objects to nothing. The others embed it.
type passAll struct{}

func (passAll) Reset()                                {}
func (passAll) RejectsKey([]byte) bool                { return false }
func (passAll) Done() bool                            { return false }
func (passAll) Judge([]byte, *cell.Cell) Verdict      { return Include }
func (passAll) Hint([]byte, *cell.Cell) (Hint, bool)  { return Hint{}, false }
func (passAll) Transform(*cell.Cell)                  {}
func (passAll) NeedsWholeRow() bool                   { return false }
func (passAll) EditRow(cells []cell.Cell) []cell.Cell { return cells }
func (passAll) RejectsRow() bool                      { return false }
func (passAll) Essential(string) bool                 { return true }

// seeker is embedded by the machines that an AND list asks for a hint even after
// an earlier member has rejected the cell.
type seeker struct{ passAll }

func (seeker) seeks() {}

// includeIf returns Include if the condition holds, and otherwise the verdict.
func includeIf(holds bool, otherwise Verdict) Verdict {
	if holds {
		return Include
	}
	return otherwise
}
