package widerowtest_test

import (
	"net"
	"testing"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/widerowtest"
)

func TestClientsSeeTheStoreUntilTheTestEnds(t *testing.T) {
	var addr string
	t.Run("running", func(t *testing.T) {
		server, ctx := widerowtest.Start(t), t.Context()
		addr = server.Addr()
		if err := server.Store().CreateTable(ctx, store.NewTable("orders", "d")); err != nil {
			t.Fatal(err)
		}
		client, err := widerow.Open(ctx, server.URL())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		if _, err := client.Mutate(ctx, "orders", store.Put([]byte("7")).Set("d", nil, []byte("paid"))); err != nil {
			t.Fatal(err)
		}
		row, err := server.Store().Get(ctx, "orders", store.Get{Row: []byte("7")})
		if got := string(row.Value("d", nil)); got != "paid" || err != nil {
			t.Errorf("the store holds %q, %v; want what the client wrote", got, err)
		}
	})
	if socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr); err == nil {
		_ = socket.Close()
		t.Errorf("%s is still open after its test", addr)
	}
}
