package rowcache

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
)

var key, era = []byte("k"), Era{Table: 1}

func put(family, qualifier string, timestamp int64, value string) cell.Cell {
	return cell.Cell{Family: family, Qualifier: []byte(qualifier), Timestamp: timestamp, Kind: cell.Put, Value: []byte(value)}
}

func rowOf(cells ...cell.Cell) cell.Row { return cell.Row{Key: key, Cells: cells} }

func miss(c *Cache, key []byte) Miss {
	_, m, _ := c.Get("t", key, era, nil)
	return m
}

func has(c *Cache, key []byte, era Era) bool {
	_, _, found := c.Get("t", key, era, nil)
	return found
}

func TestAReadThatOverlapsAWriteIsNotKept(t *testing.T) {
	c := New(1 << 20)
	before := miss(c, key)
	w := c.BeginWrite("t", key, era)
	during := miss(c, key)
	w.End()
	for _, m := range []Miss{before, during} {
		if m.Keep(rowOf()); has(c, key, era) {
			t.Fatal("a row that may be old was kept")
		}
	}
	if miss(c, key).Keep(rowOf()); !has(c, key, era) {
		t.Error("a row read after the write was not kept")
	}
	if has(c, key, Era{Table: 1, Loads: 1}) {
		t.Error("the row was found in another era")
	}
}

func TestAWriteUpdatesOrForgetsItsRow(t *testing.T) {
	a, b := put("f", "a", 5, "old"), put("ff", "", 5, "名")
	expiring, marker := put("f", "a", 6, "x"), cell.Cell{Family: "f", Timestamp: 1, Kind: cell.DeleteFamily}
	expiring.TTL = time.Hour
	for name, test := range map[string]struct{ stored, want []cell.Cell }{
		"newer":      {[]cell.Cell{put("f", "a", 6, "new")}, []cell.Cell{put("f", "a", 6, "new"), b}},
		"same time":  {[]cell.Cell{put("f", "a", 5, "1"), put("f", "a", 5, "2")}, []cell.Cell{put("f", "a", 5, "2"), b}},
		"older":      {[]cell.Cell{put("f", "a", 4, "new")}, []cell.Cell{a, b}},
		"new column": {[]cell.Cell{put("f", "b", 1, "")}, []cell.Cell{a, put("f", "b", 1, ""), b}},
		"expiring":   {stored: []cell.Cell{expiring}},
		"marker":     {stored: []cell.Cell{marker}},
		"too large":  {stored: []cell.Cell{put("f", "b", 1, string(make([]byte, MaxRowSize-40)))}},
	} {
		c := New(64 << 20)
		miss(c, key).Keep(rowOf(a, b))
		w := c.BeginWrite("t", key, era)
		if w.Apply(test.stored); has(c, key, era) {
			t.Errorf("%s: the row is found during the write", name)
		}
		w.EndApplied()
		if got, _, found := c.Get("t", key, era, nil); found != (test.want != nil) || !reflect.DeepEqual(got.Cells, test.want) {
			t.Errorf("%s: got %v, want %v", name, got.Cells, test.want)
		}
	}
}

func TestRowsInUseOutlastOthersWithinTheSize(t *testing.T) {
	const size, value = 4 << 20, 1000
	c := New(size)
	keep := func(key []byte) {
		miss(c, key).Keep(cell.Row{Key: key, Cells: []cell.Cell{put("f", "q", 1, string(make([]byte, value)))}})
	}
	keep(key)
	for i := range 5 * size / value {
		if keep(fmt.Append(nil, i)); !has(c, key, era) {
			t.Fatalf("the busy row went after %d others", i)
		}
	}
	rows := 0
	for i := range c.shards {
		rows += len(c.shards[i].young) + len(c.shards[i].old)
	}
	if rows*value > size || rows*value < size/4 {
		t.Errorf("%d rows of %d bytes are held in a cache of %d", rows, value, size)
	}
}
