package migrate_test

import (
	"context"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
)

func (w *world) resyncFails(moved bool, words ...string) {
	w.Helper()
	_, err := w.Migration.Run(w.Context(), migrate.RunOptions{Resync: true, Moved: moved})
	w.refused(err, migrate.ErrOtherSource, words...)
}

func TestAnotherDatabaseNeverReplacesTheRows(t *testing.T) {
	eu := newWorld(t, peers.MySQL(t, peers.MySQL84), embeddedStore)
	eu.begin()
	us := newWorld(t, eu.server, embeddedStore)
	us.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (2,2)")
	us.Target = eu.Target
	for _, table := range []string{"t", "default:t"} {
		us.use(`tables: {"` + table + `": {key: "{id}", families: {d: {from: t, columns: {v: int32}}}}}`)
		_, err := us.Migration.Run(t.Context(), migrate.RunOptions{})
		if us.refused(err, nil, "already writes table", "rename the table"); strings.Contains(err.Error(), "--name") {
			t.Errorf("it suggests taking over the other migration: %v", err)
		}
	}
	us.Name, us.Schema = eu.database, eu.Schema
	us.runFailsWith(migrate.ErrOtherSource, "another database")
	us.resyncFails(false)
	us.resyncFails(true)
	_, err := us.Verify(t.Context(), migrate.VerifyOptions{Repair: true})
	us.refused(err, migrate.ErrOtherSource)
	eu.holds("t", "1 d:v=1")
}

// One more server serves all the cases that need two, or one of their own.
func TestWithASecondServer(t *testing.T) {
	shared, second := peers.MySQL(t, peers.MariaDB), peers.StartMySQL(t, peers.MariaDB, "--server-id=2", "--skip-slave-start")
	// pair returns a migrated database on the second server, and its equal on the shared one.
	pair := func(t *testing.T) (w, other *world) {
		w = newWorld(t, second, embeddedStore)
		w.begin()
		other = w.twin(shared)
		other.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1,1)")
		return w, other
	}

	t.Run("another server replaces the rows only if it is said to be the same source", func(t *testing.T) {
		eu, us := pair(t)
		us.sql("UPDATE t SET id = 2")
		for _, id := range []string{"1", "2"} { // unrelated servers often have one id
			us.global("server_id", id)
			us.runFailsWith(migrate.ErrOtherSource, "another server", "--name of its own")
			us.resyncFails(false, "failover")
		}
		eu.holds("t", "1 d:v=1")
		must(us.Migration.Run(t.Context(), migrate.RunOptions{Resync: true, Moved: true}))(t)
		us.holds("t", "2 d:v=1")
	})

	t.Run("a proxy sends snapshots to a replica", func(t *testing.T) {
		w, _ := pair(t)
		w.sql("INSERT INTO t VALUES (2,2)")
		w.run()
		w.Source.URL = "mysql://root@" + (&proxy{primary: second.Addr(), replica: shared.Addr()}).listen(t) + "/" + w.database
		_, err := w.Migration.Run(t.Context(), migrate.RunOptions{Resync: true})
		w.refused(err, nil, "more than one server", "connect to the primary")
		_, err = w.Verify(t.Context(), migrate.VerifyOptions{})
		w.refused(err, nil, "more than one server")
		w.same("the rows", w.cells("t"), []string{"1 d:v=1", "2 d:v=2"})
	})

	for name, connection := range map[string]string{"the source becomes a replica": "", "and on a named connection": "'m1'"} {
		t.Run(name, func(t *testing.T) {
			w, primary := pair(t)
			root := w.Source
			w.user("pw", "REPLICATION SLAVE, REPLICATION CLIENT")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := w.startFollowing(ctx)
			stop := w.replicate(primary, connection, "UPDATE t SET v = 2")
			w.refused(<-ended, nil, "--log-slave-updates")
			w.runFails("--log-slave-updates")
			w.finishFails(nil, "--log-slave-updates")
			w.Source = root
			w.sql("STOP SLAVE " + connection)
			w.runFails("--log-slave-updates")
			stop()
			w.run()
			w.holds("t", "1 d:v=2")
			// No run sees this spell as a replica, but it leaves a trace.
			w.replicate(primary, connection, "UPDATE t SET v = 3")()
			w.run()
			w.holds("t", "1 d:v=3")
		})
	}

	t.Run("the log is filtered by database", func(t *testing.T) {
		w, _ := pair(t)
		for _, filter := range []string{"--binlog-do-db=" + w.database, "--binlog-ignore-db=mysql"} {
			second.Restart(t, filter)
			w.reconnect()
			w.sql("USE mysql; TRUNCATE %s.t; USE %[1]s", w.database)
			w.runFails("binlog-do-db and binlog-ignore-db")
			w.mentions(strings.Join(must(migrate.Plan(t.Context(), w.Source, migrate.PlanOptions{}))(t).Problems, "\n"), "binlog-do-db")
		}
		second.Restart(t)
		w.run()
		w.holds("t")
	})
}

// replicate makes the server a replica of the primary's until stop is called, and
// returns once it has taken a statement from there.
func (w *world) replicate(primary *world, connection, statement string) (stop func()) {
	from := primary.query("SHOW MASTER STATUS")[0]
	_, port, _ := strings.Cut(primary.server.Addr(), ":")
	w.sql(`CHANGE MASTER %s TO master_host = '127.0.0.1', master_port = %s, master_user = 'root', master_log_file = '%s', master_log_pos = %s;
		START SLAVE %[1]s`, connection, port, from[0], from[1])
	primary.sql(statement)
	w.until("the replica has the change", func() bool { return w.query("SELECT v FROM t")[0][0] == primary.query("SELECT v FROM t")[0][0] })
	return func() { w.sql("STOP SLAVE %s; RESET SLAVE %[1]s ALL", connection) }
}

func TestTheLogsSettingsAreCheckedOnEveryRun(t *testing.T) {
	eachSource(t, func(w *world) {
		w.begin()
		w.global("binlog_row_image", "MINIMAL")
		w.runFails("SET GLOBAL binlog_row_image = 'FULL'")
	})
}
