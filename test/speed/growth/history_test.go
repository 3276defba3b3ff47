package growth

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/test/speed/figures"
)

func key(i int) []byte { return fmt.Appendf(nil, "row%09d", i) }

func writeEach(b *testing.B, db store.Store, from, to int, mutation func(i int) store.Mutation) {
	for ; from < to; from += 1000 {
		var batch []store.Mutation
		for i := from; i < min(to, from+1000); i++ {
			batch = append(batch, mutation(i))
		}
		must(db.Batch(b.Context(), "t", batch))
	}
}

// BenchmarkHistory sets each read beside the same one in a table with no past.
func BenchmarkHistory(b *testing.B) {
	put := func(i int) store.Mutation {
		return store.Put(key(i)).Set("d", []byte("a"), make([]byte, 100)).Set("d", []byte("z"), make([]byte, 100))
	}
	increment := func(int) store.Mutation { return store.Increment(key(0)).Add("d", []byte("n"), 1) }
	get := func(db store.Store, versions int) func() {
		return func() {
			if row := must(db.Get(b.Context(), "t", store.Get{Row: key(0), Select: store.Select{Versions: versions}})); len(row.Cells) != 3 {
				b.Fatalf("the counter's row has %d cells, want 3", len(row.Cells))
			}
		}
	}
	fresh, worn := newTable(b), newTable(b)
	for db, increments := range map[store.Store]int{fresh: 1, worn: *rows} {
		writeEach(b, db, 0, 1, put)
		writeEach(b, db, 0, increments, increment)
	}
	figures.Header(os.Stdout, "In the library, µs", "With no past", "With it", "Growth")
	compare(fmt.Sprintf("A row, after %s increments", figures.Number(float64(*rows))), get(fresh, 1), get(worn, 1))
	compare("The same, by a get that the row cache does not serve", get(fresh, 2), get(worn, 2))

	const kept = 1000
	scan := func(db store.Store) func() {
		return func() {
			found := 0
			for _, err := range db.Scan(b.Context(), "t", store.Scan{}) {
				check(err)
				found++
			}
			if found != kept {
				b.Fatalf("scanned %d rows, want %d", found, kept)
			}
		}
	}
	fresh, worn = newTable(b), newTable(b)
	writeEach(b, fresh, *rows, *rows+kept, put)
	writeEach(b, worn, 0, *rows+kept, put)
	writeEach(b, worn, 0, *rows, func(i int) store.Mutation { return store.Delete(key(i)) })
	label := fmt.Sprintf("The first scan of the 1,000 rows left after %s deletes", figures.Number(float64(*rows)))
	once := func(read func()) float64 {
		start := time.Now()
		read()
		return time.Since(start).Seconds() * 1e6
	}
	before, after := once(scan(fresh)), once(scan(worn))
	figures.Row(os.Stdout, label, figures.Number(before), figures.Number(after), figures.Number(after/before)+"×")
	time.Sleep(2 * time.Duration(after) * time.Microsecond) // the store now surveys the same rows
	compare("Later scans", scan(fresh), scan(worn))
	check(worn.Compact(b.Context(), "t", store.Compaction{Major: true}))
	compare("The same, after a major compaction", scan(fresh), scan(worn))
	fmt.Println()
}
