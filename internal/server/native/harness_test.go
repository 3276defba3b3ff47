package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// hang is how long a test waits for something that should happen at once.
const hang = 2 * time.Minute

var qualifier = []byte("q")

// fixture serves the table "t", whose family is "f" and which is split at "m".
type fixture struct {
	t       testing.TB
	db      store.Host
	server  *Server
	addr    net.Addr
	regions []store.Region
}

func start(t testing.TB, options Options, faults ...func(store.Host) store.Host) *fixture {
	t.Helper()
	db, err := embedded.OpenMemory(embedded.Options{CacheSize: 8 << 20})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	must(t, db.CreateTable(t.Context(), store.NewTable("t", "f"), []byte("m")))
	f := &fixture{t: t, db: db}
	f.regions, err = db.Regions(t.Context(), "t")
	must(t, err)

	var host store.Host = db
	for _, fault := range faults {
		host = fault(host)
	}
	f.server = New(host, options)
	t.Cleanup(func() { must(t, f.server.Shutdown(context.Background())) })
	f.addr = f.listen("tcp", "127.0.0.1:0")
	return f
}

func (f *fixture) listen(network, address string) net.Addr {
	listener, err := new(net.ListenConfig).Listen(f.t.Context(), network, address)
	must(f.t, err)
	go func() { _ = f.server.Serve(listener) }()
	return listener.Addr()
}

func (f *fixture) region(i int) *pb.RegionSpecifier { return hbaserpc.RegionNamed(f.regions[i].Name()) }

func (f *fixture) put(value []byte, rows ...string) {
	f.t.Helper()
	for _, row := range rows {
		_, err := f.db.Mutate(f.t.Context(), "t", store.Put([]byte(row)).Set("f", qualifier, value))
		must(f.t, err)
	}
}

func (f *fixture) value(row string) string {
	f.t.Helper()
	got, err := f.db.Get(f.t.Context(), "t", store.Get{Row: []byte(row)})
	must(f.t, err)
	return string(got.Value("f", qualifier))
}

func (f *fixture) getRequest(row string) *pb.GetRequest {
	return &pb.GetRequest{Region: f.region(0), Get: &pb.Get{Row: []byte(row)}}
}

func (f *fixture) putRequest(row string, value []byte) (*pb.MutateRequest, []byte) {
	m, block := hbaserpc.EncodeMutation(store.Put([]byte(row)).Set("f", qualifier, value), nil)
	return &pb.MutateRequest{Region: f.region(0), Mutation: m}, block
}

func (f *fixture) await(what string, holds func(Usage) bool) {
	f.t.Helper()
	for deadline := time.Now().Add(hang); !holds(f.server.Usage()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("still waiting for %s: %+v", what, f.server.Usage())
		}
	}
}

// client builds frames by hand.
type client struct {
	t testing.TB
	net.Conn
	lastID  uint32
	timeout *uint32
}

func (f *fixture) connect(greeting []byte) *client {
	f.t.Helper()
	socket, err := new(net.Dialer).DialContext(f.t.Context(), f.addr.Network(), f.addr.String())
	must(f.t, err)
	f.t.Cleanup(func() { _ = socket.Close() })
	must(f.t, socket.SetDeadline(time.Now().Add(hang)))
	c := &client{t: f.t, Conn: socket}
	c.write(greeting)
	return c
}

func (f *fixture) dial(service string) *client {
	return f.connect(hbaserpc.AppendHello(nil, service, "test"))
}

func (c *client) write(data []byte) {
	c.t.Helper()
	if len(data) > 0 {
		_, err := c.Write(data)
		must(c.t, err)
	}
}

func (c *client) frame(method string, param message, block []byte) []byte {
	c.lastID++
	return hbaserpc.AppendRequest(nil, &pb.RequestHeader{CallId: new(c.lastID), MethodName: &method, Timeout: c.timeout}, param, block)
}

func (c *client) receive() hbaserpc.Response {
	c.t.Helper()
	frame, err := hbaserpc.ReadFrame(c, nil, hbaserpc.MaxRequest)
	must(c.t, err)
	response, err := hbaserpc.ParseResponse(frame)
	must(c.t, err)
	return response
}

// call expects success, fills in result and returns the cells.
func (c *client) call(method string, param message, block []byte, result message) *hbaserpc.CellReader {
	c.t.Helper()
	c.write(c.frame(method, param, block))
	response := c.receive()
	if response.Exception != nil || response.CallID != c.lastID {
		c.t.Fatalf("%s, call %d: answer to call %d: %v", method, c.lastID, response.CallID, response.Exception)
	}
	must(c.t, hbaserpc.Unmarshal(response.Result, result))
	return hbaserpc.NewCellReader(response.Cells)
}

// fails expects an exception of the class.
func (c *client) fails(class, method string, param message, block []byte) {
	c.t.Helper()
	_ = c.failure(class, method, param, block)
}

// failure is fails for a test that looks at the exception.
func (c *client) failure(class, method string, param message, block []byte) *hbaserpc.Exception {
	c.t.Helper()
	c.write(c.frame(method, param, block))
	e := c.receive().Exception
	if e == nil || e.Class != class {
		c.t.Fatalf("%s: got %#v, want %s", method, e, class)
	}
	return e
}

func (c *client) scan(request *pb.ScanRequest) (*pb.ScanResponse, []cell.Row) {
	c.t.Helper()
	response := new(pb.ScanResponse)
	rows, err := c.call("Scan", request, nil, response).ScanRows(response)
	must(c.t, err)
	return response, rows
}

func (c *client) expectClosed() {
	c.t.Helper()
	if _, err := io.Copy(io.Discard, c); errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the server kept the connection open")
	}
}

func keys(rows []cell.Row) (keys []string) {
	for _, row := range rows {
		keys = append(keys, string(row.Key))
	}
	return keys
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares by what the values print, so that want can be written as text.
func expect(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// gate holds single mutations, compactions and the disabling of tables until it is opened.
type gate struct {
	store.Host
	entered, open chan struct{}
}

func newGate() *gate { return &gate{entered: make(chan struct{}, 16), open: make(chan struct{})} }

func (g *gate) wrap(host store.Host) store.Host {
	g.Host = host
	return g
}

func (g *gate) pass(ctx context.Context) {
	g.entered <- struct{}{}
	select {
	case <-g.open:
	case <-ctx.Done():
	}
}

func (g *gate) Mutate(ctx context.Context, table string, m store.Mutation) (cell.Row, error) {
	g.pass(ctx)
	return g.Host.Mutate(ctx, table, m)
}

func (g *gate) Compact(ctx context.Context, table string, c store.Compaction) error {
	g.pass(ctx)
	return g.Host.Compact(ctx, table, c)
}

func (g *gate) DisableTable(ctx context.Context, name string) error {
	g.pass(ctx)
	return g.Host.DisableTable(ctx, name)
}
