package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/widerow/widerow/internal/hbaserpc"
	"github.com/widerow/widerow/internal/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// A get runs on the reading goroutine, since handing it over costs a third as much
// as answering it. One that proves slow, from a cold disk or a wide row, held up
// the whole connection, so the next few go to workers.
const (
	slowGet         = 2 * time.Millisecond
	getsAfterSlowed = 32
)

var errOverloaded = hbaserpc.Exceptionf(hbaserpc.CallQueueTooBig, "too many bytes of requests are in flight: %w", store.ErrBusy)

// callReader reads a connection's calls and starts them.
type callReader struct {
	*conn
	own        call // for the calls that run on this goroutine
	unflushed  bool // responses are queued
	detachGets int  // how many more gets go to workers
}

func (r *callReader) run() error {
	for {
		if r.unflushed && !r.frameIsBuffered() {
			r.send(nil, nil)
			r.unflushed = false
		}
		if err := r.next(); err != nil {
			return err
		}
	}
}

func (r *callReader) frameIsBuffered() bool {
	buffered, _ := r.in.Peek(r.in.Buffered())
	return len(buffered) >= 4 && int64(binary.BigEndian.Uint32(buffered)) <= int64(len(buffered)-4)
}

func (r *callReader) next() error {
	length, err := r.in.Peek(4)
	if err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(length))
	_, _ = r.in.Discard(4)
	if size > int64(min(bufferSize, r.server.limits.RequestBytes)) {
		return r.readLarge(size)
	}
	frame, err := r.in.Peek(int(size))
	if err != nil {
		return err
	}
	request, err := hbaserpc.ParseRequest(frame)
	if err != nil {
		return err
	}
	r.start(request)
	_, err = r.in.Discard(len(frame))
	return err
}

// start runs a call whose bytes are still in the read buffer.
func (r *callReader) start(request hbaserpc.Request) {
	if request.Header.GetMethodName() == "Get" {
		if r.detachGets == 0 {
			r.runHere(request)
			return
		}
		r.detachGets--
	}
	size := len(request.Param) + len(request.Cells)
	if err := r.server.reserve(size); err != nil {
		r.refuse(request.Header, err)
		return
	}
	c := calls.Get().(*call)
	c.frame = append(append(c.frame[:0], request.Param...), request.Cells...)
	request.Param, request.Cells = c.frame[:len(request.Param)], c.frame[len(request.Param):]
	r.detach(c, request)
}

func (r *callReader) runHere(request hbaserpc.Request) {
	c := &r.own
	if c.run(r.conn, request) > slowGet {
		r.detachGets = getsAfterSlowed
	}
	r.queue(c.head, c.cells.Block)
	r.unflushed = true
	c.shrink(bufferSize)
}

// detach gives a call to a worker, along with the reservation of its frame's bytes.
func (r *callReader) detach(c *call, request hbaserpc.Request) {
	r.slots <- struct{}{}
	r.calls.Add(1)
	c.conn, c.request = r.conn, request
	r.server.workers.run(c)
}

func (r *callReader) refuse(header *pb.RequestHeader, err error) {
	r.observe(header.GetMethodName(), 0, err)
	r.send(hbaserpc.AppendFailure(nil, header.GetCallId(), err), nil)
}

// readLarge reads a frame that does not fit the buffer. Its bytes count as in
// flight only once they arrive, so a false length holds nothing up.
func (r *callReader) readLarge(size int64) error {
	r.allowSilence(r.server.limits.Stall)
	defer r.allowSilence(0)
	header, err := r.peekHeader()
	if err != nil {
		return err
	}
	body := &meteredReader{conn: r.conn, left: size}
	if limit := r.server.limits.RequestBytes; size > int64(limit) {
		err := hbaserpc.WithClass(hbaserpc.RequestTooBig, store.Invalidf("a request of %d bytes exceeds the limit of %d; send smaller batches", size, limit))
		r.refuse(header, err)
		_ = body.discard() // the client reads the answer only once it has finished writing
		return err
	}
	c := calls.Get().(*call)
	var request hbaserpc.Request
	if c.frame, err = hbaserpc.ReadBody(body, c.frame, int(size)); err == nil {
		request, err = hbaserpc.ParseRequest(c.frame)
	}
	if err == nil {
		r.detach(c, request)
		return nil
	}
	r.server.release(body.reserved)
	if errors.Is(err, errOverloaded) {
		r.refuse(header, err)
		return body.discard()
	}
	return err
}

func (r *callReader) peekHeader() (*pb.RequestHeader, error) {
	const lengthBytes = 2 // enough for a header of 16 KiB
	start, err := r.in.Peek(lengthBytes)
	if err != nil {
		return nil, err
	}
	size, n := binary.Uvarint(start)
	if n <= 0 {
		return nil, fmt.Errorf("%w: a call's header is over 16 KiB", hbaserpc.ErrMalformed)
	}
	if start, err = r.in.Peek(n + int(size)); err != nil {
		return nil, err
	}
	header, _, err := hbaserpc.ParseRequestHeader(start)
	return header, err
}

// meteredReader reads one frame, counting its bytes as in flight.
type meteredReader struct {
	conn     *conn
	left     int64
	reserved int
}

func (m *meteredReader) Read(p []byte) (int, error) {
	m.conn.allowSilence(m.conn.server.limits.Stall)
	n, err := m.conn.in.Read(p)
	m.left -= int64(n)
	if err := m.conn.server.reserve(n); err != nil {
		return 0, err
	}
	m.reserved += n
	return n, err
}

func (m *meteredReader) discard() error {
	for m.left > 0 {
		m.conn.allowSilence(m.conn.server.limits.Stall)
		n, err := io.CopyN(io.Discard, m.conn.in, min(m.left, 1<<20))
		if m.left -= n; err != nil {
			return err
		}
	}
	return nil
}
