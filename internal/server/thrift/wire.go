package thrift

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	apache "github.com/apache/thrift/lib/go/thrift"
)

const (
	// maxRequestBytes is HBase's own limit for a native request.
	maxRequestBytes = 256 << 20
	// maxRequestItems bounds the elements of all of a request's lists and maps,
	// since one byte on the wire can become a whole struct in memory.
	maxRequestItems = 8 << 20
	// keptBufferBytes is the largest reply buffer that an idle connection keeps.
	keptBufferBytes = 1 << 20

	frameHeaderBytes = 4
	// dialectBytes is how much of the first request tells its dialect.
	dialectBytes = frameHeaderBytes + 1

	binaryMark  = 0x80
	compactMark = 0x82
	saslStart   = 1
	saslRefusal = 3
)

var (
	errTooLarge     = fmt.Errorf("a request takes at most %d MiB; send smaller batches", maxRequestBytes>>20)
	errTooManyItems = fmt.Errorf("a request takes at most %d list items; send smaller batches", maxRequestItems)
	errFrameOverrun = errors.New("the request runs past the end of its frame")
)

type dialect struct{ framed, compact bool }

// detectDialect reads the start of a connection. A message opens with its
// protocol's mark or, in the old binary form, with the 4-byte length of a method
// name. A frame's length is too small to open with a mark.
func detectDialect(head []byte) (dialect, bool) {
	first, fifth := head[0], head[frameHeaderBytes]
	switch {
	case first == binaryMark || first == compactMark:
		return dialect{compact: first == compactMark}, true
	case fifth == binaryMark || fifth == compactMark || fifth == 0:
		return dialect{framed: true, compact: fifth == compactMark}, true
	}
	return dialect{}, bytes.HasPrefix(head, []byte{0, 0, 0})
}

// refuseStranger tells a client of another protocol, in that protocol, what is wrong.
func refuseStranger(conn io.Writer, head []byte) error {
	if head[0] == saslStart {
		const reason = "widerow does not support SASL or Kerberos; connect without authentication"
		reply := binary.BigEndian.AppendUint32([]byte{saslRefusal}, uint32(len(reason)))
		_, _ = conn.Write(append(reply, reason...))
		return errors.New(reason)
	}
	const reason = "this port speaks Thrift over plain TCP, without HTTP or TLS; REST has a port of its own"
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n", len(reason)+1, reason)
	return errors.New(reason)
}

// wire is a connection's protocol, with the limits of one request.
type wire struct {
	apache.TProtocol
	transport *transport
	itemsLeft int
}

func newWire(in *bufio.Reader, out io.Writer, d dialect) *wire {
	w := &wire{transport: &transport{in: in, out: out, framed: d.framed}}
	conf := &apache.TConfiguration{MaxMessageSize: maxRequestBytes}
	if d.compact {
		w.TProtocol = apache.NewTCompactProtocolConf(w.transport, conf)
	} else {
		w.TProtocol = apache.NewTBinaryProtocolConf(w.transport, conf)
	}
	return w
}

func (w *wire) beginRequest() error {
	w.itemsLeft = maxRequestItems
	return w.transport.beginRequest()
}

func (w *wire) ReadListBegin(ctx context.Context) (apache.TType, int, error) {
	element, size, err := w.TProtocol.ReadListBegin(ctx)
	return element, size, w.count(size, err)
}

func (w *wire) ReadMapBegin(ctx context.Context) (key, value apache.TType, size int, err error) {
	key, value, size, err = w.TProtocol.ReadMapBegin(ctx)
	// The generated code sizes a map in advance. Only attributes come as one.
	const maxEntries = 1024
	if err == nil && size > maxEntries {
		err = fmt.Errorf("a map takes at most %d entries", maxEntries)
	}
	return key, value, size, err
}

func (w *wire) count(items int, err error) error {
	if w.itemsLeft -= items; err == nil && w.itemsLeft < 0 {
		return errTooManyItems
	}
	return err
}

// transport streams requests in and buffers replies. The library's own would
// read a whole frame first, and put no bound on an unframed request.
type transport struct {
	in     *bufio.Reader
	out    io.Writer
	framed bool

	left     int   // bytes that the request may still take
	exceeded error // what reading past them means
	reply    bytes.Buffer
}

func (t *transport) beginRequest() error {
	if !t.framed {
		t.left, t.exceeded = maxRequestBytes, errTooLarge
		return nil
	}
	if _, err := t.in.Discard(t.left); err != nil {
		return err
	}
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(t.in, header[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(header[:])
	t.left, t.exceeded = int(size), errFrameOverrun
	if size > maxRequestBytes {
		// Enough for the method and sequence number, which the refusal must carry.
		const messageHeaderBytes = 64
		t.left, t.exceeded = messageHeaderBytes, errTooLarge
	}
	t.reply.Write(header[:]) // room for the reply's length
	return nil
}

func (t *transport) Read(p []byte) (int, error) {
	if t.left == 0 && len(p) > 0 {
		return 0, t.exceeded
	}
	n, err := t.in.Read(p[:min(len(p), t.left)])
	t.left -= n
	return n, err
}

func (t *transport) ReadByte() (byte, error) {
	if t.left == 0 {
		return 0, t.exceeded
	}
	t.left--
	return t.in.ReadByte()
}

func (t *transport) RemainingBytes() uint64 {
	if errors.Is(t.exceeded, errTooLarge) {
		return apache.UnknownRemainingBytes
	}
	return uint64(t.left)
}

func (t *transport) Write(p []byte) (int, error)       { return t.reply.Write(p) }
func (t *transport) WriteByte(b byte) error            { return t.reply.WriteByte(b) }
func (t *transport) WriteString(s string) (int, error) { return t.reply.WriteString(s) }

func (t *transport) Flush(context.Context) error {
	if t.framed {
		size := t.reply.Len() - frameHeaderBytes
		if size > math.MaxInt32 {
			return fmt.Errorf("a reply of %d bytes does not fit a frame", size)
		}
		binary.BigEndian.PutUint32(t.reply.Bytes(), uint32(size))
	}
	_, err := t.reply.WriteTo(t.out)
	if t.reply.Cap() > keptBufferBytes {
		t.reply = bytes.Buffer{}
	}
	return err
}

// The server opens and closes the connection.
func (t *transport) Open() error  { return nil }
func (t *transport) IsOpen() bool { return true }
func (t *transport) Close() error { return nil }
