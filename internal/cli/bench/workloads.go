package bench

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/widerow/widerow/store"
)

const (
	family     = "f"
	columns    = 10
	valueBytes = 100
	batchRows  = 100
	scanRows   = 50
	counters   = 100
	regions    = 8
)

// workload is one kind of call. A call returns how many rows it read or wrote, or
// zero once there is nothing left to do.
type workload struct {
	name  string
	timed bool
	call  func(*caller, context.Context) (rows int, err error)
}

var workloads = []workload{
	{"batch", false, (*caller).batch},
	{"get", true, (*caller).get},
	{"scan", true, (*caller).scan},
	{"put", true, (*caller).put},
	{"increment", true, (*caller).increment},
}

type table struct {
	db     store.Store
	name   string
	rows   int
	loaded atomic.Int64
}

func (t *table) create(ctx context.Context) error {
	var splits [][]byte
	for i := 1; i < regions; i++ {
		splits = append(splits, fmt.Appendf(nil, "%02x", i*256/regions))
	}
	return t.db.CreateTable(ctx, store.Table{Name: t.name, Families: []store.Family{{Name: family}}}, splits...)
}

// key reverses the row number's bits, which spreads any run of rows over the regions.
func key(row int) []byte { return fmt.Appendf(nil, "%016x", bits.Reverse64(uint64(row))) }

// caller is one thread's state.
type caller struct {
	table *table
	noise []byte // values are cut from it; storage cannot compress them away
	rows  int64
	nanos *hdrhistogram.Histogram
}

func newCaller(t *table) *caller {
	noise := make([]byte, 256<<10)
	for i := range noise {
		noise[i] = byte('a' + rand.N(26))
	}
	return &caller{table: t, noise: noise, nanos: newHistogram()}
}

func (c *caller) anyKey() []byte { return key(rand.N(c.table.rows)) }

func (c *caller) fill(row []byte) store.Mutation {
	m := store.Put(row)
	for column := range byte(columns) {
		m = m.Set(family, []byte{'c', '0' + column}, c.noise[rand.N(len(c.noise)-valueBytes):][:valueBytes])
	}
	return m
}

func (c *caller) batch(ctx context.Context) (int, error) {
	end := int(c.table.loaded.Add(batchRows))
	var puts []store.Mutation
	for row := end - batchRows; row < min(end, c.table.rows); row++ {
		puts = append(puts, c.fill(key(row)))
	}
	if len(puts) == 0 {
		return 0, nil
	}
	_, err := c.table.db.Batch(ctx, c.table.name, puts)
	return len(puts), err
}

func (c *caller) get(ctx context.Context) (int, error) {
	wanted := c.anyKey()
	row, err := c.table.db.Get(ctx, c.table.name, store.Get{Row: wanted})
	if err == nil && len(row.Cells) != columns {
		err = fmt.Errorf("row %s has %d cells, but %d were written", wanted, len(row.Cells), columns)
	}
	return 1, err
}

func (c *caller) scan(ctx context.Context) (rows int, _ error) {
	start := c.anyKey()
	for _, err := range c.table.db.Scan(ctx, c.table.name, store.Scan{Start: start, Limit: scanRows}) {
		if err != nil {
			return 0, err
		}
		rows++
	}
	if rows == 0 {
		return 0, fmt.Errorf("row %s was written, but is missing", start)
	}
	return rows, nil
}

func (c *caller) put(ctx context.Context) (int, error) {
	_, err := c.table.db.Mutate(ctx, c.table.name, c.fill(c.anyKey()))
	return 1, err
}

func (c *caller) increment(ctx context.Context) (int, error) {
	_, err := c.table.db.Mutate(ctx, c.table.name, store.Increment(key(rand.N(counters))).Add(family, []byte("n"), 1))
	return 1, err
}
