package chat

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/widerow/widerow/apps/internal/web"
)

// recheck is how soon a page shows a message that went through another process.
const recheck = 5 * time.Second

// bells tell the open pages of this process that their user has a new message.
type bells struct {
	mu      sync.Mutex
	waiting map[string]chan struct{} // closed at the user's next message
	closed  chan struct{}
	close   func()
}

func newBells() *bells {
	b := &bells{waiting: map[string]chan struct{}{}, closed: make(chan struct{})}
	b.close = sync.OnceFunc(func() { close(b.closed) })
	return b
}

func (b *bells) next(login string) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting[login] == nil {
		b.waiting[login] = make(chan struct{})
	}
	return b.waiting[login]
}

func (b *bells) ring(logins ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, login := range logins {
		if bell := b.waiting[login]; bell != nil {
			close(bell)
			delete(b.waiting, login)
		}
	}
}

// Close ends the event streams, which would keep a server from shutting down.
func (s *Service) Close() { s.bells.close() }

// events streams a nudge whenever the page should look again. It stops with the
// session, since even a nudge tells that a message has come. The browser connects
// again by itself, so the page goes on after a fault or a new sign-in.
func (s *Service) events(r *web.Request) error {
	r.W.Header().Set("Content-Type", "text/event-stream")
	for user := r.User; user != nil; {
		bell := s.bells.next(user.Login) // before the page looks, so that nothing falls between
		if _, err := io.WriteString(r.W, "data: look\n\n"); err != nil || http.NewResponseController(r.W).Flush() != nil {
			return nil // the page has gone
		}
		select {
		case <-bell:
		case <-time.After(recheck):
		case <-s.bells.closed:
			return nil
		case <-r.Context().Done():
			return nil
		}
		var err error
		if user, err = r.Site.Identify(r); err != nil {
			return nil
		}
	}
	_, _ = io.WriteString(r.W, "data: signed out\n\n")
	return nil
}
