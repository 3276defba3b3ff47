package transfer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/store"
)

var q = []byte("q")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyStore(t testing.TB) store.Store {
	s := must(embedded.OpenMemory(embedded.Options{}))
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

// withoutBulkLoader is a store as a cluster or an attached folder looks.
type withoutBulkLoader struct{ store.Store }

const century = 100 * 365 * 24 * time.Hour

// sampleStore has one of everything that a table can hold.
func sampleStore(t testing.TB) store.Store {
	ctx, s := t.Context(), emptyStore(t)
	ok(t, s.CreateNamespace(ctx, store.Namespace{Name: "shop", Properties: map[string]string{"owner": "销售部"}}))
	ok(t, s.CreateNamespace(ctx, store.Namespace{Name: "unused"}))
	orders := store.NewTable("shop:orders", "plain").WithFamily(store.Family{Name: "history"}.WithVersions(3).With(store.AttrCompression, "GZ"))
	ok(t, s.CreateTable(ctx, orders, []byte("b"), []byte("\xff\x00")))
	expiring := store.Put([]byte("\xff\x00\x01")).SetAt("plain", []byte("\x00"), 7, nil)
	expiring.TTL = century
	must(s.Batch(ctx, orders.Name, []store.Mutation{
		store.Put([]byte("a")).SetAt("history", q, 1, []byte("一")).SetAt("history", q, 2, []byte("二")).SetAt("plain", nil, 0, q),
		store.Put([]byte("gone")).SetAt("plain", q, 1, q), store.DeleteUpTo([]byte("gone"), 2), expiring,
	}))
	ok(t, s.AlterTable(ctx, orders.With(store.AttrReadOnly, "true").With("note", "\xfe")))

	audit := store.Table{Name: "audit"}.WithFamily(store.Family{Name: "a"}.With(store.AttrKeepDeleted, "TRUE"))
	ok(t, s.CreateTable(ctx, audit))
	must(s.Batch(ctx, audit.Name, []store.Mutation{store.Put(q).SetAt("a", q, 1, q), store.DeleteUpTo(q, 5)}))
	return s
}

// sampleDump is what dump gives for a faithful copy of the sample store.
const sampleDump = `default map[]
hbase map[]
shop map[owner:销售部]
unused map[]
audit map[] [{"a" map["KEEP_DELETED_CELLS":"TRUE"] map[]}] ""
 "q" a:"" 5 DeleteFamily "" 0s
 "q" a:"q" 1 Put "q" 0s
shop:orders map["READONLY":"true" "note":"\xfe"] [{"history" map["COMPRESSION":"GZ" "VERSIONS":"3"] map[]} {"plain" map[] map[]}] "" "b" "\xff\x00"
 "a" history:"q" 2 Put "二" 0s
 "a" history:"q" 1 Put "一" 0s
 "a" plain:"" 0 Put "q" 0s
 "\xff\x00\x01" plain:"\x00" 7 Put "" 876000h0m0s
`

// dump prints all that a store holds.
func dump(t testing.TB, s store.Store) string {
	ctx := t.Context()
	var b strings.Builder
	for _, ns := range must(s.Namespaces(ctx)) {
		fmt.Fprintln(&b, ns.Name, ns.Properties)
	}
	for _, table := range must(s.Tables(ctx)) {
		fmt.Fprintf(&b, "%s %q %q", table.Name, table.Attributes, table.Families)
		for _, r := range must(s.Regions(ctx, table.Name)) {
			fmt.Fprintf(&b, " %q", r.Start)
		}
		b.WriteString("\n" + dumpCells(t, s, table.Name))
	}
	return b.String()
}

func dumpCells(t testing.TB, s store.Store, table string) string {
	var b strings.Builder
	for row, err := range s.Scan(t.Context(), table, store.Scan{Raw: true, Select: store.Select{Versions: store.AllVersions}}) {
		ok(t, err)
		for _, c := range row.Cells {
			fmt.Fprintf(&b, " %q %s:%q %d %v %q %v\n", row.Key, c.Family, c.Qualifier, c.Timestamp, c.Kind, c.Value, c.TTL)
		}
	}
	return b.String()
}

func wantDump(t testing.TB, s store.Store, want string) {
	t.Helper()
	if got := dump(t, s); got != want {
		t.Errorf("the store holds\n%s\nwant\n%s", got, want)
	}
}
