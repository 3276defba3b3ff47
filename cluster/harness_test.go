package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/widerowtest"
)

func TestMain(m *testing.M) { peers.Main(m) }

// open connects with timeouts that an overloaded machine will not reach.
func open(t *testing.T, location string, opts Options) *client {
	t.Helper()
	opts.ConnectTimeout, opts.CallTimeout, opts.RetryTimeout = 5*time.Minute, 5*time.Minute, 5*time.Minute
	db, err := Open(t.Context(), location, opts)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db.(*client)
}

// onBothServers runs a test against widerow's server and against real HBase.
func onBothServers(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("widerow", func(t *testing.T) { test(t, widerowtest.Start(t).URL()) })
	t.Run("HBase", func(t *testing.T) { test(t, peers.HBase(t).URL()) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTable(t *testing.T, db store.Store, splits ...[]byte) string {
	t.Helper()
	name := peers.UniqueName("cluster")
	check(t, db.CreateTable(t.Context(), store.Table{Name: name}.WithFamily(store.Family{Name: "d"}.WithVersions(5)), splits...))
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if err := errors.Join(db.DisableTable(ctx, name), db.DropTable(ctx, name)); err != nil {
			t.Error(err)
		}
	})
	return name
}

func rowKey(i int) []byte { return fmt.Appendf(nil, "r%06d", i) }

func put(row, value string) store.Mutation {
	return store.Put([]byte(row)).Set("d", nil, []byte(value))
}

func get(t *testing.T, db store.Store, table, row string) cell.Row {
	t.Helper()
	got, err := db.Get(t.Context(), table, store.Get{Row: []byte(row), Select: store.Select{Versions: store.AllVersions}})
	check(t, err)
	return got
}

func counter(row cell.Row) int64 {
	if row.Empty() {
		return 0
	}
	return int64(binary.BigEndian.Uint64(row.Cells[0].Value))
}

// fault is what a wiretap does to one call.
type fault uint8

const (
	deliver     fault = iota
	loseRequest       // cut the connection before the server sees the call
	loseReply         // cut it once the server has answered
	failReply         // replace the answer with the wiretap's exception
)

// wiretap is a dialer that sits between the client and real servers.
type wiretap struct {
	// onRequest chooses a call's fate, and may rewrite its parameter.
	onRequest func(method string, param *[]byte) fault
	// onReply may rewrite a result. It also hears of those about to be lost.
	onReply func(method string, result *[]byte, lost bool)
	// exception is the answer of a call whose fate is failReply.
	exception *pb.ExceptionResponse
}

func (w *wiretap) dial(ctx context.Context, network, address string) (net.Conn, error) {
	server, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go w.relay(far, server)
	return near, nil
}

type tappedCall struct {
	method string
	fate   fault
}

func (w *wiretap) relay(client, server net.Conn) {
	cut := func() { _, _ = client.Close(), server.Close() }
	defer cut()
	preamble, err := hbaserpc.ReadBody(client, nil, len(hbaserpc.Preamble))
	if err != nil {
		return
	}
	_, _ = server.Write(preamble)
	if string(preamble) != hbaserpc.Preamble { // ZooKeeper
		go func() { _, _ = io.Copy(client, server); cut() }()
		_, _ = io.Copy(server, client)
		return
	}
	var calls sync.Map
	go func() { w.relayReplies(client, server, &calls); cut() }()
	header, err := hbaserpc.ReadFrame(client, nil, hbaserpc.MaxRequest)
	if err != nil {
		return
	}
	_, _ = server.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(header))), header...))
	for {
		frame, err := hbaserpc.ReadFrame(client, nil, hbaserpc.MaxRequest)
		if err != nil {
			return
		}
		req, _ := hbaserpc.ParseRequest(frame)
		call := tappedCall{method: req.Header.GetMethodName()}
		if call.fate = w.onRequest(call.method, &req.Param); call.fate == loseRequest {
			return
		}
		calls.Store(req.Header.GetCallId(), call)
		_, _ = server.Write(hbaserpc.AppendRequest(nil, req.Header, encoded(req.Param), req.Cells))
	}
}

func (w *wiretap) relayReplies(client, server net.Conn, calls *sync.Map) {
	for {
		frame, err := hbaserpc.ReadFrame(server, nil, hbaserpc.MaxRequest)
		if err != nil {
			return
		}
		reply, _ := hbaserpc.ParseResponse(frame)
		known, _ := calls.LoadAndDelete(reply.CallID)
		call, _ := known.(tappedCall)
		out := append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
		if w.onReply != nil && reply.Exception == nil {
			w.onReply(call.method, &reply.Result, call.fate == loseReply)
			out = append(hbaserpc.AppendResponseHead(nil, reply.CallID, encoded(reply.Result), len(reply.Cells)), reply.Cells...)
		}
		if call.fate == loseReply {
			return
		}
		if call.fate == failReply {
			header := protowire.AppendBytes(nil, hbaserpc.AppendMessage(nil, &pb.ResponseHeader{CallId: &reply.CallID, Exception: w.exception}))
			out = append(binary.BigEndian.AppendUint32(nil, uint32(len(header))), header...)
		}
		_, _ = client.Write(out)
	}
}

// encoded returns a message that marshals to these bytes.
func encoded(data []byte) hbaserpc.Message {
	m := new(pb.Empty)
	m.ProtoReflect().SetUnknown(data)
	return m
}

// rewrite edits an encoded message in place.
func rewrite[T any, M interface {
	*T
	hbaserpc.Message
}](data *[]byte, edit func(M)) {
	m := M(new(T))
	if hbaserpc.Unmarshal(*data, m) == nil {
		edit(m)
		*data = hbaserpc.AppendMessage(nil, m)
	}
}
