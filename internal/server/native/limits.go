package native

import (
	"cmp"
	"time"

	"github.com/widerow/widerow/internal/hbaserpc"
)

// Limits bound what clients can make a server hold. A zero field takes its default.
type Limits struct {
	// RequestBytes is the size of the largest request: 256 MiB.
	RequestBytes int
	// ResponseBytes is the size past which the other gets of a batch are left for
	// the client to repeat, and a scan's reply ends: 32 MiB.
	ResponseBytes int
	// BytesInFlight bounds all requests being read or run and responses being
	// written. Past it, calls are told to retry: twice RequestBytes, and never less than it.
	BytesInFlight int64
	// Connections is how many may be open; further ones are closed: 4,096.
	Connections int
	// CallsPerConnection is how many may run before the server stops reading: 256.
	CallsPerConnection int
	// Scanners is how many may be open; further ones are told to retry: 4,096.
	Scanners int
	// ScannerLease is how long an unused scanner stays open: one minute.
	ScannerLease time.Duration
	// Stall is how long a client may take over its greeting, pause inside a large
	// request, or leave a response unread, before it is cut off: 30 seconds.
	Stall time.Duration
}

func (l Limits) withDefaults() Limits {
	l.RequestBytes = cmp.Or(l.RequestBytes, hbaserpc.MaxRequest)
	l.ResponseBytes = cmp.Or(l.ResponseBytes, 32<<20)
	l.BytesInFlight = max(cmp.Or(l.BytesInFlight, 2*int64(l.RequestBytes)), int64(l.RequestBytes))
	l.Connections = cmp.Or(l.Connections, 4096)
	l.CallsPerConnection = cmp.Or(l.CallsPerConnection, 256)
	l.Scanners = cmp.Or(l.Scanners, 4096)
	l.ScannerLease = cmp.Or(l.ScannerLease, time.Minute)
	l.Stall = cmp.Or(l.Stall, 30*time.Second)
	return l
}

// reserve counts bytes as in flight, unless that would pass the limit.
func (s *Server) reserve(size int) error {
	if s.inFlight.Add(int64(size)) <= s.limits.BytesInFlight {
		return nil
	}
	s.release(size)
	s.warn("told a client to retry: too many bytes are in flight", "limit", s.limits.BytesInFlight)
	return errOverloaded
}

func (s *Server) release(size int) { s.inFlight.Add(-int64(size)) }
