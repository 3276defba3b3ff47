// Package conformance runs the one conformance suite on every back end.
package conformance

import (
	"testing"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/storetest"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/widerowtest"
)

func TestMain(m *testing.M) { peers.Main(m) }

func TestEmbedded(t *testing.T) {
	run(t, storetest.Harness{}, func(t *testing.T) (store.Store, error) {
		return embedded.Open(t.TempDir(), embedded.Options{})
	})
}

func TestEmbeddedInMemory(t *testing.T) {
	run(t, storetest.Harness{}, func(*testing.T) (store.Store, error) { return embedded.OpenMemory(embedded.Options{}) })
}

func TestClusterOnWiderow(t *testing.T) {
	run(t, storetest.Harness{}, dial(widerowtest.Start(t).URL()))
}

func TestClusterOnHBase(t *testing.T) {
	run(t, storetest.Harness{Apache: true}, dial(peers.HBase(t).URL()))
}

type opener func(t *testing.T) (store.Store, error)

func dial(location string) opener {
	return func(t *testing.T) (store.Store, error) { return cluster.Open(t.Context(), location, cluster.Options{}) }
}

func run(t *testing.T, h storetest.Harness, open opener) {
	t.Parallel()
	h.Reopen = func(t *testing.T) store.Store {
		s, err := open(t)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	h.Store = h.Reopen(t)
	t.Cleanup(func() {
		if err := h.Store.Close(); err != nil {
			t.Error(err)
		}
	})
	storetest.Run(t, h)
}
