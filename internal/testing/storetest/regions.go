package storetest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

var regionRules = []rule{
	testSplitAtMakesARegionAndKeepsTheRows,
	testSplitRegionFindsTheMiddle,
	testScansAcrossRegions,
	testStatusCountsEachRegionsRequests,
}

func (f *fixture) regions() []store.Region {
	f.Helper()
	regions, err := f.Store.Regions(f.Context(), f.table)
	f.must(err)
	return regions
}

// wantRegions expects regions that start at these keys and leave no gap.
func (f *fixture) wantRegions(starts ...string) {
	f.Helper()
	var gotStarts, gotEnds []string
	for _, r := range f.regions() {
		if gotStarts, gotEnds = append(gotStarts, string(r.Start)), append(gotEnds, string(r.End)); r.Table != f.table {
			f.Errorf("a region belongs to table %q", r.Table)
		}
	}
	if !slices.Equal(gotStarts, starts) || !slices.Equal(gotEnds, slices.Concat(starts[1:], []string{""})) {
		f.Errorf("the regions start at %q and end at %q; want starts %q", gotStarts, gotEnds, starts)
	}
}

func testSplitAtMakesARegionAndKeepsTheRows(f *fixture) {
	f = f.newTable(store.NewTable("", "a"))
	f.write("a a:q@1=x", "m a:q@1=x", "z a:q@1=x")
	parent := f.regions()[0].Name()
	f.must(f.Store.SplitAt(f.Context(), f.table, []byte("m")))
	f.wantRegions("", "m")
	f.write("n a:q@1=x")
	f.wantKeys(store.Scan{}, "a m n z")
	f.wantKeys(reversed(store.Scan{}), "z n m a")
	f.wantError(f.Store.SplitAt(f.Context(), f.table, []byte("m")), store.ErrInvalid)
	f.wantError(f.Store.SplitRegion(f.Context(), parent), store.ErrNoRegion)
}

func testSplitRegionFindsTheMiddle(f *fixture) {
	f = f.newTable(store.Table{Families: []store.Family{family("a").With("BLOCKSIZE", "1024")}})
	f.wantError(f.Store.SplitRegion(f.Context(), f.regions()[0].Name()), store.ErrInvalid)
	const rows = 1000
	puts := make([]store.Mutation, rows)
	for i := range puts {
		puts[i] = store.Put(fmt.Appendf(nil, "%03d", i)).Set("a", nil, bytes.Repeat([]byte("x"), 200))
	}
	f.batch(puts...)
	f.must(f.Store.Flush(f.Context(), f.table))
	f.must(f.Store.SplitRegion(f.Context(), f.regions()[0].Name()))
	if regions := f.regions(); len(regions) != 2 || string(regions[1].Start) < "250" || string(regions[1].Start) > "750" {
		f.Errorf("got regions %+v, want two that meet near row 500", regions)
	}
	if got := len(f.scan(store.Scan{})); got != rows {
		f.Errorf("got %d rows after the split, want %d", got, rows)
	}
}

func testScansAcrossRegions(f *fixture) {
	f = f.newTable(store.NewTable("", "a"), "m", "c", "k")
	f.wantRegions("", "c", "k", "m") // the third stays empty
	const beforeC = `b\xff\xff\xff\xff\xff\xff\xff\xff\xff`
	f.batch(f.mutations("z a:q@1=x", "a a:q@1=x", beforeC+" a:q@1=stop", "m a:q@1=x", "c a:q@1=x", "d a:q@1=x", "n a:q@1=x")...)
	c, m := []byte("c"), []byte("m")
	whileX := language("WHILE ValueFilter(=, 'binary:x')")
	for _, test := range []struct {
		rule string
		scan store.Scan
		keys string
	}{
		{"EmptyBoundsAreOpen", store.Scan{}, "a " + beforeC + " c d m n z"},
		{"ReversedMissesNothingBelowABoundary", reversed(store.Scan{}), "z n m d c " + beforeC + " a"},
		{"StartIsIncludedAndStopIsNot", bounded("c", "m"), "c d"},
		{"BoundFlagsInvertThat", store.Scan{Start: c, Stop: m, ExcludeStart: true, IncludeStop: true}, "d m"},
		{"ReversedStartsAtTheHighKey", reversed(bounded("m", "c")), "m d"},
		{"ReversedBoundFlags", store.Scan{Start: m, Stop: c, ExcludeStart: true, IncludeStop: true, Reversed: true}, "d c"},
		{"EqualBoundsHoldNothing", bounded("d", "d"), ""},
		{"EqualBoundsWithIncludeStopHoldTheRow", store.Scan{Start: c, Stop: c, IncludeStop: true}, "c"},
		{"BackwardBoundsHoldNothing", bounded("n", "d"), ""},
		{"LimitSpansRegions", store.Scan{Start: c, Limit: 3, Caching: 2}, "c d m"},
		{"ReversedLimit", store.Scan{Limit: 4, Reversed: true}, "z n m d"},
		{"PageCountsPerRegion", where(filter.Page{Size: 1}), "a c m"},
		{"WhileMatchGoesOnInTheNextRegion", where(whileX), "a c d m n z"},
		{"WhileMatchEndsTheScanWithAnEmptyReply", store.Scan{Select: store.Select{Filter: whileX}, Caching: 1}, "a"},
	} {
		f.run(test.rule, func(f *fixture) { f.wantKeys(test.scan, test.keys) })
	}
	f.run("ScanCanBeLeftEarly", func(f *fixture) {
		for _, err := range f.Store.Scan(f.Context(), f.table, store.Scan{Caching: 1}) {
			f.must(err)
			break
		}
		f.wantKeys(bounded("m", ""), "m n z")
	})
}

func testStatusCountsEachRegionsRequests(f *fixture) {
	f = f.newTable(store.NewTable("", "a"), "m")
	f.write("x a:q@1=x", "y a:q@1=x")
	f.get("x", newest)
	regions := f.regions()
	loads := map[string]store.RegionLoad{}
	f.eventually("the status shows two writes and a read", func() bool {
		status, err := f.Store.Status(f.Context())
		f.must(err)
		if status.Version == "" || status.ClusterID == "" || len(status.Servers) == 0 {
			f.Fatalf("the status lacks a version, an id or a server: %+v", status)
		}
		for _, server := range status.Servers {
			for _, load := range server.Regions {
				loads[string(load.Name)] = load
			}
		}
		busy := loads[string(regions[1].Name())]
		return busy.Writes >= 2 && busy.Reads >= 1
	})
	if idle := loads[string(regions[0].Name())]; idle.Table != f.table || idle.Writes != 0 {
		f.Errorf("the idle region has the load %+v", idle)
	}
}
