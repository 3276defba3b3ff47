package trust_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

var newSample = flag.String("new-sample", "", "write a sample of today's formats into this new `folder`")

const (
	sampleSQL = `CREATE DATABASE school; USE school;
CREATE TABLE student (id INT PRIMARY KEY, name VARCHAR(20), city VARCHAR(20), fee DECIMAL(8,2));
INSERT INTO student VALUES (1, '张三', '北京', 1200.50), (2, '李四', '上海', NULL), (3, '王五', '北京', 0)`
	sampleChanges = `UPDATE school.student SET city = '北京' WHERE id = 2; DELETE FROM school.student WHERE id = 3`
	sampleSchema  = `tables:
  student:
    from: student
    key: "{id|salt 2}{id|pad 4}"
    fields: {id: int32}
    encoding: java
    families:
      d: {versions: 3, columns: {name: string, city: string, fee: "decimal(8,2)"}}
    indexes:
      by_city: [city]
`
)

func TestWriteNewSample(t *testing.T) {
	if *newSample == "" {
		t.Skip("run with -new-sample testdata/formatN when a format changes")
	}
	ctx, dir := t.Context(), t.TempDir()
	db := open(t, dir)
	migrateSchool(t, db)
	writeOrders(t, db)

	var backup, folder bytes.Buffer
	must(transfer.Backup(ctx, db, &backup, transfer.BackupOptions{}))
	files := map[string][]byte{"all.backup": backup.Bytes(), "visible.txt": []byte(visible(t, db))}
	ok(t, db.Close())
	archive := zip.NewWriter(&folder)
	ok(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	files["folder.zip"], files["hidden.txt"] = folder.Bytes(), []byte(hidden(t, open(t, dir)))

	ok(t, os.Mkdir(*newSample, 0o755))
	for name, content := range files {
		ok(t, os.WriteFile(filepath.Join(*newSample, name), content, 0o644))
	}
}

func migrateSchool(t *testing.T, db store.Store) {
	server := peers.MySQL(t, peers.MySQL84)
	source := must(server.Open(""))
	defer source.Close()
	m := migrate.Migration{Source: migrate.Source{URL: server.URL("school")}, Schema: []byte(sampleSchema), Target: db}
	for _, statements := range []string{sampleSQL, sampleChanges} {
		must(source.Exec(statements))
		must(m.Run(t.Context(), migrate.RunOptions{}))
	}
}

func writeOrders(t *testing.T, db store.Store) {
	const name, sixtyYears = "shop:orders", 60 * 365 * 24 * time.Hour
	ctx, now, a := t.Context(), time.Now().UnixMilli(), []byte("订单-1")
	ok(t, db.CreateNamespace(ctx, store.Namespace{Name: "shop", Properties: map[string]string{"owner": "销售部"}}))
	ok(t, db.CreateNamespace(ctx, store.Namespace{Name: "empty"}))
	ok(t, db.CreateTable(ctx, store.NewTable(name, "plain").With("note", "\xfe").
		WithFamily(store.Family{Name: "history"}.WithVersions(3).With(store.AttrCompression, "GZ")).
		WithFamily(store.Family{Name: "recent"}.WithTTL(sixtyYears)), []byte("m\x00")))
	expiring := store.Put([]byte("z\x00\xff")).SetAt("plain", []byte{0}, now, nil)
	expiring.TTL = sixtyYears
	must(db.Batch(ctx, name, []store.Mutation{
		store.Put(a).SetAt("history", q, 1, []byte("一")).SetAt("history", q, 2, []byte("二")).SetAt("history", q, 3, []byte("三")),
		store.Put(a).SetAt("plain", nil, 3, q).SetAt("plain", q, 1, q).SetAt("plain", q, 9, q).SetAt("recent", q, now, q),
		store.Put([]byte("gone")).SetAt("plain", q, 1, q), store.DeleteUpTo([]byte("gone"), 5), expiring,
	}))
	ok(t, db.TakeSnapshot(ctx, "before", name))
	// The snapshot flushed all so far. The rest stays in the log.
	ok(t, db.SplitAt(ctx, name, []byte("订")))
	must(db.Batch(ctx, name, []store.Mutation{
		store.Delete(a).DeleteVersion("history", q, 2).DeleteColumn("plain", q, 1).DeleteFamilyVersion("plain", 3),
		store.Increment([]byte("counter")).Add("plain", q, 5),
	}))
}
