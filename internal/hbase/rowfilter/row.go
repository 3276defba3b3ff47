package rowfilter

import (
	"bytes"
	"math"
	"math/rand/v2"

	"github.com/widerow/widerow/cell"
)

// rowVerdict is the state of a filter that decides once per row, on its key.
type rowVerdict struct {
	passAll
	rejected bool
}

func (r *rowVerdict) Reset()                           { r.rejected = false }
func (r *rowVerdict) Judge([]byte, *cell.Cell) Verdict { return includeIf(!r.rejected, NextRow) }
func (r *rowVerdict) RejectsRow() bool                 { return r.rejected }

type rowKey struct {
	rowVerdict
	test test
}

func (r *rowKey) RejectsKey(row []byte) bool {
	r.rejected = r.rejected || !r.test.passes(row)
	return r.rejected
}

type randomRow struct {
	rowVerdict
	chance float32
}

func (r *randomRow) NeedsWholeRow() bool { return true }

func (r *randomRow) RejectsKey([]byte) bool {
	keep := rand.Float32() < r.chance
	r.rejected = !keep
	return r.rejected
}

type prefix struct {
	seeker
	prefix, target           []byte
	reversed                 bool
	matches, seeking, passed bool
}

func newPrefix(p []byte, reversed bool) *prefix {
	m := &prefix{prefix: p, target: p, reversed: reversed}
	if reversed {
		m.target = bumpLastByte(bytes.Clone(p))
	}
	return m
}

// bumpLastByte turns a prefix into the row at which HBase resumes a reversed scan.
// HBase takes the bytes as signed, so 0xFF wraps and the scan passes the prefix by.
func bumpLastByte(key []byte) []byte {
	for i := len(key) - 1; i >= 0; i-- {
		if key[i] != math.MaxInt8 {
			key[i]++
			break
		}
	}
	return key
}

// scanOrder compares two row keys in the order in which a scan meets them.
func scanOrder(a, b []byte, reversed bool) int {
	if reversed {
		return bytes.Compare(b, a)
	}
	return bytes.Compare(a, b)
}

func (p *prefix) RejectsKey(row []byte) bool {
	if !p.passed {
		order := scanOrder(head(row, len(p.prefix)), p.prefix, p.reversed)
		p.seeking, p.matches, p.passed = order < 0, order == 0, order > 0
	}
	return p.passed
}

func (p *prefix) Judge([]byte, *cell.Cell) Verdict {
	if p.seeking {
		return Seek
	}
	return includeIf(p.matches, NextRow)
}

func (p *prefix) Hint([]byte, *cell.Cell) (Hint, bool) { return Hint{Row: p.target}, true }
func (p *prefix) Reset()                               { p.matches = false }
func (p *prefix) Done() bool                           { return p.passed }
func (p *prefix) RejectsRow() bool                     { return !p.matches }

type inclusiveStop struct {
	passAll
	stop             []byte
	reversed, passed bool
}

func (s *inclusiveStop) RejectsKey(row []byte) bool {
	s.passed = s.passed || scanOrder(row, s.stop, s.reversed) > 0
	return s.passed
}

func (s *inclusiveStop) Judge([]byte, *cell.Cell) Verdict { return includeIf(!s.passed, NextRow) }
func (s *inclusiveStop) Done() bool                       { return s.passed }

// page counts the rows that reach its veto.
type page struct {
	passAll
	size, seen int64
}

func (p *page) RejectsKey([]byte) bool { return p.Done() }
func (p *page) Done() bool             { return p.seen >= p.size }
func (p *page) NeedsWholeRow() bool    { return true }

func (p *page) RejectsRow() bool {
	p.seen++
	return p.seen > p.size
}
