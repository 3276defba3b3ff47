package transfer

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// A batch is sent when it reaches either size. Each lane has one in flight.
const (
	batchMutations = 1000
	batchBytes     = 2 << 20
	lanes          = 4
)

// LoaderOptions tune [NewLoader].
type LoaderOptions struct {
	// Created names the tables that this job made, and that nobody else writes.
	Created []string
}

// NewLoader returns the fastest safe way to fill tables of s. Rows of the created
// tables go through the store's bulk loader, if it has one. All others go as
// batches of puts and deletes, which may become visible before the commit and stay
// if the load is closed without one.
func NewLoader(ctx context.Context, s store.Store, opts LoaderOptions) (store.Load, error) {
	l := &loader{seed: maphash.MakeSeed()}
	for i := range l.lanes {
		l.lanes[i] = lane{ctx: ctx, store: s, pending: map[string][]store.Mutation{}}
	}
	if bulk, ok := s.(store.BulkLoader); ok && len(opts.Created) > 0 {
		var err error
		if l.bulk, err = bulk.BulkLoad(ctx); err != nil {
			return nil, err
		}
		l.created = slices.Clone(opts.Created)
	}
	return l, nil
}

type loader struct {
	bulk    store.Load
	created []string // empty without a bulk load
	// A row always takes the same lane, so its writes keep their order.
	lanes [lanes]lane
	seed  maphash.Seed
}

func (l *loader) Add(table string, row cell.Row) error {
	if slices.Contains(l.created, table) {
		return l.bulk.Add(table, row)
	}
	return l.lanes[maphash.Bytes(l.seed, row.Key)%lanes].add(table, row)
}

func (l *loader) Commit() (err error) {
	for i := range l.lanes {
		l.lanes[i].flush()
	}
	for i := range l.lanes {
		err = cmp.Or(err, l.lanes[i].wait())
	}
	if err != nil || l.bulk == nil {
		return err
	}
	return l.bulk.Commit()
}

func (l *loader) Close() error {
	for i := range l.lanes {
		l.lanes[i].close()
	}
	if l.bulk == nil {
		return nil
	}
	return l.bulk.Close()
}

type lane struct {
	ctx   context.Context
	store store.Store

	mu          sync.Mutex
	pending     map[string][]store.Mutation
	count, size int
	inFlight    chan error
	err         error
}

func (l *lane) add(table string, row cell.Row) error {
	ms := mutationsOf(row.Clone())
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	l.pending[table] = append(l.pending[table], ms...)
	l.count += len(ms)
	l.size += sizeOf(row)
	if l.count >= batchMutations || l.size >= batchBytes {
		l.send()
	}
	return l.err
}

func sizeOf(row cell.Row) (size int) {
	for i := range row.Cells {
		size += row.Cells[i].Size(len(row.Key))
	}
	return size
}

// mutationsOf splits a row where it must: a mutation is either puts or markers,
// and has one TTL.
func mutationsOf(row cell.Row) []store.Mutation {
	var ms []store.Mutation
	for cells := row.Cells; len(cells) > 0; {
		first := cells[0]
		n := slices.IndexFunc(cells, func(c cell.Cell) bool {
			return c.TTL != first.TTL || c.Kind.IsMarker() != first.Kind.IsMarker()
		})
		if n < 0 {
			n = len(cells)
		}
		// A commit must mean durable, even in a table that skips the log by default.
		m := store.Mutation{Row: row.Key, Cells: cells[:n], TTL: first.TTL, Durability: store.SyncWAL}
		if first.Kind.IsMarker() {
			m.Action = store.ActionDelete
		}
		ms, cells = append(ms, m), cells[n:]
	}
	return ms
}

func (l *lane) send() {
	if l.settle(); l.err != nil || l.count == 0 {
		return
	}
	batches, done := l.pending, make(chan error, 1)
	l.pending, l.count, l.size, l.inFlight = map[string][]store.Mutation{}, 0, 0, done
	go func() {
		var err error
		for table, ms := range batches {
			_, batchErr := l.store.Batch(l.ctx, table, ms)
			err = errors.Join(err, batchErr)
		}
		done <- err
	}()
}

func (l *lane) settle() {
	if l.inFlight != nil {
		l.err = cmp.Or(l.err, <-l.inFlight)
		l.inFlight = nil
	}
}

func (l *lane) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.send()
}

func (l *lane) wait() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle()
	return l.err
}

func (l *lane) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle()
	l.pending, l.err = nil, store.ErrClosed
}
