package migrate_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
)

func TestAViewIsCalledOne(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE VIEW v AS SELECT * FROM t")
		_, err := migrate.Plan(w.Context(), w.Source, migrate.PlanOptions{Tables: []string{"v"}})
		w.refused(err, nil, "v is a view")
		w.use(`tables: {v: {key: "{id}", families: {d: {from: v}}}}`)
		w.runFails("v is a view")
	})
}

func TestABrokenTableMattersOnlyIfItIsWanted(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(`CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE part (id INT PRIMARY KEY) ENGINE MyISAM;
			CREATE TABLE broken (id INT PRIMARY KEY) ENGINE MERGE UNION (part); CREATE VIEW dangling AS SELECT * FROM part; DROP TABLE part`)
		proposal := must(migrate.Plan(w.Context(), w.Source, migrate.PlanOptions{}))(w.T)
		w.mentions(strings.Join(proposal.Problems, "\n"), "cannot open table broken", "--exclude broken")
		w.use(string(proposal.Schema))
		w.same("before the user has decided", w.run().Coverage.Uncovered, []string{"broken"})
		w.plan(migrate.PlanOptions{Exclude: []string{"broken"}})
		w.finish()
		w.holds("t", "00000000001")
	})
}

func TestATableIsRebuiltBeforeItIsRead(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
		w.planOneToOne()
		for _, job := range []func(){func() { w.run() }, w.resync, w.verifies} {
			rebuilt := make(chan error, 1)
			rebuild := sync.OnceFunc(func() {
				go func() {
					_, err := w.pool.Exec("OPTIMIZE TABLE b")
					rebuilt <- err
				}()
				w.until("the table is rebuilt, or that waits for the job", func() bool {
					return len(rebuilt) > 0 || len(w.query("SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE '%metadata lock'")) > 0
				})
			})
			w.Progress = func(migrate.TableProgress) { rebuild() }
			job()
			must(0, <-rebuilt)(w.T)
		}
		w.holds("b", "2")
	})
}

func TestAGeneratedPrimaryKeyThatTheCatalogHides(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MySQL84), embeddedStore)
	w.global("show_gipk_in_create_table_and_information_schema", "0")
	w.sql("SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (code INT NOT NULL UNIQUE, v INT); INSERT INTO t VALUES (7,1)")
	w.user("pw", "REPLICATION SLAVE, REPLICATION CLIENT, RELOAD")
	w.planOneToOne()
	w.run()
	w.sql("UPDATE t SET v = 2; INSERT INTO t VALUES (8,3)")
	w.run()
	w.holds("t", "1 d:code=7 d:v=2", "2 d:code=8 d:v=3")
}

func TestAnEmptyKeyThatComesAfterThePlan(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v INT); CREATE TABLE b (k VARBINARY(9) PRIMARY KEY); INSERT INTO t VALUES ('a',1)")
		w.plan(migrate.PlanOptions{})
		w.run()
		w.sql("INSERT INTO t VALUES ('',2); INSERT INTO b VALUES ('')")
		w.run()
		w.holds("t", "k: d:v=2", "k:a d:v=1")
		w.holds("b", "k:")
	})
}
