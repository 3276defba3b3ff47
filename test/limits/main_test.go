package limits

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// hang is how long a test waits for something that should happen soon.
const hang = 5 * time.Minute

func TestMain(m *testing.M) { peers.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hang); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// server is "widerow serve", and a patient client of it.
type server struct {
	*peers.Process
	hbase, thrift, rest string
	db                  store.Store
}

func serve(t testing.TB, flags ...string) *server {
	t.Helper()
	thrift, rest := strconv.Itoa(peers.FreePort(t)), strconv.Itoa(peers.FreePort(t))
	s := &server{thrift: "127.0.0.1:" + thrift, rest: "127.0.0.1:" + rest}
	s.Process, s.hbase = peers.Serve(t, append(flags, "--thrift-port", thrift, "--rest-port", rest)...)
	var err error
	s.db, err = cluster.Open(t.Context(), "hbase://"+s.hbase, cluster.Options{ConnectTimeout: hang, CallTimeout: hang, RetryTimeout: hang})
	check(t, err)
	t.Cleanup(func() { _ = s.db.Close() })
	return s
}

func dial(t testing.TB, addr string) *net.TCPConn {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	check(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket.(*net.TCPConn)
}

// table is a table of one region, whose one family is f.
type table struct {
	name   string
	region *pb.RegionSpecifier
}

func (s *server) create(t testing.TB, name string) table {
	t.Helper()
	check(t, s.db.CreateTable(t.Context(), store.NewTable(name, "f")))
	regions, err := s.db.Regions(t.Context(), name)
	check(t, err)
	return table{name, hbaserpc.RegionNamed(regions[0].Name())}
}
