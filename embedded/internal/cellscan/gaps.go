package cellscan

import (
	"bytes"
	"slices"

	"github.com/widerow/widerow/embedded/internal/cellkey"
)

// longDeadRun is how many deleted or expired rows in a row are worth a report.
const longDeadRun = 1024

// Gap is a range of rows in which no read sees a cell. A nil End is open.
type Gap struct{ Start, End []byte }

// Holds reports whether the row lies in the gap.
func (g Gap) Holds(row []byte) bool {
	return bytes.Compare(g.Start, row) <= 0 && (g.End == nil || bytes.Compare(row, g.End) < 0)
}

// deadRows follows a scan through rows that hold only what is deleted or expired.
type deadRows struct {
	gaps   []Gap
	report func(lowest []byte)
	run    int // how many have been read since the last live row
	lowest []byte
}

// SkipGaps lets the scan jump over gaps, which must be true of its view. It passes
// report the lowest row of each long run that it had to read instead. A scan that
// can see deleted cells, or be ended by a deleted row, does neither.
func (s *Scanner) SkipGaps(gaps []Gap, report func(lowest []byte)) {
	if s.filter != nil && s.filter.HasWhile {
		return
	}
	for i := range s.readers {
		if m := &s.readers[i].matcher; m.raw || m.keepDeleted {
			return
		}
	}
	s.dead.gaps, s.dead.report = gaps, report
}

// noteRow runs after each row.
func (s *Scanner) noteRow() {
	var buried, live bool
	for i := range s.readers {
		m := &s.readers[i].matcher
		buried, live, m.buried, m.live = buried || m.buried, live || m.live, false, false
	}
	d := &s.dead
	if live || !buried {
		d.endRun()
		return
	}
	if d.run++; d.run == 1 || s.reversed {
		d.lowest = append(d.lowest[:0], s.row...)
	}
	if i := slices.IndexFunc(d.gaps, func(g Gap) bool { return g.Holds(s.row) }); i >= 0 {
		for j := range s.readers {
			s.readers[j].jump(d.gaps[i])
		}
	}
}

func (d *deadRows) endRun() {
	if d.run >= longDeadRun && d.report != nil {
		d.report(bytes.Clone(d.lowest))
	}
	d.run = 0
}

// jump moves to the first row beyond a gap, if the current one lies in it.
func (c *cursor) jump(gap Gap) {
	if !c.valid || c.onDemand {
		return
	}
	switch c.target = cellkey.AppendDecoded(c.target[:0], c.row()); {
	case !gap.Holds(c.target):
	case c.reversed:
		c.enterBackwards(c.it.SeekLT(c.space.AppendRow(c.target[:0], gap.Start)))
	case gap.End == nil:
		c.valid, c.inRow = false, false
	default:
		c.seekRow(gap.End)
	}
}
