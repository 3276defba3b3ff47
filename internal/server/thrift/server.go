// Package thrift serves a store over HBase's Thrift1 protocol, as happybase
// speaks it.
//
// A connection's first bytes tell its transport and protocol, so one port serves
// buffered and framed, binary and compact. Nothing here recovers from a panic:
// the storage engine needs one to end the process.
package thrift

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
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

// Options adjusts a gateway. The zero value is usable.
type Options struct {
	Log *slog.Logger
	// RegionServer is the host:port reported for the regions of an embedded
	// store. The default is the gateway's own address.
	RegionServer string
}

// Serve answers the listener's clients until ctx ends. It closes the listener,
// and has stopped using the store when it returns.
func Serve(ctx context.Context, listener net.Listener, db store.Store, opts Options) error {
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	h := &handler{db: db, scanners: gateway.NewScanners[rowLayout](db), regionServer: cmp.Or(opts.RegionServer, listener.Addr().String())}
	defer h.scanners.CloseAll()
	s := &server{processor: idl.NewHbaseProcessor(h), log: log}

	stopping, stop := context.WithCancel(ctx)
	calls, abandonCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer abandonCalls()
	context.AfterFunc(stopping, func() { _ = listener.Close() })

	var connections sync.WaitGroup
	limited := gateway.Limit(listener, gateway.MaxConnections, log)
	for {
		conn, err := limited.Accept()
		if err != nil {
			stop()
			defer time.AfterFunc(gateway.ShutdownGrace, abandonCalls).Stop()
			connections.Wait()
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("thrift gateway: %w", err)
		}
		connections.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(stopping, func() {
				_ = conn.SetReadDeadline(time.Now())
				_ = conn.SetWriteDeadline(time.Now().Add(gateway.ShutdownGrace))
			})()
			if err := s.converse(calls, conn); err != nil && stopping.Err() == nil {
				log.Warn("dropped a Thrift client", "client", conn.RemoteAddr(), "error", err)
				defer time.AfterFunc(lingerLimit, func() { _ = conn.Close() }).Stop()
				_, _ = io.Copy(io.Discard, conn)
			}
		})
	}
}

type server struct {
	processor *idl.HbaseProcessor
	log       *slog.Logger
}

// converse answers calls until the client leaves, which is no error.
func (s *server) converse(ctx context.Context, conn io.ReadWriter) error {
	in := bufio.NewReader(conn)
	head, err := in.Peek(dialectBytes)
	if err != nil {
		return nil //nolint:nilerr // a port check connects and leaves
	}
	d, ok := detectDialect(head)
	if !ok {
		return refuseStranger(conn, head)
	}
	w := newWire(in, conn, d)
	for {
		if _, err := in.Peek(1); err != nil {
			return nil //nolint:nilerr // nothing was under way
		}
		if err := s.answer(ctx, w); err != nil {
			return err
		}
	}
}

// answer serves one call. After an error, the next one's start is unknown.
func (s *server) answer(ctx context.Context, w *wire) error {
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

func (s *server) refuseMethod(ctx context.Context, w *wire, method string, sequence int32) error {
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
