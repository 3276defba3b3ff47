package randomsql

import (
	"fmt"
	"strings"
)

const maxTables, maxColumns = 5, 9

var (
	// Some names are keywords, or need quotes.
	columnNames = []string{"a", "b", "c", "d", "e", "f", "G", "uuid", "point", "charset", "`first`", "名称", "`x y`", "comment"}
	charsets    = []string{
		"CHARACTER SET latin1", "CHARSET utf8", "CHARACTER SET utf8mb4", "CHARSET gbk", "CHARACTER SET gb2312", "CHARACTER SET utf16",
		"COLLATE utf8mb4_bin", "CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci", "CHARSET 'utf8mb3' COLLATE 'utf8_bin'",
	}
	// types holds spellings of types, each with defaults that suit them.
	types = []struct {
		spellings, defaults []string
		text                bool
	}{
		{spellings: []string{"INT", "INT", "INTEGER(5)", "BIGINT", "INT UNSIGNED"}, defaults: []string{"0", "'7'", "-1", "(1 + 2)"}},
		{spellings: []string{"TINYINT", "BOOL", "SMALLINT(3) ZEROFILL", "MEDIUMINT UNSIGNED", "INT8", "TINYINT(1) UNSIGNED", "YEAR"}, defaults: []string{"1", "TRUE", "2001"}},
		{spellings: []string{"DECIMAL", "DECIMAL(8,2)", "NUMERIC(12,2) UNSIGNED", "DEC(6)", "FLOAT", "DOUBLE", "REAL", "FLOAT(30)", "DOUBLE(7,3)"}, defaults: []string{"1.5", "'0'", "2.125"}},
		{spellings: []string{"VARCHAR(10)", "VARCHAR(40)", "VARCHAR(300)", "CHAR", "CHAR(8)", "CHARACTER VARYING(20) BINARY"}, defaults: []string{"''", `'it''s'`, `"a\\b "`, "'中'", "5", "'NULL'"}, text: true},
		{spellings: []string{"TEXT", "TINYTEXT", "MEDIUMTEXT", "TEXT(100)", "LONG"}, defaults: []string{"('x')"}, text: true},
		{spellings: []string{"ENUM('a','b')", "ENUM('a','b','c ')", `ENUM('b','a','it''s','\\')`, "ENUM('a','男','女')", "SET('a','b')", "SET('a','b','c')"}, defaults: []string{"'a'", "'B'"}, text: true},
		{spellings: []string{"DATE", "DATETIME", "DATETIME(3)", "TIMESTAMP", "TIMESTAMP NULL", "TIME", "TIME(2)"}, defaults: []string{"'2020-01-02'", "'2020-01-02 03:04:05'", "NOW()", "CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP", "'01:02:03'"}},
		{spellings: []string{"BINARY(4)", "VARBINARY(9)", "VARBINARY(30)", "BLOB", "BLOB(70000)", "BIT", "BIT(9)", "CHAR(3) CHARACTER SET binary"}, defaults: []string{"'ab'", "x'41'", "b'1'", "1"}},
		{spellings: []string{"JSON", "POINT", "GEOMETRY", "UUID", "INET6", "NCHAR(4)", "NATIONAL VARCHAR(7)", "CHAR(2) ASCII", "INT AS (id + 1)", "BIGINT GENERATED ALWAYS AS (id * 2) STORED"}, defaults: []string{"NULL"}},
	}
)

func (g *Generator) newName(prefix string) string {
	g.serial++
	return fmt.Sprint(prefix, g.serial)
}

func (g *Generator) columnType() string {
	t := pick(g, types...)
	text := pick(g, t.spellings...)
	if t.text {
		text += g.maybe(3, charsets...)
	}
	text += g.maybe(3, "NOT NULL", "NOT NULL", "NULL")
	if g.oneIn(3) {
		text += " DEFAULT " + pick(g, t.defaults...)
	}
	return text + g.maybe(5, "COMMENT 'drop, it'", "COMMENT '注释'", "UNIQUE", "/*!80023 INVISIBLE */", "/*!99999 NOT NULL */")
}

func (g *Generator) create() string {
	elements := []string{"id INT PRIMARY KEY"}
	if !g.KeepKeys && g.oneIn(2) {
		elements[0] = pick(g, "id SERIAL", "id INT", "id INT NOT NULL, UNIQUE KEY (id)", "id INT AUTO_INCREMENT, CONSTRAINT pk PRIMARY KEY (id)")
	}
	for _, i := range g.random.Perm(len(columnNames))[:1+g.random.IntN(3)] {
		elements = append(elements, columnNames[i]+" "+g.columnType())
	}
	if len(g.tables) > 0 && g.oneIn(3) {
		elements = append(elements, "parent INT", g.foreignKey("parent"))
	}
	return "CREATE TABLE" + g.maybe(5, "IF NOT EXISTS") + " " + g.newName(pick(g, "t", "t", "表")) + " (" + strings.Join(elements, ", ") + ")" +
		g.maybe(3, "ENGINE=InnoDB", "COMMENT='x' ROW_FORMAT=DYNAMIC") + g.maybe(3, charsets...) + g.maybe(5, partitionings...)
}

var partitionings = []string{
	"PARTITION BY HASH (id) PARTITIONS 2",
	"PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (20), PARTITION p1 VALUES LESS THAN (40), PARTITION p2 VALUES LESS THAN (60))",
}

func (g *Generator) foreignKey(column string) string {
	name := g.maybe(2, "CONSTRAINT "+g.newName("fk"))
	return name + " FOREIGN KEY (" + column + ") REFERENCES " + pick(g, g.tables...).name + " (id)" +
		g.maybe(2, "ON DELETE CASCADE", "ON DELETE SET NULL", "ON DELETE RESTRICT") + g.maybe(3, "ON UPDATE CASCADE", "ON UPDATE NO ACTION")
}

func (g *Generator) definition(t table) string {
	other := pick(g, g.tables...).name
	switch n := g.random.IntN(30); {
	case n < 3 && len(g.tables) < maxTables:
		if g.KeepKeys || !g.oneIn(6) {
			return pick(g, g.create(), g.create(), "CREATE TABLE "+g.newName("t")+" LIKE "+t.name)
		}
		return "CREATE TABLE " + g.newName("t") + " AS SELECT * FROM " + t.name
	case n == 3:
		return pick(g, "DROP TABLE "+t.name, "DROP TABLE IF EXISTS missing, "+t.name, "TRUNCATE "+t.name, "OPTIMIZE TABLE "+t.name)
	case n == 4:
		return pick(g, "RENAME TABLE "+t.name+" TO "+g.newName("t"), "ALTER TABLE "+t.name+" RENAME "+g.newName("t"),
			fmt.Sprintf("RENAME TABLE %s TO spare, %s TO %[1]s, spare TO %[2]s", t.name, other))
	case n == 5:
		return pick(g, "CREATE"+g.maybe(2, "UNIQUE")+" INDEX "+g.newName("i")+" ON "+t.name+" ("+g.indexParts(t)+")", "DROP INDEX "+pick(g, t.indexes...)+" ON "+t.name)
	case n < 10:
		return "ALTER TABLE " + t.name + " " + g.partitionClause(t, other)
	}
	clauses := []string{g.clause(t)}
	for g.oneIn(3) {
		clauses = append(clauses, g.clause(t))
	}
	verb := "ALTER TABLE "
	if g.MariaDB && g.oneIn(6) {
		verb, t.name = pick(g, "ALTER IGNORE TABLE ", "ALTER ONLINE TABLE ", "ALTER TABLE IF EXISTS "), t.name+g.maybe(2, "WAIT 9")
	}
	return verb + t.name + " " + strings.Join(clauses, ", ")
}

func (g *Generator) partitionClause(t table, other string) string {
	if len(t.partitions) == 0 {
		return pick(g, partitionings...)
	}
	p := pick(g, t.partitions...)
	next := fmt.Sprintf("(PARTITION %s VALUES LESS THAN (%d))", g.newName("q"), 100+g.serial)
	return pick(g, "DROP PARTITION "+p, "TRUNCATE PARTITION "+p, "ADD PARTITION "+next, "ADD PARTITION PARTITIONS 1", "COALESCE PARTITION 1",
		"REORGANIZE PARTITION "+p+" INTO "+next, "REBUILD PARTITION "+p, "ANALYZE PARTITION "+p, "REMOVE PARTITIONING", "EXCHANGE PARTITION "+p+" WITH TABLE "+other)
}

func (g *Generator) indexParts(t table) string {
	parts := pick(g, t.columns...).name + g.maybe(5, "(2)", "DESC")
	if g.oneIn(3) {
		parts += ", " + pick(g, t.columns...).name
	}
	return parts
}

// mariaDB sometimes returns words that only MariaDB knows.
func (g *Generator) mariaDB(words string) string {
	if !g.MariaDB {
		return ""
	}
	return g.maybe(4, words)
}

func (g *Generator) clause(t table) string {
	c := pick(g, t.columns...)
	if c.name == "`id`" && (g.KeepKeys || !g.oneIn(4)) {
		c.name = "missing"
	}
	name, position := pick(g, columnNames...), g.maybe(3, "FIRST", "AFTER "+pick(g, t.columns...).name)
	switch n := g.random.IntN(20); {
	case n < 4 && len(t.columns) < maxColumns:
		return pick(g, "ADD"+g.maybe(2, "COLUMN")+g.mariaDB("IF NOT EXISTS")+" "+name+" "+g.columnType()+position, "ADD ("+name+" "+g.columnType()+")")
	case n < 6:
		return "DROP" + g.maybe(2, "COLUMN") + g.mariaDB("IF EXISTS") + " " + c.name
	case n < 9:
		return "MODIFY" + g.mariaDB("IF EXISTS") + " " + c.name + " " + pick(g, g.columnType(), g.columnType(), c.kind, wider(c.kind)) + position
	case n < 11:
		return pick(g, "CHANGE "+c.name+" "+name+" "+pick(g, c.kind, g.columnType())+position, "RENAME COLUMN "+c.name+" TO "+name)
	case n < 12:
		return "ALTER " + c.name + pick(g, " DROP DEFAULT", " SET DEFAULT 1", " SET DEFAULT 'a'")
	case n < 14:
		return "ADD " + pick(g, "INDEX", "KEY "+g.newName("i"), "UNIQUE", "CONSTRAINT "+g.newName("u")+" UNIQUE KEY") + " (" + g.indexParts(t) + ")"
	case n < 15:
		index := pick(g, t.indexes...)
		return pick(g, "DROP INDEX "+index, "DROP KEY"+g.mariaDB("IF EXISTS")+" "+index, "DROP CONSTRAINT "+index, "RENAME INDEX "+index+" TO "+g.newName("i"))
	case n < 17:
		return pick(g, "ADD "+g.foreignKey(c.name), "DROP FOREIGN KEY"+g.mariaDB("IF EXISTS")+" "+pick(g, t.keys...))
	case n < 18:
		return pick(g, "CONVERT TO ", "DEFAULT ") + pick(g, charsets...)
	case n < 19 && !g.KeepKeys:
		return pick(g, "DROP PRIMARY KEY", "ADD PRIMARY KEY ("+g.indexParts(t)+")", "MODIFY id INT AUTO_INCREMENT", "ADD INDEX ((id + 1))", "ADD SPATIAL KEY ("+c.name+")")
	}
	return pick(g, "COMMENT = 'c'", "ENGINE InnoDB", "AUTO_INCREMENT = 70", "FORCE", "ALGORITHM = COPY", "LOCK = SHARED", "STATS_PERSISTENT = 0 ROW_FORMAT = DYNAMIC")
}

var widenings = strings.NewReplacer("tinyint", "int", "int", "bigint", "char(", "char(1", "binary(", "binary(1", "decimal(", "decimal(1", "')", "','z')", "tinytext", "text")

func wider(columnType string) string { return widenings.Replace(columnType) }
