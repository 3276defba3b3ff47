// Package ddl derives tables' definitions from the statements in the binary log, so
// that each logged row is read by the definition of its time.
package ddl

import "github.com/widerow/widerow/migrate/internal/source"

// Change is what one statement did to one table. Before is nil for a new table and
// After for a dropped one; their names differ after a rename. Neither may be modified.
//
// The changes of a statement take place at once: each Before is from before all of
// them, so a swap of two tables is two renames, whatever names it went through.
type Change struct {
	Before, After *source.Table
	// Origins holds, for each column of After, its position in Before, or -1.
	Origins []int
	// Rows says that rows or values may have changed with no row events.
	Rows bool
	// Unknown says that the statement was not understood. After is only a guess, the
	// table may not even exist, and the server's definition must be read. It implies Rows.
	Unknown bool
}
