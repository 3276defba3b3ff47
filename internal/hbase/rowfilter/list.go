package rowfilter

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/widerow/widerow/cell"
)

// A verdict other than Seek is two things: whether to include the cell, and how
// far to step. AND takes the longest step of its members, OR the shortest.
const (
	stepCell = iota
	stepColumn
	stepRow
)

func (v Verdict) includes() bool { return v <= IncludeNextRow }

// step counts a Seek as the shortest, since its target is not known yet.
func (v Verdict) step() int {
	switch v {
	case IncludeNextColumn, NextColumn:
		return stepColumn
	case IncludeNextRow, NextRow:
		return stepRow
	}
	return stepCell
}

func verdictOf(include bool, step int) Verdict {
	if include {
		return Include + Verdict(step)
	}
	return Skip + Verdict(step)
}

// list is what AND and OR share.
type list struct {
	members  []Machine
	reversed bool
}

func (l *list) Reset() {
	for _, m := range l.members {
		m.Reset()
	}
}

func (l *list) NeedsWholeRow() bool { return slices.ContainsFunc(l.members, Machine.NeedsWholeRow) }

func (l *list) EditRow(cells []cell.Cell) []cell.Cell {
	for _, m := range l.members {
		cells = m.EditRow(cells)
	}
	return cells
}

func (l *list) Essential(family string) bool {
	return slices.ContainsFunc(l.members, func(m Machine) bool { return m.Essential(family) })
}

// before reports whether the scan reaches a first. As in HBase, a reversed scan
// inverts the order within a row too, although its cells come in the usual order.
func (l *list) before(a, b Hint) bool {
	order := bytes.Compare(a.Row, b.Row)
	if order == 0 {
		order = cmp.Or(strings.Compare(a.Family, b.Family), bytes.Compare(a.Qualifier, b.Qualifier))
	}
	if order == 0 && a.Family != "" {
		order = cmp.Compare(b.Timestamp, a.Timestamp)
	}
	if l.reversed {
		return order > 0
	}
	return order < 0
}

type and struct {
	list
	seeks   []bool    // by member: whether it embeds seeker
	seeking []Machine // the members whose last verdict was Seek
}

func newAnd(l list) Machine {
	if len(l.members) == 0 {
		return passAll{}
	}
	a := &and{list: l, seeks: make([]bool, len(l.members))}
	for i, m := range l.members {
		_, a.seeks[i] = m.(interface{ seeks() })
	}
	return a
}

func (a *and) Reset() {
	a.list.Reset()
	a.seeking = a.seeking[:0]
}

// RejectsKey lets a rejected row through if a member may want to seek from it.
func (a *and) RejectsKey(row []byte) bool {
	rejected, maySeek := false, false
	for i, m := range a.members {
		switch {
		case m.Done():
			return true
		case m.RejectsKey(row):
			rejected = true
		case a.seeks[i]:
			maySeek = true
		}
	}
	return rejected && !maySeek
}

func (a *and) Done() bool { return slices.ContainsFunc(a.members, Machine.Done) }

func (a *and) Judge(row []byte, c *cell.Cell) Verdict {
	a.seeking = a.seeking[:0]
	include, step := true, stepCell
	for i, m := range a.members {
		if !include && !a.seeks[i] {
			continue
		}
		v := NextRow
		if !include || !m.Done() {
			v = m.Judge(row, c)
		}
		if v == Seek {
			a.seeking = append(a.seeking, m)
		}
		if include {
			include, step = v.includes(), max(step, v.step())
		}
	}
	if len(a.seeking) > 0 {
		return Seek
	}
	return verdictOf(include, step)
}

// Hint returns the farthest of the members' hints.
func (a *and) Hint(row []byte, c *cell.Cell) (farthest Hint, found bool) {
	for _, m := range a.seeking {
		if m.Done() {
			continue
		}
		if h, ok := m.Hint(row, c); ok && (!found || a.before(farthest, h)) {
			farthest, found = h, true
		}
	}
	return farthest, found
}

func (a *and) Transform(c *cell.Cell) {
	for _, m := range a.members {
		m.Transform(c)
	}
}

func (a *and) RejectsRow() bool { return slices.ContainsFunc(a.members, Machine.RejectsRow) }

type or struct {
	list
	last []lastVerdict // by member
}

// lastVerdict is what a member said, and of which cell. The list takes the shortest
// step, so it must spare a member the cells that the member asked to pass over.
type lastVerdict struct {
	verdict  Verdict
	cell     cell.Cell
	included bool
}

func newOr(l list) Machine {
	if len(l.members) == 0 {
		return passAll{}
	}
	return &or{list: l, last: make([]lastVerdict, len(l.members))}
}

func (o *or) Reset() {
	o.list.Reset()
	for i := range o.last {
		o.last[i].verdict, o.last[i].included = Include, false
	}
}

func (o *or) RejectsKey(row []byte) bool {
	rejected := true
	for _, m := range o.members {
		if !m.Done() && !m.RejectsKey(row) {
			rejected = false
		}
	}
	return rejected
}

func (o *or) Done() bool {
	return !slices.ContainsFunc(o.members, func(m Machine) bool { return !m.Done() })
}

func (o *or) Judge(row []byte, c *cell.Cell) Verdict {
	include, step, asked, seeking := false, stepRow, 0, 0
	for i, m := range o.members {
		last := &o.last[i]
		last.included = false
		if m.Done() {
			continue
		}
		v, standing := o.standingVerdict(m, last, row, c)
		if !standing {
			v = m.Judge(row, c)
		}
		last.remember(v, c)
		include, step = include || v.includes(), min(step, v.step())
		asked++
		if v == Seek {
			seeking++
		}
	}
	switch asked {
	case 0:
		return Skip
	case seeking:
		return Seek
	}
	return verdictOf(include, step)
}

func (l *lastVerdict) remember(v Verdict, c *cell.Cell) {
	l.verdict, l.included = v, v.includes()
	if v != Include && v != Skip {
		l.cell.Family, l.cell.Timestamp = c.Family, c.Timestamp
		l.cell.Qualifier = append(l.cell.Qualifier[:0], c.Qualifier...)
	}
}

// standingVerdict returns the verdict on c that follows from the member's last one.
func (o *or) standingVerdict(m Machine, last *lastVerdict, row []byte, c *cell.Cell) (Verdict, bool) {
	switch {
	case last.verdict == Seek:
		h, ok := m.Hint(row, &last.cell)
		if !ok {
			return Seek, false
		}
		// A hint lies just before the cell that has its coordinates.
		here := Hint{Row: row, Family: c.Family, Qualifier: c.Qualifier, Timestamp: c.Timestamp}
		return Seek, o.before(here, h) || o.reversed && !o.before(h, here)
	case last.verdict.step() == stepColumn:
		return NextColumn, inColumn(c, last.cell.Family, last.cell.Qualifier)
	case last.verdict.step() == stepRow:
		return NextRow, c.Family == last.cell.Family
	}
	return Include, false
}

// Hint returns the nearest of the members' hints.
func (o *or) Hint(row []byte, c *cell.Cell) (nearest Hint, found bool) {
	for _, m := range o.members {
		if m.Done() {
			continue
		}
		h, ok := m.Hint(row, c)
		if !ok {
			return Hint{}, false
		}
		if !found || o.before(h, nearest) {
			nearest, found = h, true
		}
	}
	return nearest, found
}

func (o *or) Transform(c *cell.Cell) {
	for i, m := range o.members {
		if o.last[i].included {
			m.Transform(c)
		}
	}
}

func (o *or) RejectsRow() bool {
	return !slices.ContainsFunc(o.members, func(m Machine) bool { return !m.RejectsRow() })
}
