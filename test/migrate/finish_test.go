package migrate_test

import (
	"context"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

func (w *world) finish() migrate.Handover {
	w.Helper()
	return must(w.Finish(w.Context(), migrate.FinishOptions{}))(w.T)
}

func (w *world) finishFails(kind error, words ...string) {
	w.Helper()
	_, err := w.Finish(w.Context(), migrate.FinishOptions{})
	if w.refused(err, kind, words...); w.status().Phase == migrate.Finished {
		w.Fatal("the migration was sealed all the same")
	}
}

func (w *world) put(table, key, value string) {
	w.Helper()
	must(w.Target.Mutate(w.Context(), w.prefix+table, store.Put([]byte(key)).Set("d", []byte("v"), []byte(value))))(w.T)
}

// begin migrates a table t with the row (1, 1).
func (w *world) begin() {
	w.Helper()
	w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1,1)")
	w.planOneToOne()
	w.run()
}

func TestAFinishedMigrationErasesNothingUntilItIsReopened(t *testing.T) {
	each(t, func(w *world) {
		w.begin()
		w.sql("INSERT INTO t VALUES (2,2)")
		if h := w.finish(); h.Rows != 2 || w.status().Phase != migrate.Finished {
			w.Fatalf("finish compared %d rows, and left the migration %s", h.Rows, w.status().Phase)
		}
		w.put("t", "2", "20")
		w.put("t", "3", "30")
		w.sql("DELETE FROM t WHERE id = 1")
		for _, options := range []migrate.RunOptions{{}, {Follow: true}, {Resync: true}, {Resync: true, Moved: true}} {
			_, err := w.Migration.Run(w.Context(), options)
			w.refused(err, migrate.ErrFinished, "reopen")
		}
		_, err := w.Verify(w.Context(), migrate.VerifyOptions{Repair: true})
		w.refused(err, migrate.ErrFinished)
		renamed := w.Migration
		renamed.Name = w.database + "_again"
		_, err = renamed.Run(w.Context(), migrate.RunOptions{Resync: true})
		w.refused(err, nil, "already writes table")
		if !w.finish().Finished {
			w.Error("a second finish does not say that it was done before")
		}
		w.same("differences", w.differences(migrate.VerifyOptions{}), []string{"extra t 1 d:v |1", "different t 2 d:v 2|20", "extra t 3 d:v |30"})
		for _, wrong := range []int64{0, 2, 4} {
			_, err := w.Reopen(w.Context(), migrate.ReopenOptions{Erase: wrong})
			w.refused(err, migrate.ErrWouldErase, "--erase 3")
		}
		w.runFailsWith(migrate.ErrFinished)
		must(w.Reopen(w.Context(), migrate.ReopenOptions{Erase: 3}))(w.T)
		w.same("until the next run", w.cells("t"), []string{"1 d:v=1", "2 d:v=20", "3 d:v=30"})
		w.run()
		w.holds("t", "2 d:v=2")
	}, peers.MySQL84)
}

func TestFinishCatchesWritesThatWereNotLogged(t *testing.T) {
	eachSource(t, func(w *world) {
		w.begin()
		w.sql("SET sql_log_bin = 0; UPDATE t SET v = 5; INSERT INTO t VALUES (2,2); SET sql_log_bin = 1")
		w.finishFails(migrate.ErrDiffers, "2 differences", "--repair")
		w.differences(migrate.VerifyOptions{Repair: true})
		w.finish()
		w.holds("t", "1 d:v=5", "2 d:v=2")
	})
}

func TestFinishRefusesASourceThatIsStillWritten(t *testing.T) {
	eachSource(t, func(w *world) {
		w.begin()
		w.Progress = func(migrate.TableProgress) { w.sql("UPDATE t SET v = 2") } // once the comparison has read the table
		w.finishFails(migrate.ErrStillWritten, "during the comparison (t)")
		w.Progress = nil
		w.sql("XA START 'late'; UPDATE t SET v = 3; XA END 'late'; XA PREPARE 'late'")
		w.finishFails(migrate.ErrStillWritten, "XA RECOVER")
		w.sql("XA COMMIT 'late'")
		neighbour := newWorld(w.T, w.server, embeddedStore)
		w.Progress = func(migrate.TableProgress) { neighbour.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)") }
		w.finish()
		w.Progress = nil
		w.holds("t", "1 d:v=3")
	})
}

func TestFinishEndsTheRunThatFollows(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	w.begin()
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	ended := w.startFollowing(ctx)
	w.sql("UPDATE t SET v = 2")
	w.finish()
	w.sql("UPDATE t SET v = 3")
	if err, s := <-ended, w.status(); err != nil || s.Running || s.Phase != migrate.Finished {
		t.Errorf("the follower ended with %v, and left %+v", err, s)
	}
	w.same("after the seal", w.cells("t"), []string{"1 d:v=2"})
}

func TestFinishListsWhatStaysBehind(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(familyTree + `CREATE TRIGGER doubled BEFORE INSERT ON c FOR EACH ROW SET NEW.v = 2 * NEW.v; CREATE VIEW 大 AS SELECT * FROM c;
			CREATE PROCEDURE tidy() DELETE FROM c; CREATE FUNCTION one() RETURNS INT DETERMINISTIC RETURN 1;
			CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO CALL tidy()`)
		user := w.user("pw", "REPLICATION SLAVE, REPLICATION CLIENT, RELOAD")
		w.planOneToOne()
		c := w.cli()
		c.env = []string{"WIDEROW_MYSQL_PASSWORD=pw"}
		c.succeeds("run")
		w.mentions(c.succeeds("finish"), "no differences", "sealed", "not read-only", "GRANT TRIGGER", "GRANT EXECUTE", "GRANT EVENT")
		w.sql("GRANT TRIGGER, EXECUTE, EVENT ON %s.* TO %s", w.database, user)
		output := c.succeeds("finish")
		_, list, _ := strings.Cut(output, "in the source:\n")
		w.same("the list", strings.Split(strings.TrimSuffix(list, "\n"), "\n"), []string{
			"  trigger      doubled  BEFORE INSERT on c", "  function     one", "  procedure    tidy", "  event        nightly  disabled", "  view         大",
			"  foreign key  c (p)  references p (id), on delete cascade, on update cascade",
		})
		if strings.Contains(output, "GRANT") {
			w.Errorf("it still asks for privileges:\n%s", output)
		}
		w.sql("INSERT INTO p VALUES (1)")
		w.mentions(c.fails("verify"), "since the migration was finished")
		w.mentions(c.fails("reopen"), "missing    p  1", "--erase 1")
		w.mentions(c.succeeds("reopen", "--erase", "1"), "open again")
	})
}
