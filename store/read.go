package store

import (
	"math"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

// AllVersions is the [Select.Versions] that asks for every version that a family keeps.
const AllVersions = math.MaxInt32

// Column names one column.
type Column struct {
	Family    string
	Qualifier []byte
}

// TimeRange holds the timestamps from From up to, but not including, To. A zero
// To is no upper bound, so the zero value holds them all.
type TimeRange struct{ From, To int64 }

// At returns the range that holds one timestamp.
func At(timestamp int64) TimeRange { return TimeRange{timestamp, timestamp + 1} }

// Before returns the range of all timestamps below to, which is empty for zero.
func Before(to int64) TimeRange { return Between(0, to) }

// Between returns the range from from up to to, where a zero to is a real bound.
func Between(from, to int64) TimeRange {
	switch {
	case to != 0:
		return TimeRange{from, to}
	case from == 0:
		return TimeRange{1, 1}
	}
	return TimeRange{from, -1} // it runs backwards, and must not read as open
}

// End returns the exclusive upper bound.
func (r TimeRange) End() int64 {
	if r.To == 0 {
		return cell.Latest
	}
	return r.To
}

// Contains reports whether the range holds the timestamp.
func (r TimeRange) Contains(timestamp int64) bool {
	return r.From <= timestamp && timestamp < r.End()
}

// Select says which cells of a row to read. The zero value is the newest version
// of every column.
type Select struct {
	Families []string // whole families
	Columns  []Column // single columns of other families
	Versions int      // per column; zero means one
	Time     TimeRange
	// FamilyTime replaces Time for the families that it names.
	FamilyTime map[string]TimeRange
	Filter     filter.Filter
	// FamilyOffset and FamilyLimit page through each family's cells in a row.
	// A zero limit is none.
	FamilyOffset, FamilyLimit int
}

// Get reads one row.
type Get struct {
	Row []byte
	Select
}

// Scan reads the rows from Start up to Stop. An empty bound is open. When
// Reversed, Start is the high key; cells within a row keep their order.
type Scan struct {
	Start, Stop               []byte
	ExcludeStart, IncludeStop bool
	Reversed                  bool
	Select
	// Limit ends the scan after this many rows. Zero is no limit.
	Limit int
	// Batch cuts rows into pieces of this many cells. Zero keeps them whole.
	Batch int
	// AllowPartial lets the store cut a large row wherever that bounds memory.
	AllowPartial bool
	// Raw also returns delete markers and the cells that they hide.
	Raw bool
	// Caching is how many rows to fetch at a time. Zero goes by size.
	Caching int
}

// Prefix returns a forward scan of the rows whose key starts with prefix.
func Prefix(prefix []byte) Scan {
	return Scan{Start: prefix, Stop: cell.PrefixEnd(prefix)}
}
