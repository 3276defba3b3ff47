package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/server/limit"
	"github.com/widerow/widerow/store"
)

// A get runs on the reading goroutine, since handing it over costs a third as much
// as answering it. So does a single write, if it need not wait for an fsync. One that
// proves slow, from a cold disk, a wide row or a lock, held up the whole connection,
// so the next few go to workers.
const (
	slowCall         = 2 * time.Millisecond
	callsAfterSlowed = 32
)

const (
	// callBytes is what any call on a worker counts for: its stack and a small response.
	callBytes = 32 << 10
	// paramGrowth is about how much larger a protobuf gets when it is decoded.
	paramGrowth = 4
)

var errOverloaded = hbaserpc.WithClass(hbaserpc.CallQueueTooBig, limit.ErrOverloaded)

// callReader reads a connection's calls and starts them.
type callReader struct {
	*conn
	own       call // for the calls that run on this goroutine
	unflushed bool // responses are queued
	slowed    int  // how many more quick calls go to workers
}

func (r *callReader) run() error {
	r.own.claim = r.server.limits.Claim(r.server.ctx)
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
	method := request.Header.GetMethodName()
	if method == "Get" && !r.server.options.Relays || method == "Mutate" && r.server.options.NoFsync {
		if r.slowed == 0 {
			r.runHere(request)
			return
		}
		r.slowed--
	}
	size := len(request.Param) + len(request.Cells)
	c := r.server.newCall(method, size)
	// The call before may have been answered and not yet have left its slot.
	if alone := len(r.slots) <= 1 && size <= limit.Small; !alone && !c.claim.Fits(callBytes+size) {
		c.recycle()
		r.refuse(request.Header, errOverloaded)
		return
	}
	c.frame = append(append(c.frame[:0], request.Param...), request.Cells...)
	request.Param, request.Cells = c.frame[:len(request.Param)], c.frame[len(request.Param):]
	r.detach(c, request)
}

func (r *callReader) runHere(request hbaserpc.Request) {
	c := &r.own
	if c.run(r.conn, request) > slowCall {
		r.slowed = callsAfterSlowed
	}
	r.queue(c.head, c.cells.Block)
	c.claim.Release()
	r.unflushed = true
	c.shrink(bufferSize)
}

// detach gives a call to a worker.
func (r *callReader) detach(c *call, request hbaserpc.Request) {
	c.claim.Set(callBytes + len(c.frame) + paramGrowth*len(request.Param))
	r.slots <- struct{}{}
	r.calls.Add(1)
	c.conn, c.request = r.conn, request
	r.server.workers.run(c)
}

func (r *callReader) refuse(header *pb.RequestHeader, err error) {
	r.observe(header.GetMethodName(), 0, err)
	r.send(hbaserpc.AppendFailure(nil, header.GetCallId(), err), nil)
}

// readLarge reads a frame that does not fit the buffer.
func (r *callReader) readLarge(size int64) error {
	r.allowSilence(r.server.limits.Stall)
	defer r.allowSilence(0)
	header, err := r.peekHeader()
	if err != nil {
		return err
	}
	body := &limit.Reader{From: io.LimitReader(r.in, size), Stall: r.server.limits.Stall, Allow: r.allowSilence}
	if largest := r.server.limits.RequestBytes; size > int64(largest) {
		err := hbaserpc.WithClass(hbaserpc.RequestTooBig,
			store.Invalidf("a request of %d bytes exceeds the limit of %d; send smaller batches, or raise --max-request", size, largest))
		r.refuse(header, err)
		_, _ = io.Copy(io.Discard, body) // the client reads the answer only once it has finished writing
		return err
	}
	c := r.server.newCall(header.GetMethodName(), int(size))
	request, err := c.readFrame(body, int(size))
	if err == nil {
		r.detach(c, request)
		return nil
	}
	c.recycle()
	if errors.Is(err, limit.ErrOverloaded) {
		r.refuse(header, errOverloaded)
		_, err = io.Copy(io.Discard, body)
	}
	return err
}

func (c *call) readFrame(body io.Reader, size int) (_ hbaserpc.Request, err error) {
	// Starting only with room for the whole keeps many half-read requests from filling the budget.
	if !c.claim.Await(size) {
		return hbaserpc.Request{}, limit.ErrOverloaded
	}
	if c.frame, err = hbaserpc.ReadBody(c.claim.Count(body), c.frame, size); err != nil {
		return hbaserpc.Request{}, err
	}
	return hbaserpc.ParseRequest(c.frame)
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
