package source

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"
)

// LockExpiry is how long the server keeps the locks of a holder that has gone
// silent, as when its machine has failed. Those of a killed process end at once.
const LockExpiry = 60 * time.Second

// Locks takes named locks on the server. They need no privilege, lock no data,
// and end with their connection. It is safe for concurrent use.
type Locks struct {
	mu   sync.Mutex
	conn *sql.Conn
}

// Locks opens a connection for locks, which must be used within each [LockExpiry].
func (s *Server) Locks(ctx context.Context) (*Locks, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, fmt.Sprintf("SET wait_timeout = %d", LockExpiry/time.Second)); err != nil {
		discard(conn)
		return nil, err
	}
	return &Locks{conn: conn}, nil
}

// Take waits up to a second for a lock, and reports whether it was granted.
func (l *Locks) Take(ctx context.Context, name string) (bool, error) {
	return l.ask(ctx, "SELECT GET_LOCK(?, 1)", name)
}

// Release gives a lock up.
func (l *Locks) Release(ctx context.Context, name string) error {
	_, err := l.ask(ctx, "SELECT RELEASE_LOCK(?)", name)
	return err
}

// HeldByOther reports whether another connection has the lock.
func (l *Locks) HeldByOther(ctx context.Context, name string) (bool, error) {
	return l.ask(ctx, "SELECT IS_USED_LOCK(?) <> CONNECTION_ID()", name)
}

func (l *Locks) ask(ctx context.Context, query, name string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var answer sql.NullBool
	if err := l.conn.QueryRowContext(ctx, query, name).Scan(&answer); err != nil {
		return false, fmt.Errorf("the migration's lease: %w", err)
	}
	return answer.Bool, nil
}

// Close gives up every lock.
func (l *Locks) Close() { discard(l.conn) }
