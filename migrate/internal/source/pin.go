package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const pinWait = 5 * time.Second

var errAwaitsChange = errors.New("a change of its definition is under way")

// Pin keeps a table's definition as it is until the snapshot ends. It gives up soon:
// if an ALTER TABLE came between two readers, it would wait for one, and the other for it.
func (snap *Snapshot) Pin(ctx context.Context, t *Table) error {
	limited, cancel := context.WithTimeout(ctx, pinWait)
	defer cancel()
	for _, r := range snap.Readers {
		_, err := r.Any(limited, t, "FALSE")
		if err != nil && ctx.Err() == nil && limited.Err() != nil {
			err = errAwaitsChange
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", t.Name, err)
		}
	}
	return nil
}

// Yielding does a job that holds a snapshot of the tables, and ends it with an error that
// is [Rebuilt] once something waits to lock one of them. All of the application's
// statements on that table would otherwise queue behind it until the job was done.
func (s *Server) Yielding(parent context.Context, tables []string, job func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	go func() { cancel(s.watchLocks(ctx, tables)) }()
	err := job(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchLocks returns when a read of one of the tables has had to wait for a second.
func (s *Server) watchLocks(ctx context.Context, tables []string) error {
	const round, together = 250 * time.Millisecond, 50
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer discard(conn)
	for _, err = conn.ExecContext(ctx, "SET lock_wait_timeout = 1"); err == nil; err = ctx.Err() {
		time.Sleep(round)
		for some := range slices.Chunk(tables, together) {
			reads := make([]string, len(some))
			for i, name := range some {
				reads[i] = "SELECT 1 FROM " + s.quote(name) + " WHERE FALSE"
			}
			if _, err := conn.ExecContext(ctx, strings.Join(reads, " UNION ALL ")); hasCode(err, codeLockTimeout) {
				return fmt.Errorf("read a table: %w", errAwaitsChange)
			} else if err != nil && !refused(err) {
				return err
			}
		}
	}
	return err
}
