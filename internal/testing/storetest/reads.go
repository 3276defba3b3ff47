package storetest

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
)

var readRules = []rule{
	testWideRowIsScannedInPieces,
	testMissingRowHasNoCells,
	testCellsSortAsUnsignedBytesThenNewestFirst,
	testRowsSortAsUnsignedBytes,
	testReadSelectsFamiliesAndColumns,
	testVersionsStopAtTheRequestOrTheFamily,
	testTimeRangeIsHalfOpen,
	testFamilyTimeRangeOverridesTheReads,
	testTimeRangeRevealsSurplusVersions,
	testFilterSeesAllVersionsThatTheFamilyKeeps,
	testFamilyOffsetAndLimitPageEachFamily,
	testBatchCutsRowsIntoPieces,
	testLimitCountsRowsNotPieces,
	testGetManyKeepsOrderAndReportsEachFailure,
	testResultsBelongToTheCaller,
	testScanDoesNotSeeLaterWrites,
	testEndedContextFailsTheCall,
	testFamilyTTLRunsFromTheTimestamp,
	testMinVersionsOutliveTheTTL,
	testExpiredCellRevealsOlderVersion,
	testCellTTLCannotLengthenTheFamilys,
	testMinVersionsDoNotOutliveCellTTL,
}

func testMissingRowHasNoCells(f *fixture) {
	f.write("r1 a:q@1=x")
	f.wantGet(newest, "r")
	f.wantGet(newest, `r1\x00`)
	f.wantGet(columns("a:other"), "r1")
	f.wantScan(bounded("s", "t"))
}

func testCellsSortAsUnsignedBytesThenNewestFirst(f *fixture) {
	f.write(`r v:q@0=old v:q@2=new b:q@1= a:\xff@1=5 a:风@1=风速 a:q\x00@1=3 a:q@1=2 a:\x00@1=1 a:@1=0`)
	f.wantGet(allVersions, `r a:@1=0 a:\x00@1=1 a:q@1=2 a:q\x00@1=3 a:风@1=风速 a:\xff@1=5 b:q@1= v:q@2=new v:q@0=old`)
}

func testRowsSortAsUnsignedBytes(f *fixture) {
	for _, key := range []string{`\xff`, `\x80`, `r\x01`, `r\x00\xff`, `r\x00`, "r", `\x00`} {
		f.write(key + " a:q@1=x")
	}
	f.wantKeys(store.Scan{}, `\x00 r r\x00 r\x00\xff r\x01 \x80 \xff`)
	f.wantKeys(reversed(store.Scan{}), `\xff \x80 r\x01 r\x00\xff r\x00 r \x00`)
	f.wantKeys(store.Prefix([]byte("r\x00")), `r\x00 r\x00\xff`)
}

func testReadSelectsFamiliesAndColumns(f *fixture) {
	f.write("r1 a:@1=0 a:x@1=1 a:y@1=2 b:x@1=3 v:x@1=4", "r2 v:x@1=5")
	f.wantGet(store.Select{Families: []string{"v", "b"}}, "r1 b:x@1=3 v:x@1=4")
	f.wantGet(columns("b:x", "a:y", "a:z", "a:y"), "r1 a:y@1=2 b:x@1=3")
	f.wantGet(columns("a:"), "r1 a:@1=0")
	mixed := columns("a:x")
	mixed.Families = []string{"b"}
	f.wantScan(store.Scan{Select: mixed}, "r1 a:x@1=1 b:x@1=3")
}

func testVersionsStopAtTheRequestOrTheFamily(f *fixture) {
	f.write("r a:q@1=1 a:q@2=2 v:q@1=1 v:q@2=2 v:q@3=3 v:q@4=4")
	f.wantGet(newest, "r a:q@2=2 v:q@4=4")
	f.wantGet(store.Select{Versions: 2}, "r a:q@2=2 v:q@4=4 v:q@3=3")
	f.wantGet(allVersions, "r a:q@2=2 v:q@4=4 v:q@3=3 v:q@2=2")
}

func testTimeRangeIsHalfOpen(f *fixture) {
	f.write("r v:q@0=0 v:q@2=2 v:q@3=3")
	f.wantGet(between(2, 3), "r v:q@2=2")
	f.wantGet(between(2, 2), "r")
	f.wantGet(between(0, 0), "r")
	f.wantGet(store.Select{Time: store.At(0)}, "r v:q@0=0")
	f.wantGet(store.Select{Time: store.Before(3)}, "r v:q@2=2")
	f.wantGet(store.Select{Time: store.TimeRange{From: 1}, Versions: 3}, "r v:q@3=3 v:q@2=2")
}

func testFamilyTimeRangeOverridesTheReads(f *fixture) {
	f.write("r k:q@1=1 k:q@2=2 v:q@1=1 v:q@2=2")
	q := store.Select{Time: store.At(2), FamilyTime: map[string]store.TimeRange{"v": store.At(1)}}
	f.wantGet(q, "r k:q@2=2 v:q@1=1")
	f.wantScan(store.Scan{Select: q}, "r k:q@2=2 v:q@1=1")
}

func testTimeRangeRevealsSurplusVersions(f *fixture) {
	f.write("r a:q@1=old", "r a:q@2=new")
	f.wantGet(between(0, 2), "r a:q@1=old")
}

func testFilterSeesAllVersionsThatTheFamilyKeeps(f *fixture) {
	f.write("r a:q@1=hit a:q@2=miss v:q@1=hit v:q@2=hit v:q@3=hit v:q@4=miss")
	q := store.Select{Filter: language("ValueFilter(=, 'binary:hit')")}
	f.wantGet(q, "r v:q@3=hit")
	q.Versions = store.AllVersions
	f.wantGet(q, "r v:q@3=hit v:q@2=hit")
}

func testFamilyOffsetAndLimitPageEachFamily(f *fixture) {
	f.write("r1 a:x@1=1 a:y@1=2 a:z@1=3 v:x@2=4 v:x@1=5 v:y@1=6", "r2 a:x@1=7")
	q := store.Select{Versions: 2, FamilyOffset: 1, FamilyLimit: 1}
	f.wantGet(q, "r1 a:y@1=2 v:x@1=5")
	f.wantScan(store.Scan{Select: q}, "r1 a:y@1=2 v:x@1=5")
}

func testBatchCutsRowsIntoPieces(f *fixture) {
	f.write("r1 a:x@1=1 a:y@1=2 a:z@1=3 b:x@1=4 b:y@1=5", "r2 a:x@1=6")
	rows := f.scan(store.Scan{Batch: 2})
	f.wantRows(rows, "r1 a:x@1=1 a:y@1=2", "r1 a:z@1=3 b:x@1=4", "r1 b:y@1=5", "r2 a:x@1=6")
	for i, row := range rows {
		if row.Partial != (i < 2) {
			f.Errorf("piece %d has Partial = %t", i, row.Partial)
		}
	}
	f.wantScan(store.Scan{Batch: 3, Reversed: true, Caching: 1}, "r2 a:x@1=6", "r1 a:x@1=1 a:y@1=2 a:z@1=3", "r1 b:x@1=4 b:y@1=5")
}

func testLimitCountsRowsNotPieces(f *fixture) {
	f.write("r1 a:x@1=1 a:y@1=2", "r2 a:x@1=3 a:y@1=4", "r3 a:x@1=5")
	f.wantKeys(store.Scan{Limit: 2}, "r1 r2")
	f.wantKeys(store.Scan{Limit: 2, Batch: 1}, "r1 r1 r2 r2")
}

func testWideRowIsScannedInPieces(f *fixture) {
	f = f.newTable(store.NewTable("", "a"))
	const perPut = 10_000
	width, value := testsize.Pick(30_000, 1_000_000), bytes.Repeat([]byte("x"), 100)
	name := func(i int) []byte { return fmt.Appendf(nil, "%07d", i) }
	for first := 0; first < width; first += perPut {
		put := store.Put([]byte("wide"))
		for i := range perPut {
			put = put.Set("a", name(first+i), value)
		}
		f.mutate(put)
	}
	for _, scan := range []store.Scan{{AllowPartial: true}, {Batch: perPut}} {
		seen, pieces := 0, 0
		for piece, err := range f.Store.Scan(f.Context(), f.table, scan) {
			f.must(err)
			for _, c := range piece.Cells {
				if !bytes.Equal(c.Qualifier, name(seen)) {
					f.Fatalf("column %d is %q", seen, c.Qualifier)
				}
				seen++
			}
			if pieces++; !piece.Partial && seen < width {
				f.Errorf("the piece that ends at column %d is not marked partial", seen)
			}
		}
		if seen != width || pieces < 2 {
			f.Errorf("got %d columns in %d pieces, want %d in several", seen, pieces, width)
		}
	}
	if rows := f.scan(store.Scan{}); len(rows) != 1 || len(rows[0].Cells) != width || rows[0].Partial {
		f.Errorf("a plain scan gave %d results, want the one whole row", len(rows))
	}
}

func testGetManyKeepsOrderAndReportsEachFailure(f *fixture) {
	f.write("r1 a:q@1=1", "r2 a:q@1=2")
	rows, err := f.Store.GetMany(f.Context(), f.table, []store.Get{
		{Row: f.key("r2")}, {Row: f.key("none")}, {Row: f.key("r1"), Select: columns("nope:q")}, {Row: f.key("r1")},
	})
	for i, want := range []error{nil, nil, store.ErrNoFamily, nil} {
		f.wantError(store.ItemError(err, i), want)
	}
	if len(rows) != 4 || !rows[1].Empty() {
		f.Fatalf("got %v, want four rows, the second one empty", rows)
	}
	f.wantRows([]cell.Row{rows[0], rows[3]}, "r2 a:q@1=2", "r1 a:q@1=1")
	f.must(errorOf(f.Store.GetMany(f.Context(), f.table, nil)))
}

func testResultsBelongToTheCaller(f *fixture) {
	put := f.mutation("r1 a:q@T=kept")
	f.mutate(put)
	if put.Cells[0].Timestamp != cell.Latest {
		f.Error("the store stamped the caller's cell")
	}
	clear(put.Cells[0].Value)
	f.write("r2 a:q@1=next")
	clear(f.get("r1", newest).Cells[0].Value)
	rows := f.scan(store.Scan{Caching: 1})
	clear(f.scan(store.Scan{})[0].Cells[0].Value)
	f.wantRows(rows, "r1 a:q@T=kept", "r2 a:q@1=next")
}

func testScanDoesNotSeeLaterWrites(f *fixture) {
	f.write("r1 a:q@1=x", "r2 a:q@1=x", "r4 a:q@1=x")
	scan := store.Prefix(f.key(""))
	scan.Caching = 1
	var rows []cell.Row
	for row, err := range f.Store.Scan(f.Context(), f.table, scan) {
		f.must(err)
		if rows = append(rows, row); len(rows) == 1 {
			f.write("r2 a:q@2=y", "r3 a:q@2=y", "r4")
		}
	}
	f.wantRows(rows, "r1 a:q@1=x", "r2 a:q@1=x", "r4 a:q@1=x")
}

func testEndedContextFailsTheCall(f *fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	f.wantError(errorOf(f.Store.Get(ctx, f.table, store.Get{Row: f.key("r")})), context.Canceled)
	f.wantError(errorOf(f.Store.Mutate(ctx, f.table, f.mutation("r a:q@1=x"))), context.Canceled)
	f.wantError(errorOf(f.Store.Tables(ctx)), context.Canceled)
	var last error
	for _, err := range f.Store.Scan(ctx, f.table, store.Scan{}) {
		last = err
	}
	f.wantError(last, context.Canceled)
	f.wantGet(newest, "r")
}

// putAged writes one version, stamped age ago, with a TTL of its own unless that is zero.
func (f *fixture) putAged(line string, age, ttl time.Duration) {
	f.Helper()
	put := f.mutation(line)
	put.Cells[0].Timestamp, put.TTL = ago(age), ttl
	f.mutate(put)
}

func testFamilyTTLRunsFromTheTimestamp(f *fixture) {
	f.putAged("r t:dead@T=x", familyTTL+time.Minute, 0)
	f.putAged("r t:live@T=x", familyTTL-time.Hour, 0)
	f.wantGet(allVersions, "r t:live@T=x")
	f.wantScan(everything, "r t:live@T=x")
}

func testMinVersionsOutliveTheTTL(f *fixture) {
	f.write("r m:old@1=1 m:old@2=2 m:old@3=3 m:new@1=1 m:new@2=2 m:new@T=3")
	f.wantGet(allVersions, "r m:new@T=3 m:new@2=2 m:old@3=3 m:old@2=2")
}

func testExpiredCellRevealsOlderVersion(f *fixture) {
	f.write("r a:q@1=old")
	f.putAged("r a:q@T=expired", time.Hour, time.Minute)
	f.putAged("r b:q@T=live", time.Hour, 3*time.Hour)
	f.wantGet(newest, "r a:q@1=old b:q@T=live")
}

func testCellTTLCannotLengthenTheFamilys(f *fixture) {
	f.putAged("r t:q@T=x", 2*familyTTL, 10*familyTTL)
	f.wantGet(newest, "r")
}

func testMinVersionsDoNotOutliveCellTTL(f *fixture) {
	f.putAged("r m:q@T=x", time.Hour, time.Minute)
	f.wantGet(newest, "r")
}
