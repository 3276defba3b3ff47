package schema_test

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

var errKilled = errors.New("the writer was killed")

// faulty is a real store, seen by a writer that suffers a fault at one of its
// requests: the one that comes after `steps` others.
type faulty struct {
	store.Store
	steps int
	// fault replaces the request, which it may make by calling send.
	fault func(send func() error) error
	dead  bool
	// commits has only conditional changes count as requests.
	commits bool
}

// struck reports whether the writer got as far as the fault.
func (f *faulty) struck() bool { return f.steps < 0 }

func (f *faulty) request(send func() error) error {
	if f.steps--; f.dead {
		return errKilled
	}
	if f.steps != -1 || f.fault == nil {
		return send()
	}
	err := f.fault(send)
	f.dead = errors.Is(err, errKilled)
	return err
}

func (f *faulty) other(send func() error) error {
	if f.commits {
		return send()
	}
	return f.request(send)
}

func kill(func() error) error { return errKilled }

func (f *faulty) Get(ctx context.Context, table string, get store.Get) (row cell.Row, err error) {
	err = f.other(func() error { row, err = f.Store.Get(ctx, table, get); return err })
	return row, err
}

func (f *faulty) GetMany(ctx context.Context, table string, gets []store.Get) (rows []cell.Row, err error) {
	err = f.other(func() error { rows, err = f.Store.GetMany(ctx, table, gets); return err })
	return rows, err
}

func (f *faulty) Batch(ctx context.Context, table string, ms []store.Mutation) (rows []cell.Row, err error) {
	err = f.other(func() error { rows, err = f.Store.Batch(ctx, table, ms); return err })
	return rows, err
}

func (f *faulty) Apply(ctx context.Context, table string, changes ...store.Change) (outcomes []store.Outcome, err error) {
	err = f.request(func() error { outcomes, err = f.Store.Apply(ctx, table, changes...); return err })
	return outcomes, err
}

// metered counts the rows that a real store hands over.
type metered struct {
	store.Store
	rows atomic.Int64
}

func (m *metered) GetMany(ctx context.Context, table string, gets []store.Get) ([]cell.Row, error) {
	m.rows.Add(int64(len(gets)))
	return m.Store.GetMany(ctx, table, gets)
}

func (m *metered) Scan(ctx context.Context, table string, scan store.Scan) iter.Seq2[cell.Row, error] {
	return func(yield func(cell.Row, error) bool) {
		scan.Filter = nil // what a filter rejects has been read all the same
		for row, err := range m.Store.Scan(ctx, table, scan) {
			if m.rows.Add(1); !yield(row, err) {
				return
			}
		}
	}
}
