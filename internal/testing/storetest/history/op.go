// Package history makes seeded random histories of reads and writes, and compares
// what several stores answer to them, cell by cell.
//
// A history leaves out what depends on a race with the clock, since HBase itself
// answers that differently from run to run: two server-stamped writes that could
// fall in one millisecond, and the older versions of a counter.
package history

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// Op is one call of [store.Data]. One field is set. A single get or mutation
// goes to Get or Mutate, and several to GetMany or Batch.
type Op struct {
	Gets      []store.Get
	Scan      *store.Scan
	Mutations []store.Mutation
	Changes   []store.Change
}

// Answer is what a store made of an [Op].
type Answer struct {
	// Text holds every row, cell, outcome and class of error. Equal answers have equal texts.
	Text  string
	Cells int
	Err   error
}

// Do makes the call.
func (op Op) Do(ctx context.Context, s store.Data, table string) Answer {
	var a answerWriter
	switch {
	case op.Scan != nil:
		for row, err := range s.Scan(ctx, table, *op.Scan) {
			a.add(row, err)
		}
	case len(op.Gets) == 1:
		a.add(s.Get(ctx, table, op.Gets[0]))
	case len(op.Gets) > 1:
		a.addAll(s.GetMany(ctx, table, op.Gets))
	case len(op.Mutations) == 1:
		a.add(s.Mutate(ctx, table, op.Mutations[0]))
	case len(op.Mutations) > 1:
		a.addAll(s.Batch(ctx, table, op.Mutations))
	default:
		outcomes, err := s.Apply(ctx, table, op.Changes...)
		rows := make([]cell.Row, len(op.Changes))
		for i, outcome := range outcomes {
			rows[i] = outcome.Row
			a.text = fmt.Appendf(a.text, "applied %t\n", outcome.Applied)
		}
		a.addAll(rows, err)
	}
	return Answer{Text: string(a.text), Cells: a.cells, Err: a.err}
}

type answerWriter struct {
	text  []byte
	cells int
	err   error
}

func (a *answerWriter) addAll(rows []cell.Row, err error) {
	if len(rows) == 0 {
		a.add(cell.Row{}, err)
	}
	for i, row := range rows {
		a.add(row, store.ItemError(err, i))
	}
}

// add leaves out Partial, which may be set on a piece that turns out to be the last.
func (a *answerWriter) add(row cell.Row, err error) {
	switch {
	case err != nil:
		a.text, a.err = append(a.text, "error: "+errorClass(err)...), err
	case row.Empty():
		a.text = append(a.text, "no cells"...)
	default:
		a.text, a.cells = appendRow(a.text, row.Key, row.Cells), a.cells+len(row.Cells)
	}
	a.text = append(a.text, '\n')
}

func errorClass(err error) string {
	for _, class := range []error{store.ErrNoFamily, store.ErrInvalid, store.ErrUnsupported} {
		if errors.Is(err, class) {
			return class.Error()
		}
	}
	return err.Error()
}

func appendRow(text, key []byte, cells []cell.Cell) []byte {
	text = strconv.AppendQuote(text, string(key))
	for _, c := range cells {
		text = strconv.AppendQuote(append(text, ' '), c.Family+":"+string(c.Qualifier))
		switch t := c.Timestamp; {
		case t == cell.Latest || t > recent+eraLength && t < future:
			text = append(text, "@now"...)
		default:
			text = strconv.AppendInt(append(text, '@'), t, 10)
		}
		if c.Kind == cell.Put {
			text = strconv.AppendQuote(append(text, '='), string(c.Value))
		} else {
			text = append(append(text, '!'), c.Kind.String()...)
		}
	}
	return text
}

// String describes the call, for a report of a difference.
func (op Op) String() string {
	var lines []string
	if s := op.Scan; s != nil {
		lines = append(lines, fmt.Sprintf("scan %q to %q, excludeStart %t, includeStop %t, reversed %t, raw %t, limit %d, batch %d, caching %d, %s",
			s.Start, s.Stop, s.ExcludeStart, s.IncludeStop, s.Reversed, s.Raw, s.Limit, s.Batch, s.Caching, describeSelect(s.Select)))
	}
	for _, g := range op.Gets {
		lines = append(lines, fmt.Sprintf("get %q, %s", g.Row, describeSelect(g.Select)))
	}
	lines = appendMutations(lines, op.Mutations)
	for _, change := range op.Changes {
		if lines = append(lines, "atomically"); change.If != nil {
			c := change.If
			lines = append(lines, fmt.Sprintf("if %q against %s:%q by operator %d, time %v, filter %s", c.Value, c.Family, c.Qualifier, c.Op, c.Time, filter.Format(c.Filter)))
		}
		lines = appendMutations(lines, change.Mutations)
	}
	return strings.Join(lines, "\n")
}

func describeSelect(q store.Select) string {
	return fmt.Sprintf("families %q, columns %q, versions %d, time %v %v, family offset %d and limit %d, filter %s",
		q.Families, q.Columns, q.Versions, q.Time, q.FamilyTime, q.FamilyOffset, q.FamilyLimit, filter.Format(q.Filter))
}

func appendMutations(lines []string, ms []store.Mutation) []string {
	for _, m := range ms {
		action := [...]string{"put", "delete", "increment", "append"}[m.Action]
		lines = append(lines, fmt.Sprintf("%s %s, TTL %v", action, appendRow(nil, m.Row, m.Cells), m.TTL))
	}
	return lines
}
