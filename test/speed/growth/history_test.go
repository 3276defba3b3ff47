package growth

import (
	"fmt"
	"os"
	"testing"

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
	get := func(db store.Store) func() {
		return func() {
			if row := must(db.Get(b.Context(), "t", store.Get{Row: key(0)})); len(row.Cells) != 3 {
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
	compare(fmt.Sprintf("A row, after %s increments", figures.Number(float64(*rows))), get(fresh), get(worn))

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
	label := fmt.Sprintf("A scan of the 1,000 rows left after %s deletes", figures.Number(float64(*rows)))
	compare(label, scan(fresh), scan(worn))
	check(worn.Compact(b.Context(), "t", store.Compaction{Major: true}))
	compare("The same, after a major compaction", scan(fresh), scan(worn))
	fmt.Println()
}
