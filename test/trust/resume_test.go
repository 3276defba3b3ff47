package trust_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

func TestAMigrationOfFormat1Resumes(t *testing.T) {
	t.Parallel()
	ctx, db := t.Context(), open(t, unpackFolder(t, "testdata/format1"))
	server := rebuildSource(t, db)
	source := must(server.Open("school"))
	defer source.Close()
	must(source.Exec(`INSERT INTO student VALUES (4, '赵六', '北京', 1); UPDATE student SET city = '天津' WHERE id = 1`))

	m := migrate.Migration{Source: migrate.Source{URL: server.URL("school")}, Schema: []byte(sampleSchema), Target: db}
	status, err := m.Run(ctx, migrate.RunOptions{})
	ok(t, err)
	if status.Changes != 4 {
		t.Errorf("it has applied %d changes, want the sample's 2 and the 2 since", status.Changes)
	}
	if report := must(m.Verify(ctx, migrate.VerifyOptions{})); report.Rows != 3 || report.Differences != 0 {
		t.Errorf("verify reports %+v", report)
	}
	moved := must(must(schema.Open[schema.Record](ctx, db, "student")).Find(ctx, schema.Query{Where: "city = '天津'", Index: "by_city"}))
	if len(moved.Rows) != 1 || moved.Rows[0]["name"] != "张三" {
		t.Errorf("the index finds %v", moved.Rows)
	}
}

// rebuildSource returns a MySQL that is as the sample left its own: it has the same
// UUID, and a log that began in the same second and holds the same statements.
func rebuildSource(t *testing.T, db store.Store) *peers.MySQLServer {
	var stored struct {
		Server string
		Stamp  int64
		Mark   struct{ Offset, Created int64 }
	}
	for _, c := range must(db.Get(t.Context(), "_migrations", store.Get{Row: []byte("school")})).Cells {
		if string(c.Qualifier) == "state" {
			ok(t, json.Unmarshal(c.Value, &stored))
		}
	}
	if written := time.UnixMilli(stored.Stamp); time.Now().Before(written) {
		t.Skipf("a run would wait for the clock to reach the sample's last stamp, %v", written)
	}

	server := peers.StartMySQL(t, peers.MySQL84)
	var folder string
	first := must(server.Open(""))
	ok(t, first.QueryRow("SELECT @@datadir").Scan(&folder))
	ok(t, first.Close())
	ok(t, os.WriteFile(filepath.Join(folder, "auto.cnf"), []byte("[auto]\nserver-uuid="+stored.Server+"\n"), 0o600))
	server.Restart(t)

	source := must(server.Open(""))
	defer source.Close()
	for _, statements := range []string{
		fmt.Sprintf("SET timestamp = %d; RESET BINARY LOGS AND GTIDS; SET timestamp = DEFAULT", stored.Mark.Created), sampleSQL, sampleChanges,
	} {
		must(source.Exec(statements))
	}
	var end int64
	ok(t, source.QueryRow("SHOW BINARY LOGS").Scan(new(string), &end, new(string)))
	if end != stored.Mark.Offset {
		t.Fatalf("this MySQL logs the sample's statements in %d bytes, and the sample's took %d", end, stored.Mark.Offset)
	}
	return server
}
