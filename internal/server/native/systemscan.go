package native

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/rowfilter"
	"github.com/widerow/widerow/store"
)

// systemScanner reads a system table, whose columns have one version each.
type systemScanner struct {
	rows      systemRows
	scan      store.Scan
	filter    *rowfilter.Run // nil without one
	low, high int            // the rows left are those from low up to high
}

func newSystemScanner(rows systemRows, scan store.Scan) (store.Scanner, error) {
	s := &systemScanner{rows: rows, scan: scan, high: rows.count}
	low, skipLow, high, keepHigh := scan.Start, scan.ExcludeStart, scan.Stop, scan.IncludeStop
	if scan.Reversed {
		low, skipLow, high, keepHigh = scan.Stop, !scan.IncludeStop, scan.Start, !scan.ExcludeStart
	}
	if len(low) > 0 {
		s.low = s.search(low, skipLow)
	}
	if len(high) > 0 {
		s.high = s.search(high, keepHigh)
	}
	var err error
	if scan.Filter != nil {
		s.filter, err = rowfilter.New(scan.Filter, scan.Reversed)
	}
	return s, err
}

// search returns the place of key among the rows, or the place just after it.
func (s *systemScanner) search(key []byte, after bool) int {
	return sort.Search(s.rows.count, func(i int) bool {
		order := s.rows.compare(s.rows.row(i).Key, key)
		return order > 0 || order == 0 && !after
	})
}

func (s *systemScanner) Next(ctx context.Context, page *store.Page, limits store.PageLimits) error {
	page.Reset()
	reached := func(count, limit int) bool { return limit > 0 && count >= limit }
	for size := 0; s.low < s.high && !s.filterDone(); {
		if count := len(page.Rows); reached(count, limits.Results) || reached(count, limits.Rows) || reached(size, limits.Bytes) {
			page.More = true
			break
		}
		row, err := s.nextRow()
		if err != nil {
			return err
		}
		if !row.Empty() {
			page.Add(row)
		}
		size += rowBytes(row)
	}
	page.FilterDone = s.filterDone()
	return ctx.Err()
}

func (s *systemScanner) Close() error { return nil }

func (s *systemScanner) filterDone() bool { return s.filter != nil && s.filter.Done() }

func (s *systemScanner) nextRow() (row cell.Row, err error) {
	if s.scan.Reversed {
		s.high--
		row = s.rows.row(s.high)
	} else {
		row = s.rows.row(s.low)
		s.low++
	}
	row.Cells = slices.DeleteFunc(row.Cells, func(c cell.Cell) bool { return !s.selects(c) })
	if s.filter == nil || row.Empty() {
		return row, nil
	}
	row.Cells = s.filterRow(row)
	s.filter.Reset()
	return row, s.filter.Err
}

func (s *systemScanner) selects(c cell.Cell) bool {
	times, ok := s.scan.FamilyTime[c.Family]
	if !ok {
		times = s.scan.Time
	}
	isColumn := func(column store.Column) bool {
		return column.Family == c.Family && bytes.Equal(column.Qualifier, c.Qualifier)
	}
	everything := len(s.scan.Families)+len(s.scan.Columns) == 0
	return times.Contains(c.Timestamp) && (everything || slices.Contains(s.scan.Families, c.Family) || slices.ContainsFunc(s.scan.Columns, isColumn))
}

// filterRow runs the filter over a row, all of whose cells are of one family.
// It steps where the filter would seek, because hints are in byte order and the
// rows of hbase:meta are not.
func (s *systemScanner) filterRow(row cell.Row) (kept []cell.Cell) {
	f := s.filter
	if f.RejectsKey(row.Key) {
		return nil
	}
	for i := 0; i < len(row.Cells) && !f.Done(); i++ {
		c := &row.Cells[i]
		verdict := f.Judge(row.Key, c)
		if verdict == rowfilter.Include || verdict == rowfilter.IncludeNextColumn || verdict == rowfilter.IncludeNextRow {
			f.Transform(c)
			kept = append(kept, *c)
		}
		if verdict == rowfilter.NextRow || verdict == rowfilter.IncludeNextRow {
			break
		}
	}
	if f.NeedsWholeRow() {
		if kept = f.EditRow(kept); len(kept) > 0 && f.RejectsRow() {
			return nil
		}
	}
	return kept
}
