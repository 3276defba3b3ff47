package access

import (
	"path/filepath"
	"testing"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/widerowtest"
)

func TestGatewaysPortForHBaseClientsNeedsTLS(t *testing.T) {
	certs := certificates(t, "")
	_, addr := peers.Gateway(t, widerowtest.Start(t).URL(), "--tls", filepath.Join(certs, "server"))
	roundTrip(t, open(t, secureLocation(addr, certs, "client")), "orders")
	for location, want := range map[string]string{"hbase://" + addr: needsTLS, secureLocation(addr, certs, "anonymous"): "certificate required"} {
		db, err := widerow.Open(t.Context(), location)
		if err == nil {
			_ = db.Close()
			t.Fatalf("%s was let in", location)
		}
		wantText(t, "the error of "+location, err.Error(), want)
	}
}
