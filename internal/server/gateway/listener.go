package gateway

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/widerow/widerow/internal/server/limit"
)

const acceptPause = 100 * time.Millisecond

// Door limits the connections of one gateway, over all of its listeners.
type Door struct {
	options Options
	open    atomic.Int64
	warning rate.Sometimes
}

// NewDoor takes options that have their defaults.
func NewDoor(options Options) *Door {
	return &Door{options: options, warning: rate.Sometimes{Interval: time.Minute}}
}

// Guard returns a listener that hangs up on clients beyond the limit, so that they
// fail at once instead of waiting, and on those that stop reading. Its Accept
// fails only once it is closed: running out of file descriptors passes.
func (d *Door) Guard(inner net.Listener) net.Listener { return &limitedListener{inner, d} }

// Limit guards a listener that shares its limit with no other.
func Limit(inner net.Listener, limits limit.Limits, log *slog.Logger) net.Listener {
	return NewDoor(Options{Budget: limit.New(limits), Logger: log}).Guard(inner)
}

type limitedListener struct {
	net.Listener
	*Door
}

func (l *limitedListener) Accept() (net.Conn, error) {
	log, limits := l.options.Logger, l.options.Budget
	for {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			l.warning.Do(func() { log.Warn("cannot accept connections", "address", l.Addr(), "error", err) })
			time.Sleep(acceptPause)
			continue
		}
		if l.open.Add(1) <= int64(limits.Connections) {
			return &limitedConn{Conn: conn, out: limit.Writer{Conn: conn, Stall: limits.Stall}, release: sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		l.open.Add(-1)
		_ = conn.Close()
		l.warning.Do(func() {
			log.Warn("refusing connections; close idle ones or use a pool", "address", l.Addr(), "limit", limits.Connections)
		})
	}
}

type limitedConn struct {
	net.Conn
	out     limit.Writer
	release func()
}

func (c *limitedConn) Write(p []byte) (int, error) { return c.out.Write(p) }

// SetWriteDeadline leaves the deadline to the [limit.Writer]. net/http clears it after
// each response and handshake, which the writer would not notice in time.
func (c *limitedConn) SetWriteDeadline(time.Time) error { return nil }

func (c *limitedConn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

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
