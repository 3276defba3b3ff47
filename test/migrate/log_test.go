package migrate_test

import (
	"context"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

func TestCascadesThroughLevelsCyclesAndCollations(t *testing.T) {
	each(t, func(w *world) {
		w.sql(`CREATE TABLE land (code VARCHAR(4) PRIMARY KEY) COLLATE utf8mb4_general_ci;
			CREATE TABLE city (land VARCHAR(4), n INT, PRIMARY KEY (land, n),
				FOREIGN KEY (land) REFERENCES land (code) ON DELETE CASCADE ON UPDATE CASCADE) COLLATE utf8mb4_general_ci;
			CREATE TABLE shop (id INT PRIMARY KEY, land VARCHAR(4), n INT, owner INT, logo BLOB,
				FOREIGN KEY (land, n) REFERENCES city (land, n) ON DELETE SET NULL ON UPDATE CASCADE,
				FOREIGN KEY (owner) REFERENCES shop (id) ON DELETE CASCADE) COLLATE utf8mb4_general_ci;
			INSERT INTO land VALUES ('cn'), ('de'); INSERT INTO city VALUES ('CN',1), ('dé ',1);
			INSERT INTO shop VALUES (1,'cN',1,NULL,'x'), (2,'de',1,1,'y'), (3,'de',1,2,'z')`)
		w.plan(migrate.PlanOptions{OneToOne: true, Tables: []string{"shop"}})
		w.run()
		w.sql("UPDATE land SET code = '中' WHERE code = 'cn'; INSERT INTO shop VALUES (4,'DE',1,4,NULL); DELETE FROM land WHERE code = 'de'")
		w.run()
		w.holds("shop", "1 d:land=中 d:logo=x d:n=1", "2 d:logo=y d:owner=1", "3 d:logo=z d:owner=2", "4 d:owner=4")
		w.sql("UPDATE shop SET owner = 3 WHERE id = 1; DELETE FROM shop WHERE id = 2")
		w.run()
		w.holds("shop", "4 d:owner=4")
	})
}

func TestCascadeIntoAGeneratedColumn(t *testing.T) {
	for _, column := range []string{"p", "班级"} {
		eachSource(t, func(w *world) {
			w.sql(`CREATE TABLE p (id INT PRIMARY KEY);
				CREATE TABLE c (id INT PRIMARY KEY, %s INT, twice INT AS (2 * %[1]s) VIRTUAL, more INT AS (twice + 1) VIRTUAL,
					FOREIGN KEY (%[1]s) REFERENCES p (id) ON DELETE SET NULL ON UPDATE CASCADE);
				INSERT INTO p VALUES (1), (2); INSERT INTO c (id, %[1]s) VALUES (1,1), (2,2)`, column)
			w.use(`tables: {c: {key: "{id}", from: c, families: {d: {columns: {more: int32}}}}}`)
			w.leaveOut("tables: p, columns: {c: [twice, " + column + "]}")
			w.run()
			w.sql("UPDATE p SET id = 5 WHERE id = 1")
			w.run()
			w.holds("c", "1 d:more=11", "2 d:more=5")
			w.sql("DELETE FROM p WHERE id = 2")
			w.run()
			w.holds("c", "1 d:more=11", "2")
		})
	}
}

func TestNothingCascadesWithForeignKeysOff(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1,1,5)")
		w.planOneToOne()
		w.run()
		w.sql("SET foreign_key_checks = 0; DELETE FROM p")
		w.run()
		w.holds("c", "1 d:p=1 d:v=5")
	})
}

func TestDDLThatIsFollowed(t *testing.T) {
	each(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY by_a (a)); INSERT INTO t VALUES (1,1,1), (2,2,2)")
		w.planOneToOne()
		w.run()
		w.sql(`CREATE INDEX by_b ON t (b); ALTER TABLE t DROP INDEX by_a, COMMENT 'c'; ANALYZE TABLE t; CREATE TABLE other LIKE t;
			CREATE TABLE copied AS SELECT * FROM t; INSERT INTO other VALUES (9,9,9); DROP TABLE other; CREATE VIEW v AS SELECT * FROM t;
			FLUSH BINARY LOGS; TRUNCATE t; INSERT INTO t VALUES (2,NULL,5)`)
		w.leaveOut("tables: copied")
		w.run()
		w.holds("t", "2 d:b=5")
	})
}

// The GBK bytes of 学校 are also valid UTF-8, of another name.
func TestDDLFromAClientThatSpeaksGBK(t *testing.T) {
	const school, books = "\xd1\xa7\xd0\xa3", "\xcd\xbc\xca\xe9"
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE 学校 (id INT PRIMARY KEY); INSERT INTO 学校 VALUES (1)")
		w.planOneToOne()
		w.run()
		w.leaveOut("tables: 图书")
		w.sql("SET NAMES gbk")
		w.sql("CREATE TABLE %s (id INT); ALTER TABLE %[1]s ADD v INT; TRUNCATE %s; INSERT INTO %[2]s VALUES (2)", books, school)
		w.run()
		w.holds("学校", "2")
		w.sql("DROP TABLE " + school)
		w.run()
		w.same("kept", w.keptTables(), []string{"学校"})
	})
}

func TestRolledBackSavepointLeavesNothing(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE diary (id INT PRIMARY KEY) ENGINE MyISAM")
		w.planOneToOne()
		w.run()
		w.sql("BEGIN; INSERT INTO t VALUES (1); SAVEPOINT s; INSERT INTO t VALUES (2); INSERT INTO diary VALUES (1); ROLLBACK TO s; COMMIT")
		w.run()
		w.holds("t", "1")
		w.holds("diary", "1")
	})
}

func TestChangesThatTheLogDoesNotSpellOutAreCompared(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1,1,5), (2,2,5)")
		w.planOneToOne()
		w.run()
		w.sql("SET binlog_row_image = MINIMAL; UPDATE c SET v = 6; SET binlog_row_image = FULL")
		w.run()
		w.holds("c", "1 d:p=1 d:v=6", "2 d:p=2 d:v=6")
		w.sql("SET binlog_format = STATEMENT; DELETE FROM p WHERE id = 1; SET binlog_format = ROW")
		w.run()
		w.holds("c", "2 d:p=2 d:v=6")
	})
}

func TestPartialJSONIsCompared(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MySQL84), embeddedStore)
	w.sql(`CREATE TABLE t (id INT PRIMARY KEY, doc JSON); INSERT INTO t VALUES (1, JSON_OBJECT('a', 1, 'b', REPEAT('x', 99)))`)
	w.planOneToOne()
	w.run()
	w.sql("SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET doc = JSON_SET(doc, '$.a', 2)")
	w.run()
	w.verifies()
}

func TestAFileThatIsPlannedAgainTakesTheOldOnesPlace(t *testing.T) {
	each(t, func(w *world) {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1,1)")
		w.planOneToOne()
		w.run()
		w.sql("ALTER TABLE t ADD city VARCHAR(9) DEFAULT '北京', ADD KEY by_city (city)")
		w.run()
		w.planOneToOne()
		w.run()
		w.holds("t", "1 d:city=北京 d:v=1")
		w.same("by the index", w.find("t", "city = '北京'"), []string{"1"})
	})
}

func TestResetLogIsNotTakenForTheOldOne(t *testing.T) {
	eachSource(t, func(w *world) {
		reset := "RESET MASTER"
		if w.server.Kind == peers.MySQL84 {
			reset = "RESET BINARY LOGS AND GTIDS"
		}
		resetLog := func() {
			w.until("the log is reset", func() bool {
				_, err := w.conn.ExecContext(w.Context(), reset)
				return err == nil
			})
		}
		w.sql("CREATE TABLE t (id INT PRIMARY KEY)")
		resetLog()
		w.planOneToOne()
		w.run()
		time.Sleep(time.Second) // a file records its birth in whole seconds
		w.sql("INSERT INTO t VALUES (1)")
		resetLog()
		w.runFails("reset", "--resync")
	})
}

func TestIndexesAreKept(t *testing.T) {
	each(t, func(w *world) {
		w.sql(`CREATE TABLE a (id INT PRIMARY KEY, mail VARCHAR(9) UNIQUE, x INT); CREATE TABLE b (id INT PRIMARY KEY, y INT);
			INSERT INTO a VALUES (1,'p',5), (2,'q',5); INSERT INTO b VALUES (1,7), (3,7)`)
		w.use(`
tables:
  t:
    key: "{id}"
    fields: {id: int32}
    families: {a: {from: a, columns: {mail: string, x: int32}}, b: {from: b, columns: {y: int32}}}
    indexes: {by_mail: {fields: [mail], unique: true}, across: [x, y]}`)
		w.run()
		w.same("after the copy", w.find("t", "x = 5 and y = 7"), []string{"1"})
		w.sql(`UPDATE a SET mail = NULL WHERE id = 1; UPDATE a SET mail = 'p' WHERE id = 2; UPDATE a SET mail = 'q' WHERE id = 1;
			DELETE FROM b WHERE id = 1; INSERT INTO a VALUES (3,NULL,5); INSERT INTO b VALUES (2,7)`)
		w.run()
		w.same("by both tables", w.find("t", "x = 5 and y = 7"), []string{"2", "3"})
		w.same("by a swapped value", w.find("t", "mail = 'p'"), []string{"2"})
		w.verifies()
	})
}

func TestStampsAreCommitTimesButNeverAheadOfTheTarget(t *testing.T) {
	each(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO c VALUES (1,NULL,55)")
		w.use(versionedChildren)
		w.run()
		time.Sleep(time.Second) // MariaDB logs whole seconds
		before := time.Now().Truncate(time.Second).UnixMilli()
		w.sql("UPDATE c SET v = 72")
		after := time.Now().UnixMilli()
		time.Sleep(10 * time.Millisecond)
		w.sql("SET timestamp = UNIX_TIMESTAMP() + 86400; UPDATE c SET v = 90")
		w.run()
		if stamp := w.scan("c")[0].Cells[1].Timestamp; stamp < before || stamp > after {
			w.Errorf("72 is stamped %d, and was committed between %d and %d", stamp, before, after)
		}
		must(w.Target.Mutate(w.Context(), w.prefix+"c", store.Put([]byte("1")).Set("d", []byte("v"), []byte("100"))))(w.T)
		w.same("after a plain put", w.cells("c"), []string{"1 d:v=100 d:v=90 d:v=72 d:v=55"})
	})
}

// stalled holds every batch of puts until it is let go.
type stalled struct {
	store.Store
	waiting atomic.Bool
	letGo   chan struct{}
}

func (s *stalled) Batch(ctx context.Context, table string, ms []store.Mutation) ([]cell.Row, error) {
	s.waiting.Store(true)
	<-s.letGo
	return s.Store.Batch(ctx, table, ms)
}

func TestQuietSpellBeforeARestartIsNoLag(t *testing.T) {
	const day = 24 * time.Hour
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE q (id INT PRIMARY KEY)")
		w.planOneToOne()
		w.run()
		// firstStatus follows, a day after the last run, until a status is measured while ready holds.
		firstStatus := func(ready func(*stalled) bool) (first migrate.Status) {
			w.backdate(day)
			ctx, cancel := context.WithCancel(w.Context())
			m, target := w.Migration, &stalled{Store: w.Target, letGo: make(chan struct{})}
			m.Target = target
			wasReady := ready(target)
			must(m.Run(ctx, migrate.RunOptions{Follow: true, Watch: func(s migrate.Status) {
				if wasReady && ctx.Err() == nil {
					first = s
					cancel()
					close(target.letGo)
				}
				wasReady = ready(target)
			}}))(w.T)
			cancel()
			return first
		}
		if s := firstStatus(func(*stalled) bool { return true }); s.Lag > day/2 {
			w.Errorf("with nothing to apply, the run is %s, with a lag of %v", s.Phase, s.Lag)
		}
		w.sql("INSERT INTO q VALUES (1)")
		if s := firstStatus(func(target *stalled) bool { return target.waiting.Load() }); s.Lag <= 0 || s.Lag > day/2 {
			w.Errorf("with a new row to apply, the run is %s, with a lag of %v", s.Phase, s.Lag)
		}
	})
}

// backdate makes the stored state look as if nothing had happened for so long.
func (w *world) backdate(by time.Duration) {
	key, column := []byte(w.database), []byte("state")
	stored := must(w.Target.Get(w.Context(), "_migrations", store.Get{Row: key}))(w.T).Value("s", column)
	then := fmt.Sprint("${1}", time.Now().Add(-by).UnixMilli())
	stored = regexp.MustCompile(`("(?:committed|copy_stamp)":)\d+`).ReplaceAll(stored, []byte(then))
	must(w.Target.Mutate(w.Context(), "_migrations", store.Put(key).Set("s", column, stored)))(w.T)
}

func TestSnapshotIsNotHeldUpByALongQuery(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MySQL84), embeddedStore)
	w.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); DO GET_LOCK(DATABASE(), 0)")
	w.planOneToOne()
	ended := make(chan error, 1)
	go func() {
		_, err := w.pool.Exec("SELECT GET_LOCK(DATABASE(), 600 + id) FROM t")
		ended <- err
	}()
	defer func() {
		w.sql("DO RELEASE_LOCK(DATABASE())")
		if err := <-ended; err != nil {
			w.Error(err)
		}
	}()
	w.until("the query waits", func() bool {
		return len(w.query("SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock' AND time > 1")) > 0
	})
	w.run()
	w.sql("INSERT INTO t VALUES (2)")
	w.run()
	w.holds("t", "1", "2")
}

func TestBinaryLogOff(t *testing.T) {
	w := newWorld(t, peers.StartMySQL(t, peers.MariaDB, "--skip-log-bin"), embeddedStore)
	w.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
	w.planOneToOne()
	w.sql("ALTER TABLE t ADD later INT")
	cli := w.cli()
	w.mentions(cli.fails("run", "--follow"), "binary log is off")
	w.mentions(cli.succeeds("run"), "later changes do not reach it", "copied; 1 row copied", "nor left out: t.later")
	w.sql("UPDATE t SET id = 2")
	w.mentions(cli.fails("verify"), fmt.Sprintf("%-9s  t  1", "extra"), fmt.Sprintf("%-9s  t  2", "missing"))
	cli.succeeds("run", "--resync")
	w.leaveOut("columns: {t: later}")
	cli.saveSchema()
	w.mentions(cli.succeeds("finish"), "sealed")
	cli.openTarget()
	w.holds("t", "2")
}
