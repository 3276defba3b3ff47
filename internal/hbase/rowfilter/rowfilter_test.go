package rowfilter

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

// What filters return is tested against HBase, in internal/testing/storetest. These tests
// cover what results do not show.

func start(t *testing.T, f filter.Filter) *Run {
	t.Helper()
	run, err := New(f, false)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestBadFiltersAreRefusedByName(t *testing.T) {
	var deep filter.Filter = filter.KeyOnly{}
	for range filter.MaxDepth {
		deep = filter.And{deep}
	}
	start(t, deep.(filter.And)[0])
	for want, f := range map[string]filter.Filter{
		"nested more than":    deep,
		"nil filter":          filter.Skip{},
		"not a pointer":       &filter.Prefix{},
		"lacks its compar":    filter.Row{},
		"unknown comparison":  filter.Row{Op: 99, Comparator: filter.Null{}},
		"unknown bit":         filter.Row{Comparator: filter.Bit{Op: 9}},
		"offset cannot be":    filter.Row{Comparator: filter.BinaryComponent{Offset: -1}},
		"4-byte scale":        filter.Row{Comparator: filter.BigDecimal{}},
		`charset "Klingon"`:   filter.Row{Comparator: filter.Regex{Charset: "Klingon"}},
		"TimestampsFilter":    filter.Timestamps{Timestamps: []int64{-1}},
		"limit cannot be":     filter.ColumnPagination{Limit: -1},
		"at least one range":  filter.MultiRowRange{},
		"at least one patter": filter.FuzzyRow{},
		"make them equal":     filter.FuzzyRow{Patterns: []filter.FuzzyPattern{{Key: []byte("a")}}},
	} {
		if _, err := New(f, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one about %q", err, want)
		}
	}
}

func TestCellsThatCannotBeJudgedEndTheRead(t *testing.T) {
	for want, f := range map[string]filter.Filter{
		"3 bytes, not 8": filter.Value{Comparator: filter.Long{}},
		"hold decimals":  filter.Value{Comparator: filter.BigDecimal{Value: make([]byte, 5)}},
		"inside SKIP":    filter.Skip{Filter: filter.MultiRowRange{Ranges: []filter.RowRange{{}}}},
	} {
		run := start(t, f)
		run.RejectsKey([]byte("r"))
		if run.Judge([]byte("r"), &cell.Cell{Value: []byte("abc")}); run.Err == nil || !strings.Contains(run.Err.Error(), want) {
			t.Errorf("got error %v, want one about %q", run.Err, want)
		}
	}
}

func TestJudgingDoesNotAllocate(t *testing.T) {
	f, err := filter.Parse(`KeyOnlyFilter() AND FamilyFilter(=, 'binary:f') AND SingleColumnValueFilter('f', 'q', =, 'substring:风')
		AND (ColumnPrefixFilter('z') OR PrefixFilter('z') OR ColumnPaginationFilter(1, 0) OR SKIP TimestampsFilter(1, 2))`)
	if err != nil {
		t.Fatal(err)
	}
	run, row, value := start(t, f), []byte("row"), []byte(strings.Repeat("风速 Wind ", 20))
	c := &cell.Cell{Family: "f", Qualifier: []byte("q")}
	allocations := testing.AllocsPerRun(100, func() {
		c.Value = value
		if run.RejectsKey(row) || !run.Judge(row, c).includes() || run.RejectsRow() {
			t.Error("the row was rejected")
		}
		run.Transform(c)
		run.Reset()
	})
	if allocations != 0 {
		t.Errorf("a row took %v allocations", allocations)
	}
}

// A hint that passed a match would lose rows, and one that stayed put would read them all.
func TestRowHintsAdvanceAndPassNoMatch(t *testing.T) {
	alphabet := []byte{0, 1, 'a', 0xFE, 0xFF}
	var keys [][]byte
	for i := range 125 {
		keys = append(keys, []byte{alphabet[i/25], alphabet[i/5%5], alphabet[i%5]})
	}
	key := rapid.SampledFrom(keys)
	fuzzy := rapid.Custom(func(t *rapid.T) filter.FuzzyPattern {
		return filter.FuzzyPattern{Key: key.Draw(t, "key"), Free: rapid.SliceOfN(rapid.Bool(), 3, 3).Draw(t, "free")}
	})
	rowRange := rapid.Custom(func(t *rapid.T) filter.RowRange {
		low := rapid.IntRange(0, len(keys)-2).Draw(t, "low")
		high := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SampledFrom(keys[low+1:])).Draw(t, "high")
		return filter.RowRange{Start: keys[low], Stop: high, IncludeStop: rapid.Bool().Draw(t, "includeStop")}
	})
	rapid.Check(t, func(t *rapid.T) {
		reversed := rapid.Bool().Draw(t, "reversed")
		patterns, ranges := rapid.SliceOfN(fuzzy, 1, 3).Draw(t, "patterns"), rapid.SliceOfN(rowRange, 1, 5).Draw(t, "ranges")
		checkHints(t, filter.FuzzyRow{Patterns: patterns}, keys, reversed, func(row []byte) (matches bool) {
			for _, p := range patterns {
				matches = matches || (p.Free[0] || p.Key[0] == row[0]) && (p.Free[1] || p.Key[1] == row[1]) && (p.Free[2] || p.Key[2] == row[2])
			}
			return matches
		})
		checkHints(t, filter.MultiRowRange{Ranges: ranges}, keys, reversed, func(row []byte) (matches bool) {
			for _, r := range ranges {
				matches = matches || inRange(&r, row)
			}
			return matches
		})
	})
}

func checkHints(t *rapid.T, f filter.Filter, keys [][]byte, reversed bool, matches func([]byte) bool) {
	run, err := New(f, reversed)
	if err != nil {
		t.Fatal(err)
	}
	var target []byte
	for i := range keys {
		row := keys[i]
		if reversed {
			row = keys[len(keys)-1-i]
		}
		verdict := Skip
		if (target == nil || scanOrder(row, target, reversed) >= 0) && !run.RejectsKey(row) {
			verdict = run.Judge(row, &cell.Cell{})
		}
		if verdict.includes() != matches(row) {
			t.Fatalf("%s: row %q got verdict %d after a hint at %q", filter.Format(f), row, verdict, target)
		}
		if verdict == Seek {
			hint, ok := run.Hint(row, &cell.Cell{})
			// A reversed hint is the end of a prefix, which may be this very row.
			if order := scanOrder(hint.Row, row, reversed); ok && (order < 0 || order == 0 && !reversed) {
				t.Fatalf("%s: the hint at row %q is %q", filter.Format(f), row, hint.Row)
			}
			target = bytes.Clone(hint.Row)
		}
		run.Reset()
	}
}
