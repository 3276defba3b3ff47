package storetest

import (
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

var limitRules = []rule{
	testCellIsLimitedToTenMebibytes,
	testRowReadWholeIsLimitedByTheTable,
	testRowKeyHasALengthLimit,
	testMalformedRequestsAreInvalid,
	testUnknownFamilyIsRefused,
	testUnknownTableIsRefusedByEveryCall,
	testClosedStoreRefusesCalls,
}

func testCellIsLimitedToTenMebibytes(f *fixture) {
	f = f.newTable(store.NewTable("", "a"))
	const limit = 10 << 20
	row := []byte("r")
	f.wantError(f.tryMutate(store.Put(row).Set("a", nil, make([]byte, limit))), store.ErrInvalid)
	f.mutate(store.Put(row).Set("a", nil, make([]byte, limit-100)))
	f.wantError(f.tryMutate(store.Append(row).Set("a", nil, make([]byte, 100))), store.ErrInvalid)
	if got := len(f.get("r", newest).Value("a", nil)); got != limit-100 {
		f.Errorf("the value has %d bytes, want %d", got, limit-100)
	}
}

func testRowReadWholeIsLimitedByTheTable(f *fixture) {
	table := store.NewTable("", "a")
	table.Configuration = map[string]string{store.AttrMaxRowSize: "1000"}
	f = f.newTable(table)
	value := strings.Repeat("x", 600)
	f.write("r a:x@1=" + value + " a:y@1=" + value)
	f.wantError(errorOf(f.tryGet("r", newest)), store.ErrInvalid)
	f.wantError(errorOf(f.tryScan(store.Scan{})), store.ErrInvalid)
	f.wantGet(columns("a:y"), "r a:y@1="+value)
	f.wantKeys(store.Scan{Batch: 1}, "r r")
}

func testRowKeyHasALengthLimit(f *fixture) {
	longest := strings.Repeat("k", store.MaxRowKey-len(f.prefix))
	f.write(longest + " a:q@1=x")
	if f.get(longest, newest).Empty() {
		f.Error("the row with the longest key is missing")
	}
	f.wantError(f.tryMutate(f.mutation(longest+"k a:q@1=x")), store.ErrInvalid)
	f.wantError(errorOf(f.tryGet(longest+"k", newest)), store.ErrInvalid)
	f.wantError(f.tryMutate(store.Put(nil).Set("a", nil, nil)), store.ErrInvalid)
	f.wantError(errorOf(f.Store.Get(f.Context(), f.table, store.Get{})), store.ErrInvalid)
}

func testMalformedRequestsAreInvalid(f *fixture) {
	f.write("r a:q@1=x")
	for _, m := range append(f.mutations("r a:q@-1=x", "r a:q@2=x a:q@2!Delete", "r a:q@2!Delete a:q@2=x"), store.Put(f.key("r"))) {
		f.wantError(f.tryMutate(m), store.ErrInvalid)
	}
	for _, scan := range []store.Scan{
		{Select: between(5, 4)}, {Select: between(-1, 4)}, {Select: store.Select{Versions: -1}}, {Limit: -1}, {Batch: -1},
		where(filter.Value{Comparator: filter.Regex{Pattern: "("}}),
		where(filter.Value{}),
		where(filter.And{nil}),
		where(filter.Page{Size: -1}),
		where(filter.MultiRowRange{Ranges: []filter.RowRange{{Start: []byte("z"), Stop: []byte("a")}}}),
		where(filter.MultipleColumnPrefix{Prefixes: [][]byte{{1}, {1}}}),
	} {
		f.wantError(errorOf(f.tryScan(scan)), store.ErrInvalid)
	}
	f.wantScan(raw, "r a:q@1=x")
}

func testUnknownFamilyIsRefused(f *fixture) {
	for _, m := range append(f.mutations("r a:q@1=x nope:q@1=x", "r nope:@1!DeleteFamily"), f.appending("r nope:q@T=x"), f.increment("r", 1).Add("nope", nil, 1)) {
		f.wantError(f.tryMutate(m), store.ErrNoFamily)
	}
	for _, q := range []store.Select{columns("nope:q"), {Families: []string{"a", "nope"}}} {
		f.wantError(errorOf(f.tryGet("r", q)), store.ErrNoFamily)
		f.wantError(errorOf(f.tryScan(store.Scan{Select: q})), store.ErrNoFamily)
	}
	f.wantScan(raw)
}

// wantDataCallsToFail tries each method of [store.Data].
func (f *fixture) wantDataCallsToFail(want error) {
	f.Helper()
	ctx, puts := f.Context(), f.mutations("r a:q@1=x")
	for call, err := range map[string]error{
		"Get":     errorOf(f.tryGet("r", newest)),
		"GetMany": errorOf(f.Store.GetMany(ctx, f.table, []store.Get{{Row: f.key("r")}})),
		"Scan":    errorOf(f.tryScan(store.Scan{})),
		"Mutate":  f.tryMutate(puts[0]),
		"Batch":   errorOf(f.Store.Batch(ctx, f.table, puts)),
		"Apply":   errorOf(f.Store.Apply(ctx, f.table, store.Change{Mutations: puts})),
	} {
		f.run(call, func(f *fixture) { f.wantError(err, want) })
	}
}

func testUnknownTableIsRefusedByEveryCall(f *fixture) {
	f = f.on(uniqueName())
	f.wantDataCallsToFail(store.ErrNoTable)
	ctx, s := f.Context(), f.Store
	for call, err := range map[string]error{
		"Table":         errorOf(s.Table(ctx, f.table)),
		"TableEnabled":  errorOf(s.TableEnabled(ctx, f.table)),
		"AlterTable":    s.AlterTable(ctx, store.NewTable(f.table, "a")),
		"EnableTable":   s.EnableTable(ctx, f.table),
		"DisableTable":  s.DisableTable(ctx, f.table),
		"TruncateTable": s.TruncateTable(ctx, f.table, store.DropSplits),
		"DropTable":     s.DropTable(ctx, f.table),
		"Regions":       errorOf(s.Regions(ctx, f.table)),
		"SplitAt":       s.SplitAt(ctx, f.table, []byte("m")),
		"Flush":         s.Flush(ctx, f.table),
		"Compact":       s.Compact(ctx, f.table, store.Compaction{}),
		"TakeSnapshot":  s.TakeSnapshot(ctx, uniqueName(), f.table),
	} {
		f.run(call, func(f *fixture) { f.wantError(err, store.ErrNoTable) })
	}
}

func testClosedStoreRefusesCalls(f *fixture) {
	f.Store = f.Reopen(f.T)
	f.must(f.Store.Close())
	f.wantDataCallsToFail(store.ErrClosed)
	f.wantError(errorOf(f.Store.Tables(f.Context())), store.ErrClosed)
}
