package storetest

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

var conditionRules = []rule{
	testConditionComparesTheGivenValueWithTheStored,
	testEmptyConditionValueMatchesMissingOrEmptyCell,
	testConditionValueNeverMatchesMissingCell,
	testConditionLooksOnlyInItsTimeRange,
	testFilterConditionHoldsIfAnyCellPasses,
	testConditionGuardsEveryKindOfMutation,
	testConditionalPutIsNotStampedBeforeTheCheckedCell,
	testConditionRefusesNoOpAndUnknownFamily,
	testOneOfRacingClaimsWins,
}

var orderedOps = []filter.Op{filter.Less, filter.LessOrEqual, filter.Equal, filter.NotEqual, filter.GreaterOrEqual, filter.Greater}

func condition(qualifier string, op filter.Op, value string) *store.Condition {
	return &store.Condition{Family: "a", Qualifier: []byte(qualifier), Op: op, Value: []byte(value)}
}

// holds tries a condition on row r.
func (f *fixture) holds(c *store.Condition) bool {
	f.Helper()
	return f.apply(c, f.mutation("r b:done@1=x")).Applied
}

// wantHolds expects a condition on a column of row r to hold under just these operators.
func (f *fixture) wantHolds(qualifier, value string, want ...filter.Op) {
	f.Helper()
	for _, op := range orderedOps {
		if got := f.holds(condition(qualifier, op, value)); got != slices.Contains(want, op) {
			f.Errorf("%q against a:%s under operator %d: the condition gave %t", value, qualifier, op, got)
		}
	}
}

func testConditionComparesTheGivenValueWithTheStored(f *fixture) {
	f.write("r a:q@1=5")
	f.wantHolds("q", "10", filter.Less, filter.LessOrEqual, filter.NotEqual)
	f.wantHolds("q", "5", filter.LessOrEqual, filter.Equal, filter.GreaterOrEqual)
	f.wantHolds("q", "\xff", filter.NotEqual, filter.GreaterOrEqual, filter.Greater)
}

func testEmptyConditionValueMatchesMissingOrEmptyCell(f *fixture) {
	f.write("r a:empty@1= a:full@1=x")
	for _, qualifier := range []string{"missing", "empty"} {
		f.wantHolds(qualifier, "", filter.Less, filter.LessOrEqual, filter.Equal, filter.GreaterOrEqual, filter.Greater)
	}
	f.wantHolds("full", "", filter.NotEqual)
}

func testConditionValueNeverMatchesMissingCell(f *fixture) {
	f.wantHolds("missing", "x")
	f.wantGet(newest, "r")
}

func testConditionLooksOnlyInItsTimeRange(f *fixture) {
	f.write("r a:q@5=x")
	c := condition("q", filter.Equal, "x")
	for timestamp, want := range map[int64]bool{4: false, 5: true} {
		if c.Time = store.At(timestamp); f.holds(c) != want {
			f.Errorf("at %d the condition gave %t", timestamp, !want)
		}
	}
}

func testFilterConditionHoldsIfAnyCellPasses(f *fixture) {
	f.write("r a:x@1=1 v:y@1=2")
	for text, want := range map[string]bool{
		"ValueFilter(=, 'binary:2')":                                           true,
		"ValueFilter(=, 'binary:3')":                                           false,
		"SingleColumnValueFilter('a', 'x', <, 'binary:2')":                     true,
		"SingleColumnValueFilter('a', 'x', >, 'binary:2')":                     false,
		"SKIP SingleColumnValueFilter('k', 'none', =, 'binary:2', true, true)": true,
		"SingleColumnValueFilter('a', 'none', =, 'binary:2')":                  true,
		"SingleColumnValueFilter('a', 'none', =, 'binary:2', true, true)":      false,
	} {
		if f.holds(&store.Condition{Filter: language(text)}) != want {
			f.Errorf("%s gave %t", text, !want)
		}
	}
}

func testConditionGuardsEveryKindOfMutation(f *fixture) {
	f.write("r a:q@1=open b:x@1=x b:y@1=y")
	changes := [][]store.Mutation{
		f.mutations("r v:p@1=put"), f.mutations("r b:x@1!Delete"), {f.increment("r", 1)}, {f.appending("r v:log@T=x")},
		f.mutations("r v:both@1=put", "r b:y@1!Delete"),
	}
	for _, ms := range changes {
		if outcome := f.apply(condition("q", filter.Equal, "shut"), ms...); outcome.Applied || !outcome.Row.Empty() {
			f.Errorf("a failed condition gave %+v", outcome)
		}
	}
	f.wantGet(newest, "r a:q@1=open b:x@1=x b:y@1=y")
	for _, ms := range changes {
		if outcome := f.apply(condition("q", filter.Equal, "open"), ms...); !outcome.Applied {
			f.Errorf("%+v was not applied", ms)
		} else if ms[0].Action == store.ActionIncrement {
			f.wantCount(outcome.Row, 1)
		}
	}
	f.wantGet(newest, `r a:n@T=\x00\x00\x00\x00\x00\x00\x00\x01 a:q@1=open v:both@1=put v:log@T=x v:p@1=put`)
}

func testConditionalPutIsNotStampedBeforeTheCheckedCell(f *fixture) {
	f.putAged("r a:q@T=old", -time.Hour, 0)
	f.apply(condition("q", filter.Equal, "old"), f.mutation("r a:q@T=new"))
	f.wantGet(newest, "r a:q@T=new")
}

func testConditionRefusesNoOpAndUnknownFamily(f *fixture) {
	f.write("r a:q@1=x")
	for c, want := range map[*store.Condition]error{
		condition("q", filter.NoOp, "x"):         store.ErrInvalid,
		{Family: "nope", Qualifier: []byte("q")}: store.ErrNoFamily,
	} {
		f.wantError(errorOf(f.Store.Apply(f.Context(), f.table, store.Change{If: c, Mutations: f.mutations("r b:q@1=x")})), want)
	}
	f.wantGet(newest, "r a:q@1=x")
}

func testOneOfRacingClaimsWins(f *fixture) {
	const rows = 20
	var wins atomic.Int32
	f.together(4, func(worker int) error {
		for row := range rows {
			claim := store.Change{If: condition("owner", filter.Equal, ""), Mutations: f.mutations(fmt.Sprintf("r%d a:owner@T=%d", row, worker))}
			outcomes, err := f.Store.Apply(f.Context(), f.table, claim)
			if err != nil {
				return err
			}
			if outcomes[0].Applied {
				wins.Add(1)
			}
		}
		return nil
	})
	if wins.Load() != rows {
		f.Errorf("%d claims won %d rows", wins.Load(), rows)
	}
}
