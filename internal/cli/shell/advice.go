package shell

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// advice watches a read, and warns where HBase's answer is probably not the one
// that its filter was meant to give.
type advice struct {
	*Session
	read    read
	filters []filter.Filter // all but the lists and wrappers
	// lacking counts, by index in filters, the rows returned without the tested column.
	lacking map[int]int
	rows    int
}

func (s *Session) newAdvice(r read) *advice {
	return &advice{Session: s, read: r, filters: leaves(r.Filter), lacking: map[int]int{}}
}

func leaves(f filter.Filter) (all []filter.Filter) {
	var members []filter.Filter
	switch f := f.(type) {
	case nil:
	case filter.And:
		members = f
	case filter.Or:
		members = f
	case filter.Skip:
		return leaves(f.Filter)
	case filter.WhileMatch:
		return leaves(f.Filter)
	default:
		return []filter.Filter{f}
	}
	for _, member := range members {
		all = append(all, leaves(member)...)
	}
	return all
}

func (a *advice) see(row cell.Row) {
	if row.Empty() {
		return
	}
	a.rows++
	for i, f := range a.filters {
		if test, ok := f.(filter.SingleColumnValue); ok {
			if _, has := row.Newest(test.Family, test.Qualifier); !has {
				a.lacking[i]++
			}
		}
	}
}

func (a *advice) give() {
	a.checkColumns()
	for i, f := range a.filters {
		a.checkAlone(f)
		test, ok := f.(filter.SingleColumnValue)
		if !ok || test.DropIfMissing || !a.selects(test) || a.lacking[i] == 0 {
			continue
		}
		const remedy = "add the arguments true, true to SingleColumnValueFilter to drop such rows"
		if slices.ContainsFunc(a.filters, dropsCells) {
			a.warnf("a row that lacks %s passes its test; %s", a.nameOf(test), remedy)
		} else {
			a.warnf("%d row(s) passed without having %s; %s", a.lacking[i], a.nameOf(test), remedy)
		}
	}
}

// giveForCount allows for the FirstKeyOnlyFilter that count adds, which hides
// all but a row's first columns from a test of one.
func (a *advice) giveForCount(rows int) {
	a.rows = rows
	a.checkColumns()
	for _, f := range a.filters {
		a.checkAlone(f)
		if test, ok := f.(filter.SingleColumnValue); ok && a.selects(test) && (len(a.read.Columns) != 1 || len(a.read.Families) > 0) {
			a.warnf("count looks only at the first cells of a row, as in HBase, so %[1]s can seem missing; add COLUMNS => '%[1]s'", a.nameOf(test))
		}
	}
}

// checkColumns explains an empty answer to 'f:', which older manuals give as the
// way to name a family.
func (a *advice) checkColumns() {
	for _, c := range a.read.Columns {
		if a.rows == 0 && len(c.Qualifier) == 0 {
			a.warnf("'%s' is only the column with an empty qualifier, as in HBase; for the whole family, leave out the colon", a.columnName(c))
		}
	}
}

// checkAlone gives the warnings that do not depend on the cells returned.
func (a *advice) checkAlone(f filter.Filter) {
	switch f := f.(type) {
	case filter.Value:
		a.checkComparison(f.Op, f.Comparator)
	case filter.ColumnValue:
		a.checkComparison(f.Op, f.Comparator)
	case filter.Row:
		a.checkComparison(f.Op, f.Comparator)
	case filter.Qualifier:
		a.checkComparison(f.Op, f.Comparator)
	case filter.SingleColumnValue:
		a.checkComparison(f.Op, f.Comparator)
		if !a.selects(f) {
			a.warnf("the filter tests %s, which COLUMNS leaves out, so it is missing from every row; select it too", a.nameOf(f))
		}
	case filter.Page:
		if int64(a.rows) > f.Size && a.read.Batch == 0 {
			a.warnf("PageFilter(%d) counts in each region, so %d rows came back; LIMIT => %[1]d is exact", f.Size, a.rows)
		}
	}
}

// quantity matches numbers whose width is likely to vary. Padded ids, dates and
// timestamps have a fixed width, and do sort as text.
var quantity = regexp.MustCompile(`^(-\d+(\.\d+)?|\d+\.\d+|0|[1-9]\d{0,6})$`)

func (a *advice) checkComparison(op filter.Op, c filter.Comparator) {
	if op == filter.Equal || op == filter.NotEqual || op == filter.NoOp {
		return
	}
	var operand []byte
	switch c := c.(type) {
	case filter.Substring, filter.Regex:
		a.warnf("a substring or a pattern is only found or not found, so less and greater do not compare with it; use EQUAL or NOT_EQUAL")
	case filter.Binary:
		operand = c.Value
	case filter.BinaryPrefix:
		operand = c.Value
	}
	if quantity.Match(operand) {
		a.warnf("'%s' is compared as text, where '9' is greater than '100'; that is right only if all the numbers have one width", operand)
	}
}

func (a *advice) selects(test filter.SingleColumnValue) bool {
	s := a.read.Select
	return len(s.Families)+len(s.Columns) == 0 || slices.Contains(s.Families, test.Family) ||
		slices.ContainsFunc(s.Columns, func(c store.Column) bool {
			return c.Family == test.Family && bytes.Equal(c.Qualifier, test.Qualifier)
		})
}

func (a *advice) nameOf(test filter.SingleColumnValue) string {
	return a.columnName(store.Column{Family: test.Family, Qualifier: test.Qualifier})
}

// dropsCells reports whether a row that f returns may lack columns that it has.
func dropsCells(f filter.Filter) bool {
	switch f := f.(type) {
	case filter.SingleColumnValue:
		return f.ExcludeColumn
	case filter.Row, filter.Prefix, filter.Page, filter.InclusiveStop, filter.RandomRow, filter.FuzzyRow, filter.MultiRowRange, filter.KeyOnly:
		return false
	}
	return true
}
