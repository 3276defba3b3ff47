package native

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/internal/hbaserpc"
	"github.com/widerow/widerow/internal/hbaserpc/pb"
)

const (
	bufferSize     = 32 << 10
	maxHeaderBytes = 64 << 10
	simpleAuth     = 0x50
)

// conn is one client's connection. One goroutine reads it, and any may write.
type conn struct {
	server  *Server
	socket  net.Conn
	in      *bufio.Reader
	address string         // where this client is told that the server is
	name    *pb.ServerName // the same, as a message

	writing sync.Mutex
	waiting atomic.Int32 // goroutines that have a response to write
	out     *bufio.Writer

	// The greeting sets these.
	service string
	methods map[string]handler
	cells   hbaserpc.CellWriter
	refusal error // the answer to every call, if the greeting asked for the impossible

	calls sync.WaitGroup
	slots chan struct{} // one element for each call on a worker
}

func newConn(s *Server, socket net.Conn) *conn {
	address := s.addressFor(socket.LocalAddr())
	return &conn{
		server: s, socket: socket, address: address, name: hbaserpc.EncodeServer(address, s.started),
		in: bufio.NewReaderSize(socket, bufferSize), out: bufio.NewWriterSize(&stallWriter{server: s, socket: socket}, bufferSize),
		slots: make(chan struct{}, s.limits.CallsPerConnection),
	}
}

func (c *conn) serve() {
	err := c.converse()
	c.calls.Wait()
	c.send(nil, nil)
	_ = c.socket.Close()

	_, broken := errors.AsType[*net.OpError](err)
	hungUp := broken && !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !hungUp && c.server.stopping.Err() == nil {
		c.server.warn("closed a connection", "client", c.socket.RemoteAddr(), "error", err)
	}
}

// converse tells the protocols apart. ZooKeeper's starts with a small length.
func (c *conn) converse() error {
	c.allowSilence(c.server.limits.Stall)
	start, err := c.in.Peek(4)
	if err != nil {
		return err
	}
	switch word := string(start); {
	case word == hbaserpc.Preamble[:4] || word == hbaserpc.RegistryPreamble[:4]:
		return c.serveRPC()
	case word == "ruok": // ZooKeeper's health check
		c.send([]byte("imok"), nil)
		return nil
	case start[0] == 0:
		return c.serveZooKeeper()
	default:
		return fmt.Errorf("it began with %q, which is neither HBase RPC nor ZooKeeper; Thrift and HTTP have ports of their own", word)
	}
}

func (c *conn) serveRPC() error {
	preamble, err := hbaserpc.ReadBody(c.in, nil, len(hbaserpc.Preamble))
	switch {
	case err != nil:
		return err
	case string(preamble) == hbaserpc.RegistryPreamble:
		c.send(hbaserpc.AppendResponseHead(nil, hbaserpc.ConnectionCallID, &pb.Text{Value: &c.server.clusterID}, 0), nil)
		return nil
	case string(preamble[:5]) != hbaserpc.Preamble[:5]:
		err = hbaserpc.Exceptionf(hbaserpc.FatalConnection, "Expected HEADER=HBas and version 0, but received %q", preamble)
		c.send(hbaserpc.AppendFailure(nil, hbaserpc.ConnectionCallID, err), nil)
		return err
	case preamble[5] != simpleAuth:
		return c.refuseSASL()
	}
	if err := c.readConnectionHeader(); err != nil {
		return err
	}
	c.allowSilence(0)
	return (&callReader{conn: c}).run()
}

// refuseSASL answers in the framing of a SASL exchange: a status, a class and a message.
func (c *conn) refuseSASL() error {
	const statusError = 1
	err := hbaserpc.Unsupportedf("Kerberos and token authentication (SASL); set hbase.security.authentication to simple")
	c.send(appendSized(appendSized(binary.BigEndian.AppendUint32(nil, statusError), hbaserpc.DoNotRetry), err.Error()), nil)
	// Closing over the client's unread token would reset the connection and lose the answer.
	_, _ = io.CopyN(io.Discard, c.in, maxHeaderBytes)
	return err
}

// readConnectionHeader keeps a refusal for the calls to come, because some clients
// meet a closed connection by dialling again for ever.
func (c *conn) readConnectionHeader() error {
	frame, err := hbaserpc.ReadFrame(c.in, nil, maxHeaderBytes)
	if err != nil {
		return err
	}
	var header pb.ConnectionHeader
	if err := hbaserpc.Unmarshal(frame, &header); err != nil {
		return err
	}
	c.service, c.methods = header.GetServiceName(), services[header.GetServiceName()]
	c.cells, c.refusal = hbaserpc.NewCellWriter(header.GetCellBlockCodecClass())
	if compressor := header.GetCellBlockCompressorClass(); compressor != "" {
		c.refusal = hbaserpc.Unsupportedf("compressing calls with %s; unset hbase.client.rpc.compressor", compressor)
	}
	return nil
}

// allowSilence sets how long reads may wait from now on. Zero is for ever.
func (c *conn) allowSilence(d time.Duration) {
	var deadline time.Time
	if d > 0 {
		deadline = time.Now().Add(d)
	}
	_ = c.socket.SetReadDeadline(deadline) // if the socket is closed, the next read says so
	if c.server.stopping.Err() != nil {
		c.interrupt()
	}
}

// interrupt ends the reading of requests.
func (c *conn) interrupt() { _ = c.socket.SetReadDeadline(time.Unix(1, 0)) }

// send writes a response. The last of the goroutines in line flushes for them all.
// A failed write closes the socket, which ends the reading too.
func (c *conn) send(head, cells []byte) {
	c.waiting.Add(1)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.write(head, cells)
	if c.waiting.Add(-1) == 0 {
		_ = c.out.Flush()
	}
}

// queue writes a response that a later send will flush.
func (c *conn) queue(head, cells []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.write(head, cells)
}

func (c *conn) write(head, cells []byte) {
	_, _ = c.out.Write(head)
	_, _ = c.out.Write(cells)
}

// stallWriter closes a socket whose client has stopped reading.
type stallWriter struct {
	server  *Server
	socket  net.Conn
	renewed time.Time
}

func (w *stallWriter) Write(p []byte) (written int, err error) {
	const step = 256 << 10 // a slow client that takes this much in time is not stalled
	stall := w.server.limits.Stall
	for written < len(p) && err == nil {
		// Moving the deadline on every write would cost a point read several per cent.
		if time.Since(w.renewed) > stall/8 {
			w.renewed = time.Now()
			_ = w.socket.SetWriteDeadline(w.renewed.Add(stall + stall/8))
		}
		var n int
		n, err = w.socket.Write(p[written:min(len(p), written+step)])
		written += n
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		w.server.warn("closed a connection whose client stopped reading", "client", w.socket.RemoteAddr())
	}
	if err != nil {
		_ = w.socket.Close()
	}
	return written, err
}

// appendSized appends text after its length, as ZooKeeper and Hadoop write it.
func appendSized(dst []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...)
}
