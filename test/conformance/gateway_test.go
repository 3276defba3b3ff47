package conformance

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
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

// gatewayTest has a new table with the family f, in the store behind its gateways.
type gatewayTest struct {
	*testing.T
	behind, table string
	direct        store.Store
}

func behindGateways(t *testing.T, test func(gatewayTest)) {
	for name, location := range map[string]func(*testing.T) string{
		"widerow": func(t *testing.T) string { return widerowtest.Start(t).URL() },
		"hbase":   func(t *testing.T) string { return peers.HBase(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := gatewayTest{T: t, behind: location(t), table: peers.UniqueName("gateway")}
			g.direct = g.open(dial(g.behind))
			g.must(g.direct.CreateTable(t.Context(), store.NewTable(g.table, "f")))
			defer func() {
				g.must(errors.Join(g.direct.DisableTable(t.Context(), g.table), g.direct.DropTable(t.Context(), g.table)))
			}()
			test(g)
		})
	}
}

func (g gatewayTest) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g gatewayTest) open(open opener) store.Store {
	db, err := open(g.T)
	g.must(err)
	g.Cleanup(func() { _ = db.Close() })
	return db
}

func (g gatewayTest) newGateway() store.Store { return g.open(throughGateway(g.T, g.behind)) }

func (g gatewayTest) put(db store.Store, keys string) {
	for _, key := range keys {
		_, err := db.Mutate(g.Context(), g.table, store.Put([]byte{byte(key)}).Set("f", nil, nil))
		g.must(err)
	}
}

// wantKeys scans a row at a time, and calls midway after the first.
func (g gatewayTest) wantKeys(db store.Reader, want string, midway func()) {
	g.Helper()
	var got []byte
	for row, err := range db.Scan(g.Context(), g.table, store.Scan{Caching: 1}) {
		g.must(err)
		if got = append(got, row.Key...); len(got) == 1 {
			midway()
		}
	}
	if string(got) != want {
		g.Errorf("the scan found %q, want %q", got, want)
	}
}

// A client repeats an increment whose reply was lost, perhaps to a gateway that has restarted.
func TestIncrementRepeatedThroughAnotherGatewayAppliesOnce(t *testing.T) {
	behindGateways(t, func(g gatewayTest) {
		first, second := g.newGateway(), g.newGateway()
		m := store.Increment([]byte("r")).Add("f", nil, 1)
		m.Nonce = store.Nonce{Group: rand.Uint64(), ID: 1}
		for i, db := range []store.Store{first, first, second} {
			row, err := db.Mutate(g.Context(), g.table, m)
			g.must(err)
			if got := binary.BigEndian.Uint64(row.Value("f", nil)); got != 1 {
				g.Errorf("try %d left the counter at %d, want 1", i+1, got)
			}
		}
	})
}

func TestScanGoesOnThroughASplitBehindTheGateway(t *testing.T) {
	behindGateways(t, func(g gatewayTest) {
		db := g.newGateway()
		g.put(db, "abcdefghijklmnop")
		g.wantKeys(db, "abcdefghijklmnop", func() { g.must(g.direct.SplitAt(g.Context(), g.table, []byte("m"))) })
		g.put(db, "z")
		g.wantKeys(g.newGateway(), "abcdefghijklmnopz", func() {})
	})
}

func TestGatewayHasViewsWhereTheStoreBehindDoes(t *testing.T) {
	behindGateways(t, func(g gatewayTest) {
		db := g.newGateway()
		g.put(db, "ab")
		view, err := db.(store.Viewer).View(g.Context())
		if g.direct.Upkeep() == store.NoUpkeep && errors.Is(err, store.ErrUnsupported) {
			return
		}
		g.must(err)
		defer view.Close()
		g.put(db, "c")
		g.wantKeys(view, "ab", func() {})
	})
}
