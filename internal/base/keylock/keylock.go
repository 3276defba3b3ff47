// Package keylock lets goroutines take turns by key.
package keylock

import (
	"context"
	"sync"
)

// Set holds a lock for each key in use. The zero value is ready.
type Set struct {
	mu    sync.Mutex
	locks map[string]*lock
}

type lock struct {
	turn  chan struct{}
	users int
}

// During runs work in the key's turn, unless ctx ends first.
func (s *Set) During(ctx context.Context, key string, work func() error) error {
	l := s.count(key, 1)
	defer s.count(key, -1)
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Set) count(key string, users int) *lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locks == nil {
		s.locks = map[string]*lock{}
	}
	l := s.locks[key]
	if l == nil {
		l = &lock{turn: make(chan struct{}, 1)}
		s.locks[key] = l
	}
	if l.users += users; l.users == 0 {
		delete(s.locks, key)
	}
	return l
}
