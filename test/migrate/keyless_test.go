package migrate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/migrate"
)

// holdsAsSource checks a table's rows, whatever their keys, against a query whose columns are those of its family d.
func (w *world) holdsAsSource(table, query string, columns ...string) {
	w.Helper()
	var got, want []string
	rows := w.scan(table)
	for i, line := range w.cells(table) {
		if _, cells, _ := strings.Cut(line, " "); layout.Exists(rows[i].Cells) { // on HBase, a deleted row keeps its revision
			got = append(got, cells)
		}
	}
	for _, row := range w.query(query) {
		var cells []string
		for i, v := range row {
			if v != "NULL" {
				cells = append(cells, "d:"+columns[i]+"="+v)
			}
		}
		want = append(want, strings.Join(cells, " "))
	}
	slices.Sort(got)
	slices.Sort(want)
	w.same("table "+table, got, want)
	w.verifies()
}

func TestEachDuplicateOfATableWithoutAKeyIsARow(t *testing.T) {
	costly(t, func(w *world) {
		w.sql(`CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (0), (1), (2), (3);
			CREATE TABLE heap (a INT, b VARCHAR(9), FOREIGN KEY (a) REFERENCES p (id) ON DELETE CASCADE ON UPDATE SET NULL);
			INSERT INTO heap VALUES (1,'x'), (1,'x'), (1,'X'), (1,'x '), (NULL,NULL), (NULL,NULL), (2,'王')`)
		w.mentions(w.plan(migrate.PlanOptions{}), "$row")
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 4 {
			for range round * 25 {
				a, b, limit := random.IntN(4), random.IntN(2), 1+random.IntN(3)
				w.sql([]string{
					fmt.Sprintf("INSERT INTO heap VALUES (%d,'%d'), (%[1]d,'%[2]d'), (%[1]d,'x')", a, b),
					fmt.Sprintf("BEGIN; INSERT INTO heap VALUES (%d,'%d'); DELETE FROM heap WHERE a = %[1]d LIMIT 1; INSERT INTO heap VALUES (%[1]d,'%[2]d'); COMMIT", a, b),
					fmt.Sprintf("DELETE FROM heap WHERE b = '%d' LIMIT %d", b, limit),
					fmt.Sprintf("UPDATE heap SET b = '%d' WHERE a = %d LIMIT %d", b, a, limit),
					fmt.Sprintf("UPDATE heap SET a = %d LIMIT %d", a, limit),
					fmt.Sprintf("DELETE FROM p WHERE id = %d; INSERT INTO p VALUES (%[1]d)", a),
					fmt.Sprintf("UPDATE p SET id = 9 WHERE id = %d; UPDATE p SET id = %[1]d WHERE id = 9", a),
				}[random.IntN(9)%7])
			}
			if w.Progress = nil; round > 0 {
				w.Progress = func(p migrate.TableProgress) { w.Errorf("%s was read, and not followed by the log", p.Name) }
			}
			w.run()
			w.Progress = nil
			w.holdsAsSource("heap", "SELECT a, b FROM heap", "a", "b")
		}
		w.sql("SET sql_log_bin = 0; INSERT INTO heap VALUES (NULL,'new'), (NULL,'new'); SET sql_log_bin = 1")
		w.mentions(strings.Join(w.differences(migrate.VerifyOptions{Repair: true}), "\n"), "-1 d:b new|", "-2 d:b new|")
		w.sql("DELETE FROM heap WHERE b = 'new' LIMIT 1")
		w.run()
		w.holdsAsSource("heap", "SELECT a, b FROM heap", "a", "b")
	}, pair{peers.MariaDB, embeddedStore}, pair{peers.MySQL84, realHBase})
}

// interruptCopy ends a slow run once some of its rows are durable, and lifts the limit again.
func (w *world) interruptCopy(table string) {
	w.Helper()
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	slow, rounds := w.Migration, 0
	slow.RowsPerSecond, slow.ChunkRows, slow.Workers = 400, 10, 1
	slow.Progress = func(p migrate.TableProgress) {
		if p.Name != table {
			return
		}
		if rounds++; rounds == 3 { // the third round begins only once the first is committed
			cancel()
		}
	}
	if _, err := slow.Run(ctx, migrate.RunOptions{}); err == nil || ctx.Err() == nil {
		w.Fatalf("the copy was not interrupted: %v", err)
	}
}

func TestTheCopyOfATableWithoutAKeyResumes(t *testing.T) {
	for name, meanwhile := range map[string]string{"quiet": "DO 0", "written": "DELETE FROM heap WHERE a < 100 LIMIT 150; INSERT INTO heap SELECT a + 1 FROM heap WHERE a > 300"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
			w.sql("CREATE TABLE heap (a INT); INSERT INTO heap SELECT n DIV 2 FROM " + numbers(900))
			w.plan(migrate.PlanOptions{})
			w.interruptCopy("heap")
			if rows := len(w.cells("heap")); rows == 0 || rows == 900 {
				t.Fatalf("%d rows were copied before the interruption", rows)
			}
			w.mentions(w.everything(), `"after":[`)
			w.sql(meanwhile)
			w.run()
			w.holdsAsSource("heap", "SELECT a FROM heap", "a")
		})
	}
}

func TestATableWithoutAKeyCanHaveItsOwnColumnsAsTheRowKey(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT, v INT); INSERT INTO t VALUES (1,1), (2,2)")
		w.use(`tables: {t: {key: "{id}", from: t, families: {d: {columns: {v: int32}}}}}`)
		w.run()
		w.sql("UPDATE t SET v = 5 WHERE id = 1; DELETE FROM t WHERE id = 2")
		w.run()
		w.holds("t", "1 d:v=5")
		w.sql("INSERT INTO t VALUES (1,5)")
		w.runFails("rows of t collide")
	})
}
