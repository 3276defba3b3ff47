package embedded

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/widerow/widerow/store"
)

// Cost is counted in bytes allocated, which unlike time do not depend on the machine's load.
func TestEditingTheCatalogCostsTheSameAmongManyTables(t *testing.T) {
	s := must(OpenMemory(Options{}))
	defer s.Close()
	tables := 0
	costAmong := func(others int) uint64 {
		var costs []uint64
		for ; tables < others+21; tables++ {
			name := fmt.Sprint("t", tables)
			create := func() { ok(t, s.CreateTable(t.Context(), store.NewTable(name, "a"))) }
			if tables < others {
				create()
				continue
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			create()
			ok(t, s.DisableTable(t.Context(), name))
			runtime.ReadMemStats(&after)
			costs = append(costs, after.TotalAlloc-before.TotalAlloc)
		}
		slices.Sort(costs)
		return costs[len(costs)/2]
	}
	few, many := costAmong(500), costAmong(5000)
	if t.Logf("%d bytes among 500 tables, %d among 5,000", few, many); many > few*3/2 {
		t.Fail()
	}
}

func BenchmarkCreateTable(b *testing.B) {
	for _, others := range []int{500, 5000} {
		b.Run(fmt.Sprint("among ", others), func(b *testing.B) {
			s := must(OpenMemory(Options{}))
			defer s.Close()
			for i := range others {
				ok(b, s.CreateTable(b.Context(), store.NewTable(fmt.Sprint("other", i), "a")))
			}
			for i := 0; b.Loop(); i++ {
				ok(b, s.CreateTable(b.Context(), store.NewTable(fmt.Sprint("t", i), "a")))
			}
		})
	}
}
