package binlog_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/migrate/internal/binlog"
	"github.com/widerow/widerow/migrate/internal/ddl"
	"github.com/widerow/widerow/migrate/internal/source"
)

// describe spells changes as "t", "t>u" for a rename, ">t" and "t>", with "!" for Rows and "?" for Unknown.
func describe(changes []ddl.Change) string {
	var all []string
	for _, c := range changes {
		text, after := cmp.Or(c.Before, &source.Table{}).Name, cmp.Or(c.After, &source.Table{}).Name
		if after != text {
			text += ">" + after
		}
		if c.Unknown {
			text += "?"
		} else if c.Rows {
			text += "!"
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

type step struct{ sql, want string }

// expect runs the steps, in which FAR is a database that is not followed.
func (w *world) expect(steps ...step) {
	w.Helper()
	for _, s := range steps {
		w.sql(strings.NewReplacer("FAR", w.database+"_far", "HOME", w.database).Replace(s.sql))
		if got := describe(w.changes()); got != s.want {
			w.Errorf("%s\ngives %q, want %q", s.sql, got, s.want)
		}
		w.agrees(s.sql)
	}
}

func TestEverydayChangesCostNoComparison(t *testing.T) {
	eachServer(t, func(w *world) {
		w.expect(
			step{"CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9), e ENUM('男','女'), n INT, p POINT NOT NULL, SPATIAL KEY (p)) DEFAULT CHARSET=gbk", ">t"},
			step{"ALTER TABLE t COMMENT 'DROP v', MODIFY n INT COMMENT '数', ALGORITHM=INPLACE, LOCK=NONE", ""},
			step{"ALTER TABLE t MODIFY v VARCHAR(300)", "t"},
			step{"ALTER TABLE t MODIFY e ENUM('男','女','未知'), MODIFY n BIGINT", "t"},
			step{"ALTER TABLE t ADD note TEXT AFTER id, ADD FULLTEXT (note), ADD CONSTRAINT positive CHECK (n > 0)", "t"},
			step{"CREATE UNIQUE INDEX by_n USING BTREE ON t (n)", "t"},
			step{"DROP INDEX by_n ON t", "t"},
			step{"ALTER TABLE t DROP CONSTRAINT positive", ""},
			step{"ALTER TABLE t CHANGE n m BIGINT FIRST, DROP note, ALTER v SET DEFAULT '无'", "t"},
			step{"/*!40000 ALTER TABLE t DISABLE KEYS */; ANALYZE TABLE t; CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.m = 1", ""},
			step{"CREATE VIEW v AS SELECT * FROM t; DROP VIEW v; CREATE TABLE FAR.t (id INT); ALTER TABLE FAR.t ADD x INT", ""},
			step{"ALTER TABLE t ADD city CHAR(2) DEFAULT '北京'", "t!"},
			step{"ALTER TABLE t MODIFY e ENUM('女','男')", "t!"},
			step{"TRUNCATE TABLE t", "t!"},
		)
	})
}

func TestSwapsAndMoves(t *testing.T) {
	eachServer(t, func(w *world) {
		w.expect(
			step{"CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE c (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)", ">t >c"},
			step{"create /* gh-ost */ table HOME.`_t_gho` like HOME.`t`; alter /* gh-ost */ table HOME.`_t_gho` add v int", ">_t_gho _t_gho"},
			step{"rename /* gh-ost */ table HOME.`t` to HOME.`_t_del`, HOME.`_t_gho` to HOME.`t`", "t>_t_del c _t_gho>t"},
			step{"ALTER TABLE c DROP FOREIGN KEY c_ibfk_1, ADD CONSTRAINT _c FOREIGN KEY (id) REFERENCES t (id); DROP TABLE IF EXISTS _t_del", "c _t_del>"},
			step{"ALTER TABLE t RENAME COLUMN id TO k", "c t"},
			step{"RENAME TABLE t TO FAR.t, FAR.t TO u", "c t>u"},
			step{"RENAME TABLE u TO FAR.u", "u> c"},
			step{"CREATE TABLE FAR.n (id INT PRIMARY KEY); ALTER TABLE FAR.n RENAME TO HOME.n", ">n?"},
			step{"CREATE TABLE copied AS SELECT 1 AS 一", ">copied!"},
			step{"CREATE TABLE p LIKE n; ALTER TABLE p PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN (9))", ">p"},
			step{"ALTER TABLE p ADD PARTITION (PARTITION c VALUES LESS THAN MAXVALUE)", ""},
			step{"ALTER TABLE p EXCHANGE PARTITION a WITH TABLE n", "n! p!"},
			step{"ALTER TABLE p DROP PARTITION a, b", "p!"},
			step{"DROP DATABASE HOME; CREATE DATABASE HOME; USE HOME", "c> copied> n> p>"},
		)
	})
}

func TestWhatCannotBeDerivedIsUnknownForItsTablesAlone(t *testing.T) {
	eachServer(t, func(w *world) {
		w.expect(
			step{"CREATE TABLE t (id INT) CHARSET latin1; CREATE TABLE u (t INT) CHARSET latin1", ">t >u"},
			step{"ALTER TABLE u ENGINE MEMORY, CHANGE t t INT", "u?"},
			step{"SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (id INT); ALTER TABLE t ADD x INT; DROP TABLE t", "t?"},
			step{"CREATE TABLE s SELECT * FROM t; SET binlog_format = ROW", ">s?"},
			step{"CREATE TABLE early (v TEXT); ALTER DATABASE DEFAULT CHARSET gbk", ">early early?"},
		)
	})
}

func TestEachServersOwnSpellings(t *testing.T) {
	eachServer(t, func(w *world) {
		w.expect(step{"CREATE TABLE t (id INT PRIMARY KEY)", ">t"}, step{`SET sql_mode = ANSI; ALTER TABLE "t" ADD "a\" REAL; SET sql_mode = DEFAULT`, "t"})
		w.sql("SET NAMES gbk")
		w.expect(step{"CREATE TABLE \xd1\xa7\xd0\xa3 (\xcd\xbc INT)", ">学校"}, step{"CREATE TABLE \xcd\xbc SELECT * FROM \xd1\xa7\xd0\xa3", ">图!"}, step{"DROP TABLE \xd1\xa7\xd0\xa3", "学校>"})
		w.sql("SET NAMES utf8mb4")
		if !w.Server.MariaDB {
			w.expect(
				step{"SET default_collation_for_utf8mb4 = utf8mb4_general_ci; ALTER TABLE t ADD v CHAR CHARSET utf8mb4, ADD g POINT SRID 0, ALGORITHM=INSTANT", "t"},
				step{"ALTER TABLE t ALTER v SET INVISIBLE", ""},
				step{"SET sql_generate_invisible_primary_key = ON; CREATE TABLE keyless (v INT)", ">keyless"},
			)
			return
		}
		w.expect(
			step{"CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, v TEXT COLLATE uca1400_ai_ci UNIQUE, u UUID DEFAULT UUID(), n INT AS (id) PERSISTENT)", "t> >t"},
			step{"SET STATEMENT max_statement_time = 99 FOR ALTER TABLE t NOWAIT /*M!100301 ADD x INET6 INVISIBLE */", "t"},
			step{"CREATE OR REPLACE INDEX i ON t (u); CREATE INDEX IF NOT EXISTS i ON t (x); DROP INDEX IF EXISTS j ON t", "t"},
			step{"SET binlog_alter_two_phase = ON; ALTER TABLE t ADD y INT", "t"},
			step{"RENAME TABLE IF EXISTS missing TO m, t WAIT 9 TO u", "t>u"},
		)
	})
}

func TestRowsAreLeftOutOnceTheirDefinitionIsOutdated(t *testing.T) {
	eachServer(t, func(w *world) {
		w.sql("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; CREATE TABLE c LIKE a")
		w.skip()
		w.follow("a", "b", "c")
		w.sql(`ALTER TABLE a ADD v INT FIRST; SET sql_log_bin = 0; ALTER TABLE b ADD v INT; SET sql_log_bin = 1; CREATE INDEX i ON c (id);
			INSERT INTO a VALUES (1,1); INSERT INTO b VALUES (1,1); INSERT INTO b VALUES (2,2); INSERT INTO c VALUES (1)`)
		var got []string
		for _, e := range w.read() {
			if e.Kind == binlog.Rows {
				got = append(got, "rows of "+e.Table)
			} else {
				got = append(got, describe(e.Definitions))
			}
		}
		if want := []string{"a", "c", "b?", "rows of c"}; !slices.Equal(got, want) {
			w.Errorf("got %q, want %q", got, want)
		}
	})
}
