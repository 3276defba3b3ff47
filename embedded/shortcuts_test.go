package embedded

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

var twoFamilies = store.Table{Name: "t", Families: []store.Family{{Name: "a"}, {Name: "b"}}}

func scannedRow(t testing.TB, s *Store, key []byte) []cell.Cell {
	if rows := scanAll(t, s, "t", store.Scan{Start: key, Stop: key, IncludeStop: true}); len(rows) > 0 {
		return rows[0].Cells
	}
	return nil
}

func loadRow(t testing.TB, s *Store, row cell.Row) {
	load := must(s.BulkLoad(t.Context()))
	ok(t, load.Add("t", row))
	ok(t, load.Commit())
	ok(t, load.Close())
}

// A scan never uses the row cache, so it is the judge of a get.
func TestCachedGetsAgreeWithScans(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	s := openWith(t, Options{}, twoFamilies)
	for row := range 300 {
		key := rowKey(row)
		mutation := func() store.Mutation {
			family, qualifier, timestamp := "ab"[random.IntN(2):][:1], []byte("xyz")[random.IntN(3):][:1], random.Int64N(4)
			switch random.IntN(12) {
			case 0:
				return store.Delete(key).DeleteVersion(family, qualifier, timestamp)
			case 1:
				return store.Delete(key).DeleteFamilyVersion(family, timestamp)
			case 2:
				return store.Increment(key).Add(family, qualifier, 1)
			case 3:
				expired := store.Put(key).SetAt(family, qualifier, timestamp, number(0))
				expired.TTL = time.Second
				return expired
			}
			return store.Put(key).SetAt(family, qualifier, timestamp, number(random.Int64()))
		}
		for range 12 {
			switch random.IntN(200) {
			case 0:
				loadRow(t, s, cell.Row{Key: key, Cells: store.Put(key).SetAt("a", []byte("loaded"), 1, number(random.Int64())).Cells})
			case 1:
				must(s.Batch(ctx, "t", []store.Mutation{store.Put(key).Set("b", q, q)}))
				must(s.Get(ctx, "t", store.Get{Row: key}))
				ok(t, s.AlterTable(ctx, store.Table{Name: "t", Families: twoFamilies.Families[:1]}))
				ok(t, s.AlterTable(ctx, twoFamilies))
			default:
				must(s.Batch(ctx, "t", []store.Mutation{mutation(), mutation()}[random.IntN(2):]))
			}
			got := must(s.Get(ctx, "t", store.Get{Row: key})).Cells
			if want := scannedRow(t, s, key); !reflect.DeepEqual(got, want) {
				t.Fatalf("row %s: a get gives %v, a scan %v", key, got, want)
			}
			for i := range got {
				clear(got[i].Value) // the caller owns it
			}
		}
	}
}

func TestAGetIsNeverOlderThanAnEarlierScan(t *testing.T) {
	s, key := openWith(t, Options{}, twoFamilies), rowKey(0)
	var done atomic.Bool
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for !done.Load() {
				scanned := cell.Row{Cells: scannedRow(t, s, key)}.Value("a", q)
				if got := must(s.Get(t.Context(), "t", store.Get{Row: key})).Value("a", q); string(got) < string(scanned) {
					t.Errorf("a scan saw %x, and then a get %x", scanned, got)
					return
				}
			}
		})
	}
	for i := range int64(3000) {
		put := store.Put(key).SetAt("a", q, i, number(i))
		must(s.Batch(t.Context(), "t", []store.Mutation{put, put}[i%2:]))
	}
	done.Store(true)
	readers.Wait()
}

func TestScansJumpOverDeletedRowsAndMissNothing(t *testing.T) {
	const rows, first, last = 3000, 10, 2989
	ctx, s := t.Context(), openWith(t, Options{}, twoFamilies)
	var puts, deletes []store.Mutation
	want := map[string]bool{}
	for i := range rows {
		puts = append(puts, store.Put(rowKey(i)).SetAt("ab"[i%2:][:1], q, 1, q))
		if first <= i && i <= last {
			deletes = append(deletes, store.DeleteUpTo(rowKey(i), 5))
		} else {
			want[string(rowKey(i))] = true
		}
	}
	must(s.Batch(ctx, "t", puts))
	must(s.Batch(ctx, "t", deletes))
	table := must(s.catalog.Load().table("t"))

	check := func(when string) {
		t.Helper()
		for _, scan := range []store.Scan{{}, {Reversed: true}, {Select: store.Select{Filter: filter.And{}}}} {
			got := map[string]bool{}
			for _, row := range scanAll(t, s, "t", scan) {
				got[string(row.Key)] = true
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, scan %+v: got %d rows, want %d", when, scan, len(got), len(want))
			}
		}
	}
	awaitGap := func(from, to int) {
		t.Helper()
		wanted := fmt.Sprintf("{%s %s}", rowKey(from), rowKey(to))
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
			check("before the survey")
			loads, _ := s.db.Loads()
			if state := table.gaps.state.Load(); state != nil && state.loads == loads {
				for _, gap := range state.known {
					if fmt.Sprintf("%s", gap) == wanted {
						return
					}
				}
			}
		}
		t.Fatalf("no gap %s was found", wanted)
	}

	awaitGap(first, last+1)
	check("with a gap")
	for _, reversed := range []bool{false, true} {
		scanner := must(s.newScanner(table, store.Region{Table: "t"}, store.Scan{Reversed: reversed}, func([]byte) { t.Error("the scan read the gap") }))
		ok(t, scanner.Next(ctx, new(store.Page), store.PageLimits{}))
		ok(t, scanner.Close())
	}
	while := filter.WhileMatch{Filter: must(filter.Parse("RowFilter(!=, 'binary:" + string(rowKey(1500)) + "')"))}
	if got := scanAll(t, s, "t", store.Scan{Select: store.Select{Filter: while}}); len(got) != first {
		t.Errorf("a scan that a deleted row ends has %d rows, want %d", len(got), first)
	}
	if raw := scanAll(t, s, "t", store.Scan{Raw: true}); len(raw) != rows {
		t.Errorf("a raw scan has %d rows, want %d", len(raw), rows)
	}

	must(s.Mutate(ctx, "t", store.Put(rowKey(2800)).Set("a", q, q)))
	want[string(rowKey(2800))] = true
	check("after a put into the gap")

	awaitGap(first, 2800)
	loadRow(t, s, cell.Row{Key: rowKey(1500), Cells: store.Put(nil).SetAt("b", q, 9, q).Cells})
	want[string(rowKey(1500))] = true
	check("after a load into the gap")
	awaitGap(1501, 2800)
	check("with two gaps")
}
