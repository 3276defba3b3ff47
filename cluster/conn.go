package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

const socketBuffer = 64 << 10

// endpoint is one service of one server. Each takes a connection of its own.
type endpoint struct{ address, service string }

// request is one call. The reply fills result.
type request struct {
	method        string
	param, result hbaserpc.Message
	cells         []byte
}

// linkError reports a call that got no reply.
type linkError struct {
	address string
	sent    bool // the server may have acted on it
	dialing bool
	cause   error
}

func (e *linkError) Error() string {
	switch {
	case errors.Is(e.cause, store.ErrUnreachable): // the dialer's connection knows better
		return e.cause.Error()
	case e.unresolved():
		return fmt.Sprintf("%v: the cluster names its server %s, but %s; add that name to DNS or to this machine's hosts file, or start widerow serve with --advertise",
			store.ErrUnreachable, e.address, dialCause(e.cause))
	case e.dialing:
		return fmt.Sprintf("%v: the cluster names its server %s: %s; check that it is running and that this machine can reach that port",
			store.ErrUnreachable, e.address, dialCause(e.cause))
	}
	return fmt.Sprintf("%v: server %s: %v", store.ErrUnreachable, e.address, e.cause)
}

func (e *linkError) Unwrap() error { return store.ErrUnreachable }

func (e *linkError) unresolved() bool {
	lookup, ok := errors.AsType[*net.DNSError](e.cause)
	return ok && lookup.IsNotFound
}

// conn carries any number of calls at once to one server process. Once broken,
// it is replaced and never repaired.
type conn struct {
	endpoint
	timeout         time.Duration
	greetingTimeout time.Duration
	ready           chan struct{} // closed when the dial has succeeded
	frames          chan []byte
	life            context.Context // its cause is why the connection broke
	fail            context.CancelCauseFunc

	heard atomic.Uint64 // replies so far
	// conditions is nil until it is known whether the server reads RegionAction.condition.
	conditions atomic.Pointer[bool]

	mu      sync.Mutex
	lastID  uint32
	waiting map[uint32]chan hbaserpc.Response
}

// call makes one attempt at a request, and returns the reply's cells.
func (c *client) call(ctx context.Context, to endpoint, req request) (*hbaserpc.CellReader, error) {
	link, err := c.connect(ctx, to)
	if err != nil {
		return nil, err
	}
	return link.call(ctx, req)
}

// connect returns the endpoint's connection. Callers who come together share one dial.
func (c *client) connect(ctx context.Context, to endpoint) (*conn, error) {
	if err := c.stopped(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	link := c.conns[to]
	if link == nil || link.life.Err() != nil {
		link = &conn{
			endpoint: to, timeout: c.opts.CallTimeout, greetingTimeout: min(c.opts.CallTimeout, c.opts.ConnectTimeout), ready: make(chan struct{}),
			frames: make(chan []byte), waiting: map[uint32]chan hbaserpc.Response{},
		}
		link.life, link.fail = context.WithCancelCause(c.life)
		c.conns[to] = link
		go link.run(c.opts)
	}
	c.mu.Unlock()
	select {
	case <-link.ready:
		return link, nil
	case <-link.life.Done():
		return nil, link.brokenError(false)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *conn) run(opts Options) {
	ctx, cancel := context.WithTimeout(c.life, opts.ConnectTimeout)
	socket, err := opts.Dialer(ctx, "tcp", c.address)
	if err == nil && opts.TLS != nil {
		socket, err = startTLS(ctx, socket, c.address, opts.TLS)
	}
	cancel()
	if err != nil {
		if !errors.Is(err, store.ErrUnreachable) {
			err = &linkError{address: c.address, dialing: true, cause: err}
		}
		c.fail(err)
		return
	}
	context.AfterFunc(c.life, func() { _ = socket.Close() })
	close(c.ready)
	go c.write(socket, hbaserpc.AppendHello(nil, c.service, opts.User))
	c.fail(c.read(socket))
}

// write sends frames, several at a time when callers are queueing.
func (c *conn) write(socket net.Conn, hello []byte) {
	w := bufio.NewWriterSize(socket, socketBuffer)
	_, err := w.Write(hello)
	for err == nil {
		select {
		case frame := <-c.frames:
			err = c.writeBurst(w, frame)
		case <-c.life.Done():
			return
		}
	}
	// A server that hangs up may have said why, so the reader gets the last word.
	time.AfterFunc(time.Second, func() { c.fail(c.lost(err)) })
}

func (c *conn) writeBurst(w *bufio.Writer, frame []byte) error {
	for {
		if _, err := w.Write(frame); err != nil {
			return err
		}
		select {
		case frame = <-c.frames:
		default:
			return w.Flush()
		}
	}
}

// read hands out replies until the connection breaks, and returns why.
func (c *conn) read(socket net.Conn) error {
	r := bufio.NewReaderSize(socket, socketBuffer)
	for {
		// Cells share their frame's memory and go to the caller, so no buffer is reused.
		frame, err := hbaserpc.ReadFrame(r, nil, math.MaxInt32)
		if err != nil {
			return c.lost(err)
		}
		reply, err := hbaserpc.ParseResponse(frame)
		if err != nil {
			return c.lost(err)
		}
		if reply.CallID == hbaserpc.ConnectionCallID && reply.Exception != nil {
			return c.refusal(reply.Exception)
		}
		c.heard.Add(1)
		if caller := c.forget(reply.CallID); caller != nil {
			caller <- reply
		}
	}
}

func (c *conn) lost(cause error) error {
	if refusal := explainTLS(c.address, cause); refusal != nil && c.heard.Load() == 0 {
		return refusal
	}
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("it closed the connection")
	}
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	if c.heard.Load() == 0 && !errors.Is(cause, store.ErrUnreachable) {
		// HBase hangs up without a word on a client that lacks TLS.
		cause = fmt.Errorf("%w, before its first reply; if it requires TLS, the location needs ?tls=FOLDER, with a certificate that it trusts", cause)
	}
	return &linkError{address: c.address, cause: cause}
}

func (c *conn) refusal(e *hbaserpc.Exception) error {
	if strings.Contains(e.Message, "Authentication is required") {
		return fmt.Errorf("server %s: %w", c.address, errKerberos)
	}
	return fmt.Errorf("server %s refused the connection: %w", c.address, e)
}

func (c *conn) brokenError(sent bool) error {
	cause := context.Cause(c.life)
	if broken, ok := errors.AsType[*linkError](cause); ok {
		own := *broken
		own.sent = sent
		return &own
	}
	if errors.Is(cause, context.Canceled) {
		return store.ErrClosed
	}
	return cause
}

func (c *conn) expect() (uint32, chan hbaserpc.Response) {
	reply := make(chan hbaserpc.Response, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID = c.lastID%math.MaxInt32 + 1 // a positive Java int
	c.waiting[c.lastID] = reply
	return c.lastID, reply
}

func (c *conn) forget(id uint32) chan hbaserpc.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.waiting[id]
	delete(c.waiting, id)
	return reply
}

func (c *conn) call(ctx context.Context, req request) (*hbaserpc.CellReader, error) {
	id, replies := c.expect()
	defer c.forget(id)
	// The server drops a call that it would start after this time, and sends a
	// scan's heartbeat after half of it.
	millis := uint32(min(max(c.timeout.Milliseconds(), 1), math.MaxInt32))
	frame := hbaserpc.AppendRequest(nil, &pb.RequestHeader{CallId: &id, MethodName: &req.method, Timeout: &millis}, req.param, req.cells)
	if len(frame) > hbaserpc.MaxRequest {
		return nil, store.Invalidf("the request takes %d bytes, and the limit is %d; write less at a time", len(frame), hbaserpc.MaxRequest)
	}
	timeout := c.timeout
	if ctx.Value(greeting{}) != nil {
		timeout = c.greetingTimeout
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	heard := c.heard.Load()
	for outbox := c.frames; ; {
		select {
		case outbox <- frame:
			outbox, frame = nil, nil
		case reply := <-replies:
			return unpack(reply, req.result)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.life.Done():
			if len(replies) == 0 {
				return nil, c.brokenError(outbox == nil)
			}
		case <-timer.C:
			err := &linkError{address: c.address, sent: outbox == nil, cause: fmt.Errorf("no reply within %v", timeout)}
			if c.heard.Load() == heard {
				c.fail(err) // not one slow call, but a silent connection
			}
			return nil, err
		}
	}
}

func unpack(reply hbaserpc.Response, result hbaserpc.Message) (*hbaserpc.CellReader, error) {
	if reply.Exception != nil {
		return nil, reply.Exception
	}
	return hbaserpc.NewCellReader(reply.Cells), hbaserpc.Unmarshal(reply.Result, result)
}
