// Package filter describes HBase's filters and comparators as plain values, and
// reads and writes the filter language. The store evaluates them.
package filter

// MaxDepth is how deeply lists, [Skip] and [WhileMatch] may be nested.
const MaxDepth = 100

// Filter narrows what a read returns. Only this package's types implement it,
// and they do so as values: filter.Prefix{...}, not a pointer.
type Filter interface{ isFilter() }

// Comparator compares stored bytes with an operand.
type Comparator interface{ isComparator() }

// Op is a comparison. In a filter, Less means "stored bytes < operand".
type Op uint8

// The comparisons.
const (
	Equal Op = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	NoOp // holds for nothing
)

// Holds reports whether the comparison is true of a three-way result, where a
// negative order means that the left side is less.
func (op Op) Holds(order int) bool {
	switch op {
	case Equal:
		return order == 0
	case NotEqual:
		return order != 0
	case Less:
		return order < 0
	case LessOrEqual:
		return order <= 0
	case Greater:
		return order > 0
	case GreaterOrEqual:
		return order >= 0
	}
	return false
}

// Row keeps the rows whose key passes a comparison.
type Row struct {
	Op         Op
	Comparator Comparator
}

// Family keeps the cells whose family passes a comparison.
type Family struct {
	Op         Op
	Comparator Comparator
}

// Qualifier keeps the cells whose qualifier passes a comparison.
type Qualifier struct {
	Op         Op
	Comparator Comparator
}

// Value keeps the cells whose value passes a comparison.
type Value struct {
	Op         Op
	Comparator Comparator
}

// SingleColumnValue keeps the rows in which one column passes a comparison.
// A column that the read does not select counts as missing.
type SingleColumnValue struct {
	Family        string
	Qualifier     []byte
	Op            Op
	Comparator    Comparator
	DropIfMissing bool // otherwise a row without the column passes
	AnyVersion    bool // otherwise only the newest version is tested
	ExcludeColumn bool // leave the tested column out of the result
}

// ColumnValue keeps only the cells of one column that pass a comparison.
type ColumnValue struct {
	Family     string
	Qualifier  []byte
	Op         Op
	Comparator Comparator
}

// DependentColumn keeps the cells whose timestamp is that of a reference cell.
// With a nil Comparator, every version of the reference column counts.
type DependentColumn struct {
	Family        string
	Qualifier     []byte
	DropReference bool
	Op            Op
	Comparator    Comparator
}

// Prefix keeps the rows whose key starts with Prefix.
type Prefix struct{ Prefix []byte }

// InclusiveStop ends a scan after the row Stop.
type InclusiveStop struct{ Stop []byte }

// Page keeps the first Size rows of each region.
type Page struct{ Size int64 }

// RandomRow keeps each row with the probability Chance.
type RandomRow struct{ Chance float32 }

// FuzzyRow keeps the rows whose key matches any of the patterns.
type FuzzyRow struct{ Patterns []FuzzyPattern }

// FuzzyPattern is a key in which the positions marked in Free match any byte.
type FuzzyPattern struct {
	Key  []byte
	Free []bool // as long as Key
}

// MultiRowRange keeps the rows in any of the ranges, which may overlap.
type MultiRowRange struct{ Ranges []RowRange }

// RowRange is a range of row keys, from Start up to Stop. An empty bound is open.
type RowRange struct {
	Start, Stop               []byte
	ExcludeStart, IncludeStop bool
}

// ColumnPrefix keeps the cells whose qualifier starts with Prefix.
type ColumnPrefix struct{ Prefix []byte }

// MultipleColumnPrefix keeps the cells whose qualifier starts with any of Prefixes.
type MultipleColumnPrefix struct{ Prefixes [][]byte }

// ColumnRange keeps the cells whose qualifier lies from Min up to Max. A nil
// bound is open.
type ColumnRange struct {
	Min, Max               []byte
	ExcludeMin, IncludeMax bool
}

// ColumnPagination keeps the newest version of Limit columns of each row, after
// Offset columns or, if From is not nil, from that qualifier on.
type ColumnPagination struct {
	Limit, Offset int
	From          []byte
}

// ColumnCountGet keeps the first Limit cells of a row. It is meant for gets.
type ColumnCountGet struct{ Limit int }

// Timestamps keeps the cells that have one of the timestamps.
type Timestamps struct {
	Timestamps []int64
	CanSeek    bool // seek to the next timestamp, which can pass over delete markers
}

// FirstKeyOnly keeps the first cell of each row.
type FirstKeyOnly struct{}

// KeyOnly empties each value, or replaces it with its 4-byte length.
type KeyOnly struct{ LengthAsValue bool }

// Skip drops a whole row if Filter rejects any of its cells.
type Skip struct{ Filter Filter }

// WhileMatch ends the scan of a region at the first thing that Filter rejects.
type WhileMatch struct{ Filter Filter }

// And is a FilterList whose members must all pass.
type And []Filter

// Or is a FilterList of which one member must pass.
type Or []Filter

func (Row) isFilter()                  {}
func (Family) isFilter()               {}
func (Qualifier) isFilter()            {}
func (Value) isFilter()                {}
func (SingleColumnValue) isFilter()    {}
func (ColumnValue) isFilter()          {}
func (DependentColumn) isFilter()      {}
func (Prefix) isFilter()               {}
func (InclusiveStop) isFilter()        {}
func (Page) isFilter()                 {}
func (RandomRow) isFilter()            {}
func (FuzzyRow) isFilter()             {}
func (MultiRowRange) isFilter()        {}
func (ColumnPrefix) isFilter()         {}
func (MultipleColumnPrefix) isFilter() {}
func (ColumnRange) isFilter()          {}
func (ColumnPagination) isFilter()     {}
func (ColumnCountGet) isFilter()       {}
func (Timestamps) isFilter()           {}
func (FirstKeyOnly) isFilter()         {}
func (KeyOnly) isFilter()              {}
func (Skip) isFilter()                 {}
func (WhileMatch) isFilter()           {}
func (And) isFilter()                  {}
func (Or) isFilter()                   {}
