// Package widerowtest runs an HBase-compatible server inside a Go test.
//
//	server := widerowtest.Start(t)
//	client := gohbase.NewClient(server.Addr())
//
// Each server is empty, keeps its data in memory and has a loopback port of its
// own, so tests can run in parallel.
package widerowtest

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/server/native"
	"github.com/widerow/widerow/store"
)

// Server is a running server.
type Server struct {
	addr  string
	store store.Store
}

// Start returns a server that is ready for clients. It stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	db, err := embedded.OpenMemory(embedded.Options{})
	if err != nil {
		t.Fatalf("widerowtest: %v", err)
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("widerowtest: %v", errors.Join(err, db.Close()))
	}
	server := native.New(db, native.Options{})
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // calls that outlast their test are cut off, which is no fault
		if err := errors.Join(<-served, db.Close()); err != nil {
			t.Errorf("widerowtest: %v", err)
		}
	})
	return &Server{addr: listener.Addr().String(), store: db}
}

// Addr returns the host:port to give an HBase client as its ZooKeeper quorum.
func (s *Server) Addr() string { return s.addr }

// URL returns the server's location for widerow.Open and the --store flag.
func (s *Server) URL() string { return "hbase://" + s.addr }

// Store returns the data being served, for setting up and checking a test without
// a client. The server closes it.
func (s *Server) Store() store.Store { return s.store }
