package storetest

import (
	"strconv"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
)

var deleteRules = []rule{
	testPutAfterDeleteIsNeverLost,
	testDeleteVersionHidesOneTimestampOfAColumn,
	testDeleteColumnHidesItsTimestampAndEarlier,
	testDeleteFamilyVersionHidesOneTimestampOfAFamily,
	testDeleteFamilyHidesItsTimestampAndEarlier,
	testRowDeleteMarksEveryFamily,
	testRowDeleteSparesFutureCells,
	testDeleteUpToSparesLaterCells,
	testUnstampedVersionDeletesTargetTheNewestInTurn,
	testUnstampedVersionDeleteOfNothingIsStampedNow,
	testDeleteMasksLaterPutWithOlderTimestamp,
	testSurplusVersionReappearsWhenNewerIsDeleted,
	testMarkerBeyondTheTimeRangeStillHides,
	testKeepDeletedCellsShowsThePast,
	testRawScanReturnsMarkersBeforeThePutsTheyHide,
	testRawScanCannotNameColumns,
	testDeleteAndPutInOneRequestLoseThePut,
	testEmptyQualifierIsAColumnOfItsOwn,
}

const threeVersions = "r v:x@1=1 v:x@2=2 v:x@3=3 v:y@2=4 b:x@2=5"

func testDeleteVersionHidesOneTimestampOfAColumn(f *fixture) {
	f.write(threeVersions, "r v:x@2!Delete")
	f.wantGet(allVersions, "r b:x@2=5 v:x@3=3 v:x@1=1 v:y@2=4")
}

func testDeleteColumnHidesItsTimestampAndEarlier(f *fixture) {
	f.write(threeVersions, "r v:x@2!DeleteColumn")
	f.wantGet(allVersions, "r b:x@2=5 v:x@3=3 v:y@2=4")
}

func testDeleteFamilyVersionHidesOneTimestampOfAFamily(f *fixture) {
	f.write(threeVersions, "r v:@2!DeleteFamilyVersion")
	f.wantGet(allVersions, "r b:x@2=5 v:x@3=3 v:x@1=1")
	f.wantGet(columns("v:y"), "r")
}

func testDeleteFamilyHidesItsTimestampAndEarlier(f *fixture) {
	f.write(threeVersions, "r v:@2!DeleteFamily")
	f.wantGet(allVersions, "r b:x@2=5 v:x@3=3")
	f.wantScan(reversed(store.Scan{Select: columns("v:y")}))
}

func testRowDeleteMarksEveryFamily(f *fixture) {
	f.write("r a:q@1=x", "r")
	f.wantScan(everything)
	f.wantScan(raw, "r a:@T!DeleteFamily a:q@1=x b:@T!DeleteFamily k:@T!DeleteFamily m:@T!DeleteFamily t:@T!DeleteFamily v:@T!DeleteFamily")
}

func testRowDeleteSparesFutureCells(f *fixture) {
	f.write("r a:past@1=x a:future@9000000000000=y", "r")
	f.wantGet(newest, "r a:future@T=y")
}

func testDeleteUpToSparesLaterCells(f *fixture) {
	f.write(threeVersions)
	f.mutate(store.DeleteUpTo(f.key("r"), 2))
	f.wantGet(allVersions, "r v:x@3=3")
}

func testUnstampedVersionDeletesTargetTheNewestInTurn(f *fixture) {
	f.write(threeVersions, "r v:x@T!Delete v:x@T!Delete")
	f.wantGet(allVersions, "r b:x@2=5 v:x@1=1 v:y@2=4")
	f.write("r v:x@T!Delete")
	f.wantGet(allVersions, "r b:x@2=5 v:y@2=4")
}

func testUnstampedVersionDeleteOfNothingIsStampedNow(f *fixture) {
	f.write("r v:x@T!Delete")
	f.wantScan(raw, "r v:x@T!Delete")
}

func testDeleteMasksLaterPutWithOlderTimestamp(f *fixture) {
	f.write("r a:q@20!DeleteColumn", "r a:q@10=older", "r a:q@20=same")
	f.wantGet(newest, "r")
	f.write("r a:q@21=newer")
	f.wantGet(newest, "r a:q@21=newer")
}

func testSurplusVersionReappearsWhenNewerIsDeleted(f *fixture) {
	f.write("r a:q@1=old", "r a:q@2=new", "r a:q@T!Delete")
	f.wantGet(newest, "r a:q@1=old")
}

func testMarkerBeyondTheTimeRangeStillHides(f *fixture) {
	f.write("r v:x@1=1 a:x@1=2", "r v:x@9!DeleteColumn a:@9!DeleteFamily")
	f.wantGet(between(0, 5), "r")
}

func testKeepDeletedCellsShowsThePast(f *fixture) {
	f.write("r k:x@1=1 k:y@1=2", "r k:x@5!DeleteColumn k:@9!DeleteFamily")
	f.wantGet(between(0, 5), "r k:x@1=1 k:y@1=2")
	f.wantGet(between(0, 9), "r k:y@1=2")
	f.wantGet(allVersions, "r")
}

func testRawScanReturnsMarkersBeforeThePutsTheyHide(f *fixture) {
	f.write("r a:@2=0 a:q@1=1 a:q@2=2", "r a:q@2!Delete a:q@2!DeleteColumn a:@2!DeleteFamilyVersion a:@1!DeleteFamily")
	f.wantScan(raw, "r a:@2!DeleteFamilyVersion a:@2=0 a:@1!DeleteFamily a:q@2!DeleteColumn a:q@2!Delete a:q@2=2 a:q@1=1")
	f.write("r b:@3!DeleteFamilyVersion b:@3!DeleteColumn")
	f.wantScan(store.Scan{Raw: true, Select: between(3, 4)}, "r b:@3!DeleteColumn b:@3!DeleteFamilyVersion")
	seeking := store.Select{Families: []string{"a"}, Versions: store.AllVersions, Filter: filter.Timestamps{Timestamps: []int64{1}, CanSeek: true}}
	f.wantScan(store.Scan{Raw: true, Select: seeking}, "r a:@1!DeleteFamily a:q@1=1")
	f.wantScan(store.Scan{Raw: true, Select: between(1, 2)}, "r a:@1!DeleteFamily a:q@1=1")
}

func testRawScanCannotNameColumns(f *fixture) {
	f.wantError(errorOf(f.tryScan(store.Scan{Raw: true, Select: columns("a:q")})), store.ErrInvalid)
}

func testDeleteAndPutInOneRequestLoseThePut(f *fixture) {
	f.apply(nil, f.mutations("r1 a:q@T!DeleteColumn", "r1 a:q@T=lost a:other@T=kept")...)
	f.batch(f.mutations("r2 a:q@T!DeleteColumn", "r2 a:q@T=lost a:other@T=kept")...)
	f.wantScan(everything, "r1 a:other@T=kept", "r2 a:other@T=kept")
}

func testEmptyQualifierIsAColumnOfItsOwn(f *fixture) {
	f.write("r1 a:@1=0 a:q@1=1", "r1 a:@5!DeleteColumn", "r2 a:@9=0 a:q@1=1", "r2 a:@5!DeleteFamily")
	f.wantScan(everything, "r1 a:q@1=1", "r2 a:@9=0")
}

func testPutAfterDeleteIsNeverLost(f *fixture) {
	f.widerowOnly("it hides a put in the same millisecond as a delete")
	for round := range testsize.Pick(200, 10_000) {
		line := "r a:q@T=" + strconv.Itoa(round)
		f.write("r", line)
		if f.wantGet(newest, line); f.Failed() {
			return
		}
	}
}
