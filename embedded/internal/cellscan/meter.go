package cellscan

import (
	"context"

	"github.com/widerow/widerow/internal/base/meter"
)

// cellOverhead is about the size of a [cell.Cell], which outweighs a small cell's bytes.
const cellOverhead = 96

// usage is what one page has taken of its context's meter.
type usage struct {
	emitted int // cells
	metered int // bytes of memory
}

func (u *usage) unmetered(pageBytes, rowCells int) int {
	return pageBytes + (u.emitted+rowCells)*cellOverhead - u.metered
}

// add tells the meter, once a step, that the page is about to have pageBytes,
// of which the row being read has rowBytes in rowCells.
func (u *usage) add(ctx context.Context, pageBytes, rowBytes, rowCells int) error {
	more := u.unmetered(pageBytes, rowCells)
	if more < meter.Step {
		return nil
	}
	u.metered += more
	if m := meter.From(ctx); m != nil {
		return m.Reading(rowBytes, more)
	}
	return nil
}
