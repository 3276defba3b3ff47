package migrate_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
)

// uncovered verifies, and returns what that reports as not accounted for.
func (w *world) uncovered() migrate.Coverage {
	w.Helper()
	_, err := w.Verify(w.Context(), migrate.VerifyOptions{})
	failure, ok := errors.AsType[*migrate.CoverageError](err)
	if !ok {
		w.Fatalf("verify ended with %v, want a failure of coverage", err)
	}
	return failure.Coverage
}

func takingNothing(planned string) string {
	return strings.Replace(planned, "take_new: [tables, columns]", "", 1)
}

func TestNewTablesAndColumnsFailUntilTheFileNamesThem(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE old LIKE t; CREATE VIEW seen AS SELECT * FROM t; INSERT INTO t VALUES (1,1)")
		planned, _, _ := strings.Cut(w.plan(migrate.PlanOptions{OneToOne: true, Exclude: []string{"old"}}), "left_out:")
		planned = takingNothing(planned)
		w.use(planned + "left_out: {tables: old}")
		c := w.cli()
		c.succeeds("run")
		w.mentions(c.succeeds("verify"), "no differences")
		w.sql("CREATE TABLE 订单 (id INT); ALTER TABLE t ADD `city, town` INT")
		c.succeeds("run")
		const lines = "left_out:\n  tables: [old, 订单]\n  columns:\n    t: ['city, town']\n"
		for _, verb := range []string{"verify", "status", "finish"} {
			output := c.fails(verb)
			if w.mentions(output, "neither migrated nor left out: t.city, town, 订单", lines); strings.Contains(output, "no differences") {
				w.Errorf("%s says that all is well:\n%s", verb, output)
			}
		}
		w.use(planned + lines)
		c.saveSchema()
		c.succeeds("verify")
		c.succeeds("run")
		c.succeeds("status")
		c.succeeds("finish")
	})
}

func TestStatusLearnsOfANewTableFromARunThatFollows(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	w.sql("CREATE TABLE t (id INT PRIMARY KEY)")
	w.use(takingNothing(w.plan(migrate.PlanOptions{})))
	defer w.follow()()
	w.same("at first", w.status().Coverage.Uncovered, nil)
	w.sql("CREATE TABLE later LIKE t")
	w.until("the status fails", func() bool { return w.status().Coverage.Err() != nil })
	w.same("uncovered", w.status().Coverage.Uncovered, []string{"later"})
}

func TestWhatIsReadButNotStoredIsUncovered(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	w.sql(familyTree)
	const schema = `tables: {c: {key: "{v}", families: {d: {from: c}}}}`
	w.use(schema)
	w.run()
	w.same("a key, a foreign key and its parent", w.uncovered().Uncovered, []string{"c.id", "c.p", "p"})
	for _, contradiction := range []string{"tables: C", "columns: {c: V}"} {
		w.use(schema)
		w.leaveOut(contradiction)
		w.runFails("both migrates c", "left_out")
	}
}

func TestTablesThatTheUserCannotSeeAreNotTakenForNone(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE secret LIKE t")
		user := w.user("pw", "REPLICATION SLAVE, REPLICATION CLIENT, RELOAD")
		w.sql("REVOKE SELECT ON %s.* FROM %s; GRANT SELECT ON t TO %[2]s", w.database, user)
		w.planOneToOne()
		w.run()
		w.mentions(w.uncovered().Err().Error(), "cannot see", "SHOW VIEW")
		w.sql("GRANT SHOW VIEW ON %s.* TO %s", w.database, user)
		w.same("uncovered", w.uncovered().Uncovered, []string{"secret"})
		w.leaveOut("tables: secret")
		w.verifies()
	})
}
