package native

import (
	"errors"
	"strings"
	"testing"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// says expects a failure whose text on the wire holds the phrase, and returns it as
// widerow's own client reads it.
func (c *client) says(phrase, method string, param message, block []byte) *hbaserpc.Exception {
	c.t.Helper()
	c.write(c.frame(method, param, block))
	frame, err := hbaserpc.ReadFrame(c, nil, hbaserpc.MaxRequest)
	must(c.t, err)
	response, err := hbaserpc.ParseResponse(frame)
	must(c.t, err)
	if response.Exception == nil || !strings.Contains(string(frame), phrase) {
		c.t.Fatalf("%s: the answer lacks %q: %q", method, phrase, frame)
	}
	return response.Exception
}

// Phrases.java in test/clients holds real HBase to the commonest of these.
func TestFailuresHoldHBasesPhrases(t *testing.T) {
	f, ctx := start(t, Options{}), t.Context()
	f.put([]byte("four"), "a", "b", "c")
	row, data, master := []byte("a"), f.dial(hbaserpc.ClientService), f.dial(hbaserpc.MasterService)
	says := func(c *client, phrase, method string, param message, block []byte) {
		t.Helper()
		if e := c.says(phrase, method, param, block); strings.Contains(e.Message, phrase) {
			t.Errorf("widerow's client would say it twice: %s", e.Message)
		}
	}
	write := func(phrase string, m store.Mutation) {
		t.Helper()
		encoded, block := hbaserpc.EncodeMutation(m, nil)
		says(data, phrase, "Mutate", &pb.MutateRequest{Region: f.region(0), Mutation: encoded}, block)
	}
	scan := func(phrase string, s store.Scan) {
		t.Helper()
		says(data, phrase, "Scan", f.openRequest(s, 1), nil)
	}
	alter := func(attribute, value string) {
		must(t, f.db.AlterTable(ctx, store.NewTable("t", "f").With(attribute, value)))
	}

	write("Field is not a long, it's 4 bytes wide", store.Increment(row).Add("f", qualifier, 1))
	write("Field is not a long, it's 3 bytes wide", store.Increment(row).Set("f", nil, []byte("one")))
	write("Column family x does not exist in region t", set("a", "x", "v"))
	write("Requested row out of range", set("z", "f", "v"))
	scan("Cannot specify any column for a raw scan", store.Scan{Raw: true, Select: store.Select{Columns: []store.Column{{Family: "f", Qualifier: qualifier}}}})
	scan("Cannot set batch on a scan", store.Scan{Batch: 1, Select: store.Select{Filter: filter.Page{Size: 1}}})
	says(data, "gone is not online", "Get", &pb.GetRequest{Region: hbaserpc.RegionNamed([]byte("gone"))}, nil)
	says(data, "Unknown scanner '7'", "Scan", &pb.ScanRequest{ScannerId: new(uint64(7))}, nil)
	opened, _ := data.scan(f.openRequest(store.Scan{}, 1))
	says(data, "Expected nextCallSeq: 0 But the nextCallSeq got from client: 5", "Scan", nextRequest(opened, 5), nil)
	alter(store.AttrMaxCellSize, "50")
	write("exceeds limit of 50 bytes", set("a", "f", strings.Repeat("v", 50)))
	alter(store.AttrMaxRowSize, "5")
	says(data, "Max row size allowed: 5, but the row is bigger than that", "Get", f.getRequest("b"), nil)
	alter(store.AttrReadOnly, "true")
	write("region is read only", set("a", "f", "v"))

	must(t, errors.Join(f.db.CreateNamespace(ctx, store.Namespace{Name: "n"}), f.db.CreateTable(ctx, store.NewTable("n:t", "f")), f.db.TakeSnapshot(ctx, "s", "t")))
	table := hbaserpc.EncodeTableName("t")
	snapshot := func(name, table string) message {
		return &pb.SnapshotRequest{Snapshot: &pb.Snapshot{Name: &name, Table: &table}}
	}
	for _, tc := range []struct {
		phrase, method string
		param          message
	}{
		{"Table should have at least one column family", "CreateTable", &pb.CreateTableRequest{Schema: hbaserpc.EncodeTable(store.Table{Name: "bare"})}},
		{"Column family 'f' in table 't' already exists", "AddColumn", &pb.FamilyRequest{TableName: table, Family: &pb.FamilySchema{Name: []byte("f")}}},
		{"Family 'x' does not exist", "DeleteColumn", &pb.DeleteColumnRequest{TableName: table, Family: []byte("x")}},
		{"Family 'f' is the only column family", "DeleteColumn", &pb.DeleteColumnRequest{TableName: table, Family: []byte("f")}},
		{"Namespace n already exists", "CreateNamespace", &pb.NamespaceRequest{Namespace: &pb.Namespace{Name: []byte("n")}}},
		{"Only empty namespaces can be removed", "DeleteNamespace", &pb.NamespaceNameRequest{Name: new("n")}},
		{"Reserved namespace default cannot be removed", "DeleteNamespace", &pb.NamespaceNameRequest{Name: new("default")}},
		{"Snapshot 's' already stored", "Snapshot", snapshot("s", "t")},
		{"Table 'missing' doesn't exist, can't take snapshot", "Snapshot", snapshot("new", "missing")},
		{"Snapshot 'missing' doesn't exist", "DeleteSnapshot", snapshot("missing", "t")},
	} {
		says(master, tc.phrase, tc.method, tc.param, nil)
	}
}

func TestRefusingSparksFilterNamesTheSetting(t *testing.T) {
	f := start(t, Options{})
	request := f.openRequest(store.Scan{}, 1)
	request.Scan.Filter = &pb.Filter{Name: new("org.apache.hadoop.hbase.spark.SparkSQLPushDownFilter")}
	e := f.dial(hbaserpc.ClientService).says("hbase.spark.pushdown.columnfilter=false", "Scan", request, nil)
	expect(t, "class", e.Class, hbaserpc.DoNotRetry)
}
