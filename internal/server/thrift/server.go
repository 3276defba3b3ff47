// Package thrift serves a store over HBase's Thrift1 protocol.
//
// A connection's first bytes tell its transport and protocol, so one port serves
// buffered and framed, binary and compact. Nothing here recovers from a panic:
// the storage engine needs one to end the process.
package thrift

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/internal/server/thrift/idl"
	"github.com/widerow/widerow/store"
)

// lingerLimit is how long a refused client may go on sending. Hanging up at once
// would reset the connection before it had read the reason.
const lingerLimit = 10 * time.Second

func init() {
	// The generated code would start a goroutine and a ticker for every call.
	apache.ServerConnectivityCheckInterval = 0
}

// Server is a Thrift gateway to one store.
type Server struct {
	processor *idl.HbaseProcessor
	scanners  *gateway.Scanners[rowLayout]
	log       *slog.Logger

	// stopping ends when Shutdown begins, and calls when its patience does.
	stopping, calls    context.Context
	stop, abandonCalls context.CancelFunc
	mu                 sync.Mutex // orders a new Serve with Shutdown
	running            sync.WaitGroup
}

// localAddress is the context key of the address that a client reached.
type localAddress struct{}

// New returns a gateway to db. Shut it down before closing db.
func New(db store.Store, log *slog.Logger) *Server {
	s := &Server{scanners: gateway.NewScanners[rowLayout](db), log: log}
	s.processor = idl.NewHbaseProcessor(&handler{db: db, scanners: s.scanners})
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.calls, s.abandonCalls = context.WithCancel(context.Background())
	return s
}

// Serve answers the listener's clients until it is closed, as Shutdown does.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	s.mu.Lock()
	if s.stopping.Err() != nil {
		s.mu.Unlock()
		return net.ErrClosed
	}
	s.running.Add(1)
	s.mu.Unlock()
	defer s.running.Done()

	defer context.AfterFunc(s.stopping, func() { _ = listener.Close() })()
	limited := gateway.Limit(listener, gateway.MaxConnections, s.log)
	for {
		conn, err := limited.Accept()
		if err != nil {
			return err
		}
		s.running.Go(func() { s.serveConn(conn) })
	}
}

// Shutdown lets running calls finish until ctx ends, and then cancels them. The
// gateway has stopped using the store when it returns.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	defer context.AfterFunc(ctx, s.abandonCalls)()
	s.running.Wait()
	s.scanners.CloseAll()
	return ctx.Err()
}

func (s *Server) serveConn(conn net.Conn) {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(s.calls, hangUp)()
	defer context.AfterFunc(s.stopping, func() { _ = conn.SetReadDeadline(time.Now()) })()

	err := s.converse(context.WithValue(s.calls, localAddress{}, conn.LocalAddr().String()), conn)
	if err != nil && s.stopping.Err() == nil {
		s.log.Warn("dropped a Thrift client", "client", conn.RemoteAddr(), "error", err)
		defer time.AfterFunc(lingerLimit, hangUp).Stop()
		_, _ = io.Copy(io.Discard, conn)
	}
}

// converse answers calls until the client leaves, which is no error.
func (s *Server) converse(ctx context.Context, conn io.ReadWriter) error {
	in := bufio.NewReader(conn)
	head, err := in.Peek(dialectBytes)
	if err != nil {
		return nil // a port check connects and leaves
	}
	d, ok := detectDialect(head)
	if !ok {
		return refuseStranger(conn, head)
	}
	w := newWire(in, conn, d)
	for {
		if _, err := in.Peek(1); err != nil {
			return nil // nothing was under way
		}
		if err := s.answer(ctx, w); err != nil {
			return err
		}
	}
}

// answer serves one call. After an error, the next one's start is unknown.
func (s *Server) answer(ctx context.Context, w *wire) error {
	if err := w.beginRequest(); err != nil {
		return err
	}
	method, _, sequence, err := w.ReadMessageBegin(ctx)
	if err != nil {
		return err
	}
	call, known := s.processor.GetProcessorFunction(method)
	if !known {
		return s.refuseMethod(ctx, w, method, sequence)
	}
	if ok, err := call.Process(ctx, sequence, w, w); !ok {
		return err
	}
	return nil
}

func (s *Server) refuseMethod(ctx context.Context, w *wire, method string, sequence int32) error {
	if err := w.Skip(ctx, apache.STRUCT); err != nil {
		return err
	}
	s.log.Debug("refused a Thrift method", "method", method)
	refusal := apache.NewTApplicationException(apache.UNKNOWN_METHOD, unsupportedMethod(method))
	return errors.Join(
		w.WriteMessageBegin(ctx, method, apache.EXCEPTION, sequence),
		refusal.Write(ctx, w),
		w.WriteMessageEnd(ctx),
		w.Flush(ctx),
	)
}
