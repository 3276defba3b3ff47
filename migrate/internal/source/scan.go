package source

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

// Pace says how a table is read.
type Pace struct {
	ChunkRows int
	// Limiter, unless nil, throttles the rows.
	Limiter *rate.Limiter
}

// Cursor is how far a table has been read: up to After, or to its end.
type Cursor struct {
	After Bound
	Done  bool
}

// Scan reads a table's chunks from the cursor on, with all readers at once, and
// returns how far it came. It begins no further chunk once enough, unless nil,
// says so. Each reader gets a function for its rows from newWorker.
func (snap *Snapshot) Scan(ctx context.Context, p *Projection, pace Pace, from Cursor, enough func() bool, newWorker func() func(Row) error) (Cursor, error) {
	if p.Numbered && !from.Done {
		cursor, err := snap.scanNumbered(ctx, p, pace, from, enough, newWorker())
		if err != nil {
			return Cursor{}, fmt.Errorf("read %s: %w", p.Name, err)
		}
		return cursor, nil
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	begun := false
	next := func(r *Reader) (chunk Chunk, ok bool, err error) {
		mu.Lock()
		defer mu.Unlock()
		if from.Done || begun && enough != nil && enough() {
			return Chunk{}, false, nil
		}
		chunk, err = r.NextChunk(ctx, p.Table, from.After, pace.ChunkRows)
		from, begun = Cursor{After: chunk.Through, Done: chunk.Through == nil}, true
		return chunk, err == nil, err
	}
	for _, r := range snap.Readers {
		each := pace.throttle(ctx, newWorker())
		group.Go(func() error {
			for {
				chunk, ok, err := next(r)
				if !ok {
					return err
				}
				if err := r.Read(ctx, p, chunk, each); err != nil {
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return Cursor{}, fmt.Errorf("read %s: %w", p.Name, err)
	}
	return from, nil
}

func (p Pace) throttle(ctx context.Context, each func(Row) error) func(Row) error {
	if p.Limiter == nil {
		return each
	}
	return func(row Row) error {
		if err := p.Limiter.Wait(ctx); err != nil {
			return err
		}
		return each(row)
	}
}
