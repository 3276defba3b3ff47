package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

// stored returns the schema that a wide table has.
func (w *world) stored(table string) string {
	w.Helper()
	return must(w.Target.Table(w.Context(), w.prefix+table))(w.T).Attributes[layout.Attribute]
}

func (w *world) keptTables() (names []string) {
	for _, k := range w.status().Kept {
		names = append(names, strings.TrimPrefix(k.Table, w.prefix))
	}
	return names
}

// readTables runs, and returns the source tables that it read.
func (w *world) readTables() []string {
	w.Helper()
	var mu sync.Mutex
	var names []string
	m := w.Migration
	m.Progress = func(p migrate.TableProgress) {
		mu.Lock()
		defer mu.Unlock()
		names = append(names, p.Name)
	}
	must(m.Run(w.Context(), migrate.RunOptions{}))(w.T)
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (w *world) isHeld(err error, table string, words ...string) {
	w.Helper()
	held, ok := errors.AsType[*migrate.HeldError](err)
	if !ok || len(held.Held) != 1 || held.Held[0].Table != w.prefix+table {
		w.Fatalf("it ended with %v, want table %s alone to be held", err, table)
	}
	w.mentions(held.Error(), words...)
}

func (w *world) runHolds(table string, words ...string) {
	w.Helper()
	_, err := w.Migration.Run(w.Context(), migrate.RunOptions{})
	w.isHeld(err, table, words...)
}

func TestColumnChangesThatPiledUpAreFollowedWithoutReadingTheTable(t *testing.T) {
	each(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b VARCHAR(2), KEY by_a (a)); INSERT INTO t VALUES (1,1,'x')")
		w.planOneToOne()
		w.run()
		w.sql(`ALTER TABLE t ADD c ENUM('p','q') FIRST; INSERT INTO t VALUES ('q',2,2,'y'); ALTER TABLE t CHANGE a n BIGINT AFTER b, MODIFY b VARCHAR(9) COMMENT 'c';
			INSERT INTO t VALUES ('p',3,'longer',5000000000); ALTER TABLE t ADD a DATE, CHANGE id no INT; UPDATE t SET a = '2026-01-02' WHERE no = 1`)
		w.same("tables read", w.readTables(), nil)
		w.holds("t", "1 d:a=1 d:a_2=2026-01-02 d:b=x", "2 d:a=2 d:b=y d:c=q", "3 d:a=5000000000 d:b=longer d:c=p")
		w.same("by the renamed column", w.find("t", "n = 5000000000"), []string{"3"})
		w.mentions(w.stored("t"), "n: {type: int64, qualifier: a}", "a: {type: date, qualifier: a_2}")
	}, peers.MariaDB)
}

func TestOnlyTheTableWhoseRowsTheLogLacksIsCompared(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(`CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2), PARTITION b VALUES LESS THAN (9));
			CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO t VALUES (1,1), (2,2); INSERT INTO other VALUES (1)`)
		w.planOneToOne()
		w.run()
		for _, c := range [][]string{
			{"ALTER TABLE t ADD city VARCHAR(9) DEFAULT '北京'", "1 d:city=北京 d:v=1", "2 d:city=北京 d:v=2"},
			{"ALTER TABLE t DROP PARTITION a", "2 d:city=北京 d:v=2"},
			{"ALTER TABLE t MODIFY v DECIMAL(4,1)", "2 d:city=北京 d:v=2.0"},
			{"SET sql_log_bin = 0; ALTER TABLE t ADD u INT DEFAULT 7 FIRST; SET sql_log_bin = 1; UPDATE t SET v = 3", "2 d:city=北京 d:u=7 d:v=3.0"},
			{"SET sql_log_bin = 0; ALTER TABLE t ADD quiet INT DEFAULT 8; SET sql_log_bin = 1", "2 d:city=北京 d:quiet=8 d:u=7 d:v=3.0"},
		} {
			w.sql(c[0])
			w.same("read after "+c[0], w.readTables(), []string{"t"})
			w.holds("t", c[1:]...)
		}
	})
}

func TestDroppedDataIsKeptUntilItIsDiscarded(t *testing.T) {
	each(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, KEY (a)); CREATE TABLE u LIKE t; INSERT INTO t VALUES (1,1), (2,2); INSERT INTO u VALUES (7,7)")
		w.use(strings.ReplaceAll(w.plan(migrate.PlanOptions{OneToOne: true}), "        from: t\n", "        from: t\n        versions: 3\n"))
		w.run()
		w.sql("UPDATE t SET a = 5 WHERE id = 1; ALTER TABLE t DROP a; DELETE FROM t WHERE id = 2; ALTER TABLE t ADD a INT; INSERT INTO t VALUES (3,3); DROP TABLE u")
		w.run()
		w.resync()
		w.same("repaired", w.differences(migrate.VerifyOptions{Repair: true}), nil)
		w.holds("t", "1", "3 d:a=3")
		w.same("kept", w.keptTables(), []string{"t_kept_1", "u"})
		w.holds("t_kept_1", "1 d:a=5 d:a=1", "2 d:a=2")
		w.same("a query of what is kept", w.find("t_kept_1", "id = 2"), []string{"2"})
		w.holds("u", "7 d:a=7")

		w.sql("CREATE TABLE u (id INT PRIMARY KEY, b INT); INSERT INTO u VALUES (8,8)")
		w.run()
		w.holds("u", "8 d:b=8")
		w.holds("u_kept_1", "7 d:a=7")
		w.refused(migrate.Discard(w.Context(), w.Target, w.prefix+"u"), nil, "still writes")
		w.refused(migrate.Discard(w.Context(), w.Target, "_migrations"), nil, "no migration keeps")
		must(0, migrate.Discard(w.Context(), w.Target, w.prefix+"t_kept_1"))(w.T)
		w.same("kept", w.keptTables(), []string{"u_kept_1"})
	}, peers.MySQL84)
}

func TestOnlineSchemaChangesLeaveNoTableForTheirShadows(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, secret INT); INSERT INTO t VALUES (1,1,9)")
		w.use(`{take_new: [tables, columns], left_out: {columns: {t: secret}}, tables: {t: {key: "{id}", from: t, families: {d: {columns: {v: int32}}}}}}`)
		w.run()
		w.sql(`CREATE TABLE _t_ghc (id INT PRIMARY KEY); CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD g INT DEFAULT 2;
			INSERT INTO _t_gho (id, v, secret) SELECT * FROM t; CREATE TABLE _t_del (id INT PRIMARY KEY)`)
		w.run()
		w.holds("t", "1 d:v=1")
		w.sql("DROP TABLE _t_del; RENAME TABLE t TO _t_del, _t_gho TO t; INSERT INTO t VALUES (2,2,9,3); DROP TABLE _t_ghc")
		w.run()
		w.holds("t", "1 d:g=2 d:v=1", "2 d:g=3 d:v=2")
		// This one renames the column that is left out, and swaps in two steps.
		w.sql(`CREATE TABLE _t_new LIKE t; ALTER TABLE _t_new CHANGE secret hidden INT; INSERT INTO _t_new SELECT * FROM t;
			RENAME TABLE t TO _t_old; RENAME TABLE _t_new TO t; DROP TABLE _t_old; DELETE FROM t WHERE id = 1`)
		w.run()
		w.same("the rows", w.cells("t"), []string{"2 d:g=3 d:v=2"})
		w.same("uncovered", w.uncovered().Uncovered, []string{"t.hidden"})
		var names []string
		for _, table := range must(w.Target.Tables(w.Context()))(w.T) {
			names = append(names, table.Name)
		}
		w.same("the tables", names, []string{"_migrations", "t"})
	})
}

func TestNewAndRenamedTablesAndANewKey(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL); CREATE TABLE hidden LIKE t; INSERT INTO t VALUES (1,5)")
		w.plan(migrate.PlanOptions{OneToOne: true, Exclude: []string{"hidden"}})
		defer w.follow()()
		settle := func(statements string) {
			w.sql(statements)
			w.verifies()
		}
		settle("CREATE TABLE n (id INT PRIMARY KEY, x INT); INSERT INTO n VALUES (1,2); RENAME TABLE t TO u, hidden TO unseen; INSERT INTO u VALUES (2,6)")
		w.holds("n", "1 d:x=2")
		w.holds("t", "1 d:v=5", "2 d:v=6")
		settle("CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL); INSERT INTO t VALUES (3,7)")
		w.holds("t", "3 d:v=7")
		w.holds("u", "1 d:v=5", "2 d:v=6")
		settle("ALTER TABLE u DROP id, ADD PRIMARY KEY (v)")
		w.holds("u", "5", "6")
		w.holds("u_kept_1", "1 d:v=5", "2 d:v=6")
		w.same("the wide tables", w.status().Targets, []string{"t", "n", "u"})
	})
}

func TestAHandMadeLayoutKeepsItsNamesAndTakesNothingNew(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	w.createCourses()
	w.use(w.example("courses"))
	w.run()
	w.sql(`SET foreign_key_checks = 0; ALTER TABLE Student CHANGE S_Name name VARCHAR(50), ADD phone INT; ALTER TABLE SC CHANGE Score grade BIGINT;
		SET foreign_key_checks = 1; UPDATE SC SET grade = grade + 1; UPDATE Student SET name = '改'`)
	w.run()
	w.mentions(w.stored("Student"), "Name: {type: string, from: name}", "value: {type: int64, from: grade}")
	w.same("uncovered", w.uncovered().Uncovered, []string{"Student.phone"})
	w.leaveOut("columns: {Student: phone}")
	w.verifies()
	w.sql("DROP TABLE SC")
	w.run()
	w.verifies()
	if rows := strings.Join(w.cells("Student"), "\n"); strings.Contains(rows, "Course:") || !strings.Contains(strings.Join(w.cells("Student_kept_2"), "\n"), "Course:") {
		w.Errorf("the dropped table's columns were not moved aside:\n%s", rows)
	}
}

func TestWhatDoesNotFitHoldsOnlyItsTable(t *testing.T) {
	each(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE u LIKE t; INSERT INTO t VALUES (1,1), (2,300)")
		const schema = `tables: {t: {key: "{id}", from: t, families: {d: {columns: {v: %s}}}}, u: {key: "{id}", from: u, families: {d: {columns: {v: int32}}}}}`
		w.use(fmt.Sprintf(schema, "int8"))
		w.runHolds("t", "id=2")
		w.sql("DELETE FROM t WHERE id = 2")
		w.run()
		w.sql("INSERT INTO t VALUES (3,999); INSERT INTO u VALUES (1,1); INSERT INTO t VALUES (4,4)")
		w.runHolds("t", "id=3")
		w.same("the other table", w.cells("u"), []string{"1 d:v=1"})
		w.isHeld(w.status().Err(), "t", "id=3")
		_, err := w.Verify(w.Context(), migrate.VerifyOptions{})
		w.isHeld(err, "t")
		_, err = w.Finish(w.Context(), migrate.FinishOptions{})
		w.isHeld(err, "t")
		metrics, page := &migrate.Metrics{}, httptest.NewRecorder()
		metrics.Update(w.status())
		metrics.ServeHTTP(page, httptest.NewRequestWithContext(w.Context(), "GET", "/metrics", nil))
		w.mentions(page.Body.String(), `widerow_migrate_held{migration="`+w.database+`",reason="`, "id=3")

		w.use(fmt.Sprintf(schema, "int16"))
		w.same("tables read", w.readTables(), []string{"t"})
		w.holds("t", "1 d:v=1", "3 d:v=999", "4 d:v=4")
		w.sql("ALTER TABLE u DROP id, ADD PRIMARY KEY (v); DELETE FROM t WHERE id > 1")
		w.runHolds("u", `no column "id"`)
		w.same("the other table", w.cells("t"), []string{"1 d:v=1"})
	})
}

func TestAnEditCopiesOnlyWhatItNeedsAndKeepsWhatWasFollowed(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE u LIKE t; INSERT INTO t VALUES (1,1); INSERT INTO u VALUES (2,2)")
		const first = `take_new: [columns]
tables:
  t: {key: "{id}", from: t, families: {d: {columns: {v: int32}}}%s}
`
		w.use(fmt.Sprintf(first, ""))
		w.run()
		w.sql("ALTER TABLE t ADD a INT; UPDATE t SET a = 3")
		w.run()
		w.sql("ALTER TABLE u ADD later INT DEFAULT 4")
		edited := fmt.Sprintf(first, ", indexes: {by_v: [v]}") + `  u: {key: "{id}", from: u, families: {d: {columns: {v: int32, later: int32}}}}`
		w.use(strings.Replace(edited, "later:", "typo:", 1))
		w.runFails(`no column "typo"`)
		w.use(edited)
		_, err := w.Verify(w.Context(), migrate.VerifyOptions{})
		w.refused(err, nil, "takes up the edit")
		w.same("tables read", w.readTables(), []string{"u"})
		w.holds("t", "1 d:a=3 d:v=1")
		w.holds("u", "2 d:later=4 d:v=2")
		w.mentions(w.stored("t"), "by_v")
	})
}

func TestChangesDuringAnInterruptedCopy(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); CREATE TABLE u LIKE t; CREATE TABLE v LIKE t")
		w.sql("INSERT INTO t VALUES (1,1,2), (2,1,2), (3,1,2), (4,1,2), (5,1,2); INSERT INTO u VALUES (1,1,2); INSERT INTO v VALUES (1,1,2)")
		w.planOneToOne()
		w.copyFirstChunk(true, func() {})
		w.sql("ALTER TABLE t ADD c INT DEFAULT 3; ALTER TABLE u CHANGE a b INT, CHANGE b a INT; ALTER TABLE u MODIFY a INT AFTER id; DROP TABLE v")
		w.run()
		w.holds("t", "1 d:a=1 d:b=2 d:c=3", "2 d:a=1 d:b=2 d:c=3", "3 d:a=1 d:b=2 d:c=3", "4 d:a=1 d:b=2 d:c=3", "5 d:a=1 d:b=2 d:c=3")
		w.holds("u", "1 d:a=1 d:b=2")
	})
}

// gate holds up the first batch of writes to one table.
type gate struct {
	store.Store
	table         string
	once          sync.Once
	reached, open chan struct{}
}

func (g *gate) Batch(ctx context.Context, table string, ms []store.Mutation) ([]cell.Row, error) {
	if table == g.table {
		g.once.Do(func() {
			close(g.reached)
			<-g.open
		})
	}
	return g.Store.Batch(ctx, table, ms)
}

func TestOthersGoOnDuringAComparisonAndItsTableMissesNothing(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1,1,5), (2,2,5), (3,2,5)")
		w.planOneToOne()
		w.run()
		g := &gate{Store: w.Target, table: "c", reached: make(chan struct{}), open: make(chan struct{})}
		w.Target = g
		defer w.follow()()
		w.sql("ALTER TABLE c ADD n INT DEFAULT 0")
		<-g.reached
		w.sql("UPDATE c SET v = 6 WHERE id = 1; UPDATE p SET id = 9 WHERE id = 1; DELETE FROM p WHERE id = 2; INSERT INTO c VALUES (4,9,7,1); INSERT INTO p VALUES (3)")
		w.until("the parent has its changes", func() bool { return slices.Equal(w.cells("p"), []string{"3", "9"}) })
		w.until("the status says why", func() bool {
			return len(w.status().Held) == 1 && strings.Contains(w.status().Held[0].Reason, "being compared")
		})
		close(g.open)
		w.until("it has rejoined", func() bool { return len(w.status().Held) == 0 })
		w.same("the child", w.cells("c"), []string{"1 d:n=0 d:p=9 d:v=6", "4 d:n=1 d:p=9 d:v=7"})
		w.verifies()
	})
}

func TestShardsChangeOneByOne(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	w.sql("CREATE TABLE o_1 (id INT PRIMARY KEY, v INT); CREATE TABLE o_2 LIKE o_1; INSERT INTO o_1 VALUES (1,1); INSERT INTO o_2 VALUES (2,2)")
	w.use(`{take_new: [tables, columns], tables: {o: {key: "{id}", from: "o_#", families: {d: {columns: {v: int32}}}}}}`)
	w.run()
	w.sql("ALTER TABLE o_1 CHANGE v n INT; CREATE TABLE o_3 LIKE o_1; INSERT INTO o_3 VALUES (3,3)")
	w.run()
	w.holds("o", "1 d:n=1", "2 d:v=2", "3 d:n=3")
	w.sql("ALTER TABLE o_2 CHANGE v n INT")
	w.run()
	w.holds("o", "1 d:n=1", "2 d:n=2", "3 d:n=3")
	w.sql("DROP TABLE o_3")
	w.run()
	w.holds("o", "1 d:n=1", "2 d:n=2")
	w.same("kept", slices.Concat(w.cells("o_kept_1"), w.cells("o_kept_2"), w.cells("o_kept_3")), []string{"1 d:v=1", "2 d:v=2", "3 d:n=3"})
}

// Format 1 has no evolved schema, and defines only the tables that were read, with fewer fields.
func TestAPositionOfFormatOneFollowsChanges(t *testing.T) {
	for _, edit := range []string{"", ", u: {key: '{id}', from: u, families: {d: {}}}"} {
		w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(3), x INT); CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO t VALUES (1,'a',1)")
		const schema = `tables: {t: {key: "{id}", from: t, families: {d: {columns: {v: string, x: int32}}}}%s}`
		w.use(fmt.Sprintf(schema, ""))
		w.run()
		const sources = `[{"name":"t","columns":[{"name":"id","base":"int","type":"int(11)"},
			{"name":"v","base":"varchar","type":"varchar(3)","nullable":true,"charset":"utf8mb4","collation":"%s"},
			{"name":"x","base":"int","type":"int(11)","nullable":true}],"key":[0],"indexes":[{"name":"PRIMARY","columns":[0],"unique":true}]}]`
		key := []byte(w.database)
		must(w.Target.Mutate(w.Context(), "_migrations", store.Put(key).Set("s", []byte("schema"), nil).
			Set("s", []byte("sources"), fmt.Appendf(nil, sources, w.query("SELECT @@collation_database")[0][0]))))(w.T)
		w.sql("ALTER TABLE t CHANGE v name VARCHAR(9), DROP x; INSERT INTO t VALUES (2,'longer'); INSERT INTO u VALUES (3)")
		if w.use(fmt.Sprintf(schema, edit)); edit == "" {
			w.leaveOut("tables: u")
		}
		w.run()
		w.holds("t", "1 d:v=a", "2 d:v=longer")
		w.holds("t_kept_1", "1 d:x=1")
		if edit != "" {
			w.holds("u", "3")
		}
	}
}

func TestACopyAndAComparisonGiveWayToAChange(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t SELECT n FROM " + numbers(2000))
		w.planOneToOne()
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		ended, slow := make(chan error, 1), w.Migration
		slow.RowsPerSecond = 1
		go func() {
			_, err := slow.Run(ctx, migrate.RunOptions{Follow: true})
			ended <- err
		}()
		// At that rate, either job would take half an hour.
		w.until("the copy reads", func() bool { return len(w.status().Tables) > 0 && w.status().Tables[0].Rows > 0 })
		w.sql("SET lock_wait_timeout = 300; ALTER TABLE t ADD a INT DEFAULT 1")
		w.until("the comparison reads", func() bool {
			return len(w.status().Held) > 0 && strings.Contains(w.status().Held[0].Reason, "being compared")
		})
		w.sql("ALTER TABLE t ADD b INT DEFAULT 1")
		cancel()
		<-ended
		w.run()
		w.verifies()
	})
}

func TestAPlannedLayoutFollowsWithItsFoldsMirrorsAndSettings(t *testing.T) {
	each(t, func(w *world) {
		w.sql(`CREATE TABLE a (id INT PRIMARY KEY, name VARCHAR(3) DEFAULT 'x', mood ENUM('p')); CREATE TABLE b (id INT PRIMARY KEY);
			CREATE TABLE ab (a INT, b INT, v INT, PRIMARY KEY (a, b), CONSTRAINT to_a FOREIGN KEY (a) REFERENCES a (id), FOREIGN KEY (b) REFERENCES b (id) ON DELETE CASCADE);
			CREATE TABLE k (code VARCHAR(4) PRIMARY KEY); INSERT INTO k VALUES ('é');
			INSERT INTO a (id) VALUES (1); INSERT INTO b VALUES (2), (3); INSERT INTO ab VALUES (1,2,5), (1,3,6)`)
		w.plan(migrate.PlanOptions{})
		w.run()
		w.sql(`ALTER TABLE ab DROP FOREIGN KEY to_a; ALTER TABLE a MODIFY id BIGINT, MODIFY name VARCHAR(9) NOT NULL DEFAULT 'y', MODIFY mood ENUM('p','q');
			ALTER TABLE ab MODIFY a BIGINT, ADD note VARCHAR(2) DEFAULT '好'; ALTER TABLE k CONVERT TO CHARACTER SET latin1;
			INSERT INTO a VALUES (3000000000, 'longer', 'q'); DELETE FROM b WHERE id = 3`)
		w.run()
		w.holds("a", "00000000001 ab:2=5 ab_note:2=好 d:name=x", "03000000000 d:mood=q d:name=longer")
		w.mentions(w.stored("a"), "id: {type: int64", "length: 9", "default: y", "required: true", "enum: [p, q]", "b.ab}", "b.ab_note}")
		w.mentions(w.stored("k"), "latin1")
		w.same("kept", w.keptTables(), nil)
	}, peers.MariaDB)
}
