// Package rowfilter evaluates filters as the state machines that HBase runs.
//
// A machine serves one get, or one scan of one region. For each row the scanner
// calls RejectsKey, then Judge on each cell, then EditRow and RejectsRow if
// NeedsWholeRow, then Reset. It asks Done before each cell and each row.
package rowfilter

import "github.com/widerow/widerow/cell"

// Verdict is a filter's answer about one cell.
type Verdict uint8

// The verdicts, which are HBase's return codes.
const (
	Include           Verdict = iota
	IncludeNextColumn         // include, then leave this column
	IncludeNextRow            // include, then leave this family of the row
	Skip
	NextColumn
	NextRow // leave this family of the row
	Seek    // go to the position that Hint gives
)

// Hint is the position to which a filter wants to move. With an empty Family it
// is the start of Row; in a reversed scan, of the last row at or below Row.
type Hint struct {
	Row       []byte
	Family    string
	Qualifier []byte
	Timestamp int64
}

// Machine is a running filter. Its methods do not retain their arguments.
type Machine interface {
	// Reset forgets the row just read.
	Reset()
	// RejectsKey reports whether the row can be dropped on its key alone.
	RejectsKey(row []byte) bool
	// Done reports whether nothing more can pass in this region.
	Done() bool
	// Judge decides on one cell.
	Judge(row []byte, c *cell.Cell) Verdict
	// Hint follows a verdict of Seek. Without a hint, or with one that is not ahead
	// (in a reversed scan, not in a lower row), the scanner takes the next cell.
	// The hint may share memory with the arguments.
	Hint(row []byte, c *cell.Cell) (Hint, bool)
	// Transform replaces the value of the cell last included, never writing
	// to the old value's bytes.
	Transform(c *cell.Cell)
	// NeedsWholeRow reports whether EditRow and RejectsRow apply.
	NeedsWholeRow() bool
	// EditRow removes cells from the row, in place.
	EditRow(cells []cell.Cell) []cell.Cell
	// RejectsRow is the veto after a row's last cell.
	RejectsRow() bool
	// Essential reports whether the family is needed to decide on a row.
	Essential(family string) bool
}

// Run is a machine, with the first error that any of its comparators met.
type Run struct {
	// HasWhile says that any one row, even a deleted one, may end the scan.
	HasWhile bool
	Machine
	// Err ends the read: the scanner checks it after each row.
	Err error
}
