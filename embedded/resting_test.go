package embedded

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

func scannerOf(t *testing.T, s *Store, scan store.Scan) store.Scanner {
	t.Helper()
	sc := must(s.OpenScanner(must(s.Regions(t.Context(), "t"))[0], scan))
	t.Cleanup(func() { ok(t, sc.Close()) })
	return sc
}

// scribble writes puts and every kind of marker all over a few small rows.
func scribble(t *testing.T, s *Store, random *rand.Rand, writes int) {
	for range writes {
		row, family, stamp := rowKey(random.IntN(12)), "ab"[random.IntN(2):][:1], random.Int64N(40)
		qualifier := []byte([]string{"", "p", "q", "q\x00"}[random.IntN(4)])
		m := store.Put(row).SetAt(family, qualifier, stamp, fmt.Append(nil, random.IntN(1000)))
		switch random.IntN(20) {
		case 0:
			m = store.Delete(row).DeleteVersion(family, qualifier, stamp)
		case 1:
			m = store.Delete(row).DeleteColumn(family, qualifier, stamp/2)
		case 2:
			m = store.Delete(row).DeleteFamilyVersion(family, stamp)
		case 3:
			m = store.Delete(row).DeleteFamily(family, stamp/2)
		}
		must(s.Mutate(t.Context(), "t", m))
	}
}

// The scans outnumber maxResting and take turns, so each is parked after every cell
// that a page may end at, while the table is overwritten and compacted.
func TestAParkedScanKeepsItsViewAndItsPlace(t *testing.T) {
	s := openWith(t, Options{}, store.Table{Name: "t", Families: []store.Family{store.Family{Name: "a"}.WithVersions(3), {Name: "b"}}})
	random := rand.New(rand.NewPCG(1, 2))
	scribble(t, s, random, 300)

	type reading struct {
		scan      store.Scan
		scanner   store.Scanner
		got, want []string
	}
	list := func(rows []cell.Row) (cells []string) {
		for _, row := range rows {
			for _, c := range row.Cells {
				cells = append(cells, fmt.Sprintf("%s/%s:%q@%d %v=%s", row.Key, c.Family, c.Qualifier, c.Timestamp, c.Kind, c.Value))
			}
		}
		return cells
	}
	var readings []*reading
	for _, selection := range []store.Select{
		{},
		{Versions: store.AllVersions},
		{Columns: []store.Column{{Family: "a", Qualifier: q}}, Families: []string{"b"}},
		{Filter: filter.ColumnPrefix{Prefix: q}},
		{Filter: must(filter.Parse("SingleColumnValueFilter('a', 'q', >, 'binary:2', true, true)"))},
	} {
		for _, scan := range []store.Scan{{}, {Reversed: true}, {Raw: true}, {Raw: true, Reversed: true}} {
			if scan.Select, scan.AllowPartial = selection, true; scan.Raw && len(selection.Columns) > 0 {
				continue
			}
			r := &reading{scan: scan, want: list(scanAll(t, s, "t", scan)), scanner: scannerOf(t, s, scan)}
			if readings = append(readings, r); len(r.want) == 0 {
				t.Fatalf("%+v finds nothing", scan)
			}
		}
	}
	for turn, more := 0, true; more; turn++ {
		if scribble(t, s, random, 5); turn%10 == 0 {
			ok(t, s.Compact(t.Context(), "t", store.Compaction{Major: true}))
		}
		more = false
		for _, r := range readings {
			var page store.Page
			ok(t, r.scanner.Next(t.Context(), &page, store.PageLimits{Bytes: 1}))
			r.got, more = append(r.got, list(page.Rows)...), more || page.More
		}
	}
	for _, r := range readings {
		if !reflect.DeepEqual(r.got, r.want) {
			t.Errorf("%+v:\ngot  %v\nwant %v", r.scan, r.got, r.want)
		}
	}
}

func TestAbandonedScannersHoldNoWriteBuffersAndFewBlocks(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	abandon := func() {
		ok(t, scannerOf(t, s, store.Scan{}).Next(t.Context(), new(store.Page), store.PageLimits{Results: 1}))
	}
	for range 10 {
		fill(t, s, 10, asIs)
		abandon()
	}
	ok(t, s.Compact(t.Context(), "t", store.Compaction{}))
	fill(t, s, 10, asIs)
	// Pebble keeps one old write buffer for reuse.
	eventually(t, "old write buffers and files to go", func() bool {
		m := s.db.Metrics()
		return m.MemTable.ZombieCount <= 1 && m.Table.ZombieCount == 0
	})

	ok(t, s.Compact(t.Context(), "t", store.Compaction{}))
	for range 100 {
		abandon()
	}
	eventually(t, "all but a few scanners to leave the one file", func() bool { return s.db.Metrics().TableIters <= maxResting })
}

func TestAScanFailsWhenAFamilyThatItReadsIsDropped(t *testing.T) {
	s := openWith(t, Options{}, twoFamilies)
	fill(t, s, 10, func(m store.Mutation) store.Mutation { return m.Set("b", q, q) })
	whole, spared := scannerOf(t, s, store.Scan{}), scannerOf(t, s, store.Scan{Select: store.Select{Families: []string{"a"}}})
	var page store.Page
	for _, sc := range []store.Scanner{whole, spared} {
		ok(t, sc.Next(t.Context(), &page, store.PageLimits{Results: 1}))
	}
	ok(t, s.AlterTable(t.Context(), store.NewTable("t", "a")))
	if err := whole.Next(t.Context(), &page, store.PageLimits{}); !errors.Is(err, store.ErrNoRegion) {
		t.Errorf("got %d rows and %v, want ErrNoRegion", len(page.Rows), err)
	}
	if ok(t, spared.Next(t.Context(), &page, store.PageLimits{})); len(page.Rows) != 9 {
		t.Errorf("a scan of the other family went on with %d rows, want 9", len(page.Rows))
	}
}
