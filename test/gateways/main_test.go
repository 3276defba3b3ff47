package gateways

import (
	"context"
	"net"
	"testing"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/internal/server/rest"
	"github.com/widerow/widerow/internal/server/thrift"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

func TestMain(m *testing.M) { peers.Main(m) }

func memoryStore(t *testing.T) store.Store {
	t.Helper()
	db, err := embedded.OpenMemory(embedded.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func realHBase(t *testing.T) store.Store {
	t.Helper()
	db, err := cluster.Open(t.Context(), peers.HBase(t).URL(), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return listener
}

type server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

// serve runs s until the test ends, and returns its address.
func serve(t *testing.T, listener net.Listener, s server) string {
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(func() { check(t, s.Shutdown(context.Background())) })
	return listener.Addr().String()
}

func serveThrift(t *testing.T, listener net.Listener, db store.Store) string {
	return serve(t, listener, thrift.New(db, gateway.Options{}))
}

func serveREST(t *testing.T, db store.Store) string {
	return serve(t, listen(t), rest.New(db, gateway.Options{}))
}

// dropNamespace removes a namespace of the shared server, with its tables, when the test ends.
func dropNamespace(t *testing.T, db store.Store, name string) {
	t.Cleanup(func() {
		ctx := context.Background()
		tables, err := db.Tables(ctx)
		check(t, err)
		for _, table := range tables {
			if namespace, _ := store.SplitName(table.Name); namespace == name {
				_ = db.DisableTable(ctx, table.Name) // it may be disabled already
				check(t, db.DropTable(ctx, table.Name))
			}
		}
		_ = db.DropNamespace(ctx, name) // the test may have dropped it
	})
}
