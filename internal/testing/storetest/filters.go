package storetest

import (
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

var filterRules = []rule{testFilters, testComparators, testJavaPatterns}

// The rows on which the filters are tried, as a scan of the newest versions returns them.
const (
	a1 = "a1 f:p@2=1 f:q@2=no g:p@1=2"
	a2 = "a2 f:p@2=3 f:q@2=yes f:r@1=4"
	c1 = "c1 f:p@1=5 g:pp@3=6"
	e2 = "e2 f:q@3=yes g:r@3=7"
	// older is a second version of a column.
	older = "a1 f:q@1=yes"
)

type filterCase struct {
	rule string
	scan store.Scan
	want []string
}

func matching(text string) store.Scan { return where(language(text)) }

func selecting(q store.Select, scan store.Scan) store.Scan {
	q.Filter = scan.Filter
	scan.Select = q
	return scan
}

func fuzzy(keys ...string) store.Scan {
	var f filter.FuzzyRow
	for _, key := range keys {
		p := filter.FuzzyPattern{Key: []byte(key)}
		for _, b := range p.Key {
			p.Free = append(p.Free, b == '?')
		}
		f.Patterns = append(f.Patterns, p)
	}
	return where(f)
}

func rowRanges(ranges ...filter.RowRange) store.Scan {
	return where(filter.MultiRowRange{Ranges: ranges})
}

func rowRange(start, stop string) filter.RowRange {
	return filter.RowRange{Start: []byte(start), Stop: []byte(stop)}
}

func rows(lines ...string) []string { return lines }

const qIsYes = "SingleColumnValueFilter('f', 'q', =, 'binary:yes')"

var rowFilterCases = []filterCase{
	{"RowDecidesOnTheKey", matching("RowFilter(<, 'binary:c1')"), rows(a1, a2)},
	{"PrefixSeeksToItsRows", matching("PrefixFilter('c')"), rows(c1)},
	{"PrefixRespectsDirection", reversed(matching("PrefixFilter('a')")), rows(a2, a1)},
	{"InclusiveStopKeepsItsRow", matching("InclusiveStopFilter('c1')"), rows(a1, a2, c1)},
	{"InclusiveStopRespectsDirection", reversed(matching("InclusiveStopFilter('c1')")), rows(e2, c1)},
	{"PageKeepsTheFirstRows", matching("PageFilter(2)"), rows(a1, a2)},
	{"PageOfNoneKeepsNothing", matching("PageFilter(0)"), nil},
	{"PageAfterAVetoCountsSurvivors", matching(qIsYes + " AND PageFilter(2)"), rows(a2, c1)},
	{"PageBeforeAVetoCountsVetoedRows", matching("PageFilter(2) AND " + qIsYes), rows(a2)},
	{"RandomRowWithCertainty", where(filter.RandomRow{Chance: 1}), rows(a1, a2, c1, e2)},
	{"RandomRowWithNoChance", where(filter.RandomRow{}), nil},
	{"FuzzyRowFixesSomeBytes", fuzzy("?2"), rows(a2, e2)},
	{"FuzzyRowTakesAnyPattern", fuzzy("e?", "a1"), rows(a1, e2)},
	{"FuzzyRowRespectsDirection", reversed(fuzzy("a?", "e2")), rows(e2, a2, a1)},
	{"FuzzyRowMatchesAShortKeyUnlessASeekSkipsIt", selecting(columns("f:p"), fuzzy("a1z", "c1z")), rows("a1 f:p@2=1")},
	{"MultiRowRangeSortsAndMerges", rowRanges(rowRange("e", ""), rowRange("a2", "b"), rowRange("a2x", "c2")), rows(a2, c1, e2)},
	{"MultiRowRangeHonoursBoundFlags", rowRanges(filter.RowRange{Start: []byte("a1"), Stop: []byte("c1"), ExcludeStart: true, IncludeStop: true}), rows(a2, c1)},
	{"MultiRowRangeRespectsDirection", reversed(rowRanges(rowRange("", "a2"), rowRange("c", "d"))), rows(c1, a1)},
}

var cellFilterCases = []filterCase{
	{"FamilyDropsCells", matching("FamilyFilter(>, 'binary:f')"), rows("a1 g:p@1=2", "c1 g:pp@3=6", "e2 g:r@3=7")},
	{"QualifierDropsCells", matching("QualifierFilter(=, 'binary:r')"), rows("a2 f:r@1=4", "e2 g:r@3=7")},
	{"ValueDropsCellsAndFindsOldVersions", matching("ValueFilter(=, 'binary:yes')"), rows(older, "a2 f:q@2=yes", "e2 f:q@3=yes")},
	{"ColumnPrefix", matching("ColumnPrefixFilter('p')"), rows("a1 f:p@2=1 g:p@1=2", "a2 f:p@2=3", c1)},
	{"ColumnPrefixReversed", reversed(matching("ColumnPrefixFilter('r')")), rows("e2 g:r@3=7", "a2 f:r@1=4")},
	{"MultipleColumnPrefix", matching("MultipleColumnPrefixFilter('r', 'pp')"), rows("a2 f:r@1=4", "c1 g:pp@3=6", "e2 g:r@3=7")},
	{"MultipleColumnPrefixTriesOnlyTheNearestPrefix", matching("MultipleColumnPrefixFilter('p', 'pa')"), rows("a1 f:p@2=1 g:p@1=2", "a2 f:p@2=3", "c1 f:p@1=5")},
	{"ColumnRange", matching("ColumnRangeFilter('p', false, 'q', true)"), rows("a1 f:q@2=no", "a2 f:q@2=yes", "c1 g:pp@3=6", "e2 f:q@3=yes")},
	{"ColumnRangeWithOpenEnd", matching("ColumnRangeFilter('r', true, '', false)"), rows("a2 f:r@1=4", "e2 g:r@3=7")},
	{"Timestamps", matching("TimestampsFilter(1)"), rows("a1 f:q@1=yes g:p@1=2", "a2 f:r@1=4", "c1 f:p@1=5")},
	{"TimestampsThatSeek", where(filter.Timestamps{Timestamps: []int64{1}, CanSeek: true}), rows("a1 f:q@1=yes g:p@1=2", "a2 f:r@1=4", "c1 f:p@1=5")},
	{"FirstKeyOnlySpansFamilies", matching("FirstKeyOnlyFilter()"), rows("a1 f:p@2=1", "a2 f:p@2=3", "c1 f:p@1=5", "e2 f:q@3=yes")},
	{"KeyOnlyEmptiesValues", matching("PrefixFilter('e') AND KeyOnlyFilter()"), rows("e2 f:q@3= g:r@3=")},
	{"KeyOnlyCanGiveLengths", matching("PrefixFilter('e') AND KeyOnlyFilter(true)"), rows(`e2 f:q@3=\x00\x00\x00\x03 g:r@3=\x00\x00\x00\x01`)},
	{"PaginationCountsColumnsAcrossFamilies", selecting(allVersions, matching("ColumnPaginationFilter(2, 1)")),
		rows("a1 f:q@2=no g:p@1=2", "a2 f:q@2=yes f:r@1=4", "c1 g:pp@3=6", "e2 g:r@3=7")},
	{"PaginationFromAQualifierPlacesOnlyTheFirstCell", where(filter.ColumnPagination{Limit: 2, From: []byte("q")}),
		rows("a1 f:q@2=no g:p@1=2", "a2 f:q@2=yes f:r@1=4", e2)},
	{"ColumnCountGetKeepsRowsThatFit", matching("ColumnCountGetFilter(3)"), rows(a1, a2, c1, e2)},
	{"ColumnCountGetLosesCellsAfterAWiderRow", matching("ColumnCountGetFilter(1)"), rows("a1 f:p@2=1")},
	{"ColumnValueReturnsOnlyMatchingCells", matching("ColumnValueFilter('f', 'p', >, 'binary:1')"), rows("a2 f:p@2=3", "c1 f:p@1=5")},
}

var wholeRowFilterCases = []filterCase{
	{"SingleColumnValuePassesRowsWithoutTheColumn", matching(qIsYes), rows(a2, c1, e2)},
	{"SingleColumnValueCanDropThem", matching("SingleColumnValueFilter('f', 'q', =, 'binary:yes', true, true)"), rows(a2, e2)},
	{"SingleColumnValueReversedOverSeveralFamilies", reversed(matching("SingleColumnValueFilter('f', 'q', =, 'binary:yes', true, true)")), rows(e2, a2)},
	{"SingleColumnValueCanTestAnyVersion", matching("SingleColumnValueFilter('f', 'q', =, 'binary:yes', true, false)"), rows(a1, a2, e2)},
	{"UnselectedColumnCountsAsMissing", selecting(columns("f:p"), matching(qIsYes)), rows("a1 f:p@2=1", "a2 f:p@2=3", "c1 f:p@1=5")},
	{"ExcludeRemovesTheTestedColumn", matching("SingleColumnValueExcludeFilter('f', 'q', =, 'binary:yes', true, true)"), rows("a2 f:p@2=3 f:r@1=4", "e2 g:r@3=7")},
	{"DependentColumnKeepsEqualTimestamps", matching("DependentColumnFilter('f', 'p')"), rows("a1 f:p@2=1 f:q@2=no", "a2 f:p@2=3 f:q@2=yes", "c1 f:p@1=5")},
	{"DependentColumnCanTestAndDropTheReference", matching("DependentColumnFilter('f', 'q', true, =, 'binary:yes')"), rows("a1 g:p@1=2", "a2 f:p@2=3", "e2 g:r@3=7")},
	{"SkipDropsTheRow", matching("SKIP QualifierFilter(!=, 'binary:r')"), rows(a1, c1)},
	{"SkipSeesOldVersions", matching("SKIP ValueFilter(!=, 'binary:yes')"), rows(c1)},
	{"SkipAroundPaginationDropsEveryRow", matching("SKIP ColumnPaginationFilter(9, 0)"), nil},
	{"SkipRunsNoKeyTestOrVeto", matching("SKIP RowFilter(=, 'binary:none') AND SKIP PageFilter(1)"), rows(a1, a2, c1, e2)},
	{"WhileMatchEndsAtARejectedKey", matching("WHILE RowFilter(!=, 'binary:c1')"), rows(a1, a2)},
	{"WhileMatchHidesTheDirection", reversed(matching("WHILE InclusiveStopFilter('c1')")), nil},
	{"ReversedScanShowsNoCellOfARejectedRow", reversed(matching("WHILE ValueFilter(!=, 'binary:7') AND RowFilter(=, 'binary:c1')")), rows(c1)},
	{"WhileMatchReturnsTheCellsBeforeARejectedOne", matching("WHILE ValueFilter(!=, 'binary:4')"), rows(a1, "a2 f:p@2=3 f:q@2=yes")},
}

var listCases = []filterCase{
	{"EmptyAndPassesEverything", where(filter.And{}), rows(a1, a2, c1, e2)},
	{"EmptyOrPassesEverything", where(filter.Or{}), rows(a1, a2, c1, e2)},
	{"AndStopsAtTheFirstRejection", matching("QualifierFilter(=, 'binary:r') AND FirstKeyOnlyFilter()"), rows("a2 f:r@1=4", "e2 g:r@3=7")},
	{"AndInTheOtherOrderCountsRejectedCells", matching("FirstKeyOnlyFilter() AND QualifierFilter(=, 'binary:r')"), nil},
	{"AndTakesTheFarthestHint", matching("ColumnPrefixFilter('r') AND PrefixFilter('e')"), rows("e2 g:r@3=7")},
	{"OrTakesTheNearestHint", matching("PrefixFilter('e') OR PrefixFilter('c')"), rows(c1, e2)},
	{"OrRemembersEachMembersStep", selecting(allVersions, matching("ColumnPaginationFilter(1, 2) OR ValueFilter(=, 'binary:no')")), rows("a1 f:q@2=no g:p@1=2", "a2 f:r@1=4")},
	{"CellFilterInOrDefeatsAVeto", matching(qIsYes + " OR ValueFilter(=, 'binary:none')"), rows("a1 f:p@2=1", a2, c1, e2)},
	{"RowFilterInOrDoesVeto", matching(qIsYes + " OR RowFilter(=, 'binary:none')"), rows(a2, c1, e2)},
	{"OnlyMembersThatIncludedACellTransformIt", matching("(PrefixFilter('c') AND KeyOnlyFilter()) OR PrefixFilter('e')"), rows("c1 f:p@1= g:pp@3=", e2)},
}

func testFilters(f *fixture) {
	f = f.newTable(store.Table{Families: []store.Family{family("f").WithVersions(3), family("g")}})
	f.batch(f.mutations(a1, a2, c1, e2, older)...)
	for _, cases := range [][]filterCase{rowFilterCases, cellFilterCases, wholeRowFilterCases, listCases} {
		for _, c := range cases {
			f.run(c.rule, func(f *fixture) { f.wantScan(c.scan, c.want...) })
		}
	}
	f.run("GetRunsFiltersToo", func(f *fixture) {
		f.wantGet(matching("ColumnCountGetFilter(2)").Select, "a2 f:p@2=3 f:q@2=yes")
		f.wantGet(matching("PrefixFilter('c')").Select, "a2")
		f.wantGet(matching(qIsYes).Select, "a1")
	})
	f.run("WholeRowFiltersCannotBeBatched", func(f *fixture) {
		scan := matching("KeyOnlyFilter() AND " + qIsYes)
		scan.Batch = 1
		f.wantError(errorOf(f.tryScan(scan)), store.ErrInvalid)
	})
}
