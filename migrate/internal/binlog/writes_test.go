package binlog_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/widerow/widerow/migrate/internal/binlog"
)

func (w *world) expectStale(steps ...step) {
	w.Helper()
	for _, s := range steps {
		w.sql(strings.NewReplacer("FAR", w.database+"_far", "HOME", w.database).Replace(s.sql))
		var stale []string
		for _, e := range w.read() {
			if e.Kind == binlog.Stale {
				stale = append(stale, e.Tables...)
			}
		}
		if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(stale))), " "); got != s.want {
			w.Errorf("%s\nmakes %q stale, want %q", s.sql, got, s.want)
		}
		w.mark.Trust = nil // as if much time had passed
	}
}

func TestStatementWritesMakeStaleWhatTheyMayReach(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rows")
	must(0, os.WriteFile(file, []byte("7\n"), 0o600))(t)
	mysql.RegisterLocalFile(file)
	eachServer(t, func(w *world) {
		w.sql("SET GLOBAL log_bin_trust_function_creators = ON, GLOBAL local_infile = ON; SET binlog_format = STATEMENT")
		w.expectStale(step{`CREATE TABLE a (id INT); CREATE TABLE b LIKE a; CREATE TABLE other LIKE a; CREATE TABLE wired LIKE a;
			CREATE TABLE FAR.sums LIKE a; CREATE TABLE FAR.wired LIKE a; CREATE VIEW v AS SELECT * FROM b;
			CREATE TRIGGER g AFTER INSERT ON wired FOR EACH ROW INSERT INTO v (id) VALUES (NEW.id);
			CREATE TRIGGER FAR.g AFTER INSERT ON FAR.wired FOR EACH ROW DELETE FROM HOME.a;
			CREATE FUNCTION f() RETURNS INT BEGIN INSERT INTO a VALUES (1); RETURN 1; END; CREATE VIEW calls AS SELECT f() AS id`, ""})
		w.follow("a", "b")
		w.expectStale(
			step{"INSERT INTO other (id) VALUES (ABS(-1)), (LENGTH('a b'))", ""},
			step{"REPLACE INTO FAR.sums SELECT COUNT(*) + COALESCE(BIT_XOR(CAST(CRC32(id) AS UNSIGNED)), 0) FROM a WHERE id IN (1)", ""},
			step{"UPDATE other SET id = (SELECT MAX(id) FROM a); DELETE FROM other WHERE id IN (SELECT id FROM v)", ""},
			step{"INSERT a VALUES (1)", "a"},
			step{"UPDATE other o JOIN b ON o.id = b.id SET b.id = 2", "b"},
			step{"LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE b (id)", "b"},
			step{"INSERT INTO v VALUES (1)", "b"},
			step{"INSERT INTO wired VALUES (1)", "b"},
			step{"USE FAR; INSERT INTO wired VALUES (1); USE HOME", "a"},
			step{"INSERT INTO other VALUES (f())", "a b"},
			step{"INSERT INTO other SELECT * FROM calls", "a b"},
			step{"DO f()", "a b"},
			step{"INSERT INTO wired VALUES (1); DROP TRIGGER g", "a b"},
			step{"INSERT INTO wired VALUES (1); DROP TABLE wired", "a b"},
		)

		user := w.database
		w.sql("CREATE USER " + user + "; GRANT SELECT ON " + w.database + ".* TO " + user + "; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + user)
		w.connect("mysql://" + user + "@" + w.Server.Address.Host + "/" + w.database)
		w.expectStale(
			step{"INSERT INTO other VALUES (1)", "a b"},
			step{"GRANT TRIGGER ON HOME.* TO " + user + "; INSERT INTO other VALUES (ABS(1))", ""},
			step{"INSERT INTO other VALUES (f())", "a b"},
			step{"INSERT INTO FAR.wired VALUES (1)", "a b"},
		)
		if !w.Server.MariaDB { // MySQL logs which databases a statement opened
			w.expectStale(step{"INSERT INTO FAR.sums VALUES (1)", ""})
		}
	})
}
