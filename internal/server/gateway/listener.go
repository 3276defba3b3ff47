package gateway

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// MaxConnections is how many clients a gateway serves at once on one address.
	MaxConnections = 4096

	acceptPause = 100 * time.Millisecond
)

// Limit returns a listener that hangs up on clients beyond the first limit, so
// that they fail at once instead of waiting. Its Accept fails only once it is
// closed: running out of file descriptors passes.
func Limit(inner net.Listener, limit int, log *slog.Logger) net.Listener {
	return &limitedListener{Listener: inner, log: log, slots: make(chan struct{}, limit), warning: rate.Sometimes{Interval: time.Minute}}
}

type limitedListener struct {
	net.Listener
	log     *slog.Logger
	slots   chan struct{}
	warning rate.Sometimes
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			l.warning.Do(func() { l.log.Warn("cannot accept connections", "address", l.Addr(), "error", err) })
			time.Sleep(acceptPause)
			continue
		}
		select {
		case l.slots <- struct{}{}:
			return &limitedConn{Conn: conn, release: sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			_ = conn.Close()
			l.warning.Do(func() {
				l.log.Warn("refusing connections; close idle ones or use a pool", "address", l.Addr(), "limit", cap(l.slots))
			})
		}
	}
}

type limitedConn struct {
	net.Conn
	release func()
}

func (c *limitedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver an error to a client that is still sending.
func (c *limitedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
