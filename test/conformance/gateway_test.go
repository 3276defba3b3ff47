package conformance

import (
	"encoding/binary"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/storetest"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/widerowtest"
)

func throughGateway(t *testing.T, location string) opener {
	_, addr := peers.Gateway(t, location)
	return dial("hbase://" + addr)
}

func TestGatewayOnWiderow(t *testing.T) {
	run(t, storetest.Harness{}, throughGateway(t, widerowtest.Start(t).URL()))
}

func TestGatewayOnHBase(t *testing.T) {
	run(t, storetest.Harness{Apache: true}, throughGateway(t, peers.HBase(t).URL()))
}

// A client repeats an increment whose reply was lost, perhaps to a gateway that has restarted.
func TestIncrementRepeatedThroughAnotherGatewayAppliesOnce(t *testing.T) {
	for name, location := range map[string]func(*testing.T) string{
		"widerow": func(t *testing.T) string { return widerowtest.Start(t).URL() },
		"hbase":   func(t *testing.T) string { return peers.HBase(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			ctx, behind, table := t.Context(), location(t), peers.UniqueName("nonces")
			first, err := throughGateway(t, behind)(t)
			must(err)
			defer first.Close()
			second, err := throughGateway(t, behind)(t)
			must(err)
			defer second.Close()
			must(first.CreateTable(ctx, store.NewTable(table, "f")))
			defer func() {
				must(first.DisableTable(ctx, table))
				must(first.DropTable(ctx, table))
			}()

			m := store.Increment([]byte("r")).Add("f", nil, 1)
			m.Nonce = store.Nonce{Group: binary.BigEndian.Uint64([]byte(table[len(table)-8:])), ID: 1}
			for i, db := range []store.Store{first, first, second} {
				row, err := db.Mutate(ctx, table, m)
				must(err)
				if got := binary.BigEndian.Uint64(row.Value("f", nil)); got != 1 {
					t.Errorf("try %d left the counter at %d, want 1", i+1, got)
				}
			}
		})
	}
}
