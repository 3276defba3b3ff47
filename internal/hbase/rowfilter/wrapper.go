package rowfilter

import (
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

// wrapper is what SKIP and WHILE share. Neither passes on its filter's hints or
// its edits of the row.
type wrapper struct {
	passAll
	inner Machine
}

// wrapper does not tell its filter that the scan is reversed, since HBase's do not.
func (b builder) wrapper(f filter.Filter, depth int) wrapper {
	b.reversed = false
	return wrapper{inner: b.machine(f, depth+1)}
}

func (w *wrapper) Reset()                       { w.inner.Reset() }
func (w *wrapper) Transform(c *cell.Cell)       { w.inner.Transform(c) }
func (w *wrapper) NeedsWholeRow() bool          { return true }
func (w *wrapper) Essential(family string) bool { return w.inner.Essential(family) }

// skip never runs its filter's key test or veto.
type skip struct {
	wrapper
	rejected bool
}

func (s *skip) Reset() {
	s.inner.Reset()
	s.rejected = false
}

func (s *skip) Judge(row []byte, c *cell.Cell) Verdict {
	v := s.inner.Judge(row, c)
	s.rejected = s.rejected || v != Include
	return v
}

func (s *skip) RejectsRow() bool { return s.rejected }

type whileMatch struct {
	wrapper
	stopped bool
}

func (w *whileMatch) Done() bool { return w.stopped || w.inner.Done() }

func (w *whileMatch) RejectsKey(row []byte) bool {
	return w.Done() || w.stopIf(w.inner.RejectsKey(row))
}

func (w *whileMatch) Judge(row []byte, c *cell.Cell) Verdict {
	v := w.inner.Judge(row, c)
	w.stopIf(v != Include)
	return v
}

func (w *whileMatch) RejectsRow() bool { return w.stopIf(w.inner.RejectsRow()) }

func (w *whileMatch) stopIf(rejected bool) bool {
	w.stopped = w.stopped || rejected
	return rejected
}
