// Package randomsql changes a MySQL or MariaDB database at random, as a team would
// over years: its tables' definitions, and their rows. The same seed gives the same
// statements on the same kind of server.
package randomsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Generator runs statements in its connection's default database. It looks at the
// server's catalog for each, so it can go on with a new connection, or on a replica.
type Generator struct {
	Conn    *sql.Conn
	MariaDB bool
	// KeepKeys gives every table the primary key id INT, and leaves that alone.
	KeepKeys bool

	random *rand.Rand
	serial int
	tables []table
}

type table struct {
	name                      string
	columns                   []column
	indexes, keys, partitions []string
}

type column struct{ name, base, kind, extra string }

// New returns a generator.
func New(seed uint64, conn *sql.Conn, mariaDB bool) *Generator {
	return &Generator{Conn: conn, MariaDB: mariaDB, random: rand.New(rand.NewPCG(seed, 0))}
}

// Redefine runs one statement of DDL that the server accepts, and returns it.
func (g *Generator) Redefine(ctx context.Context) (string, error) { return g.run(ctx, g.definition) }

// Write runs one INSERT, UPDATE or DELETE that the server accepts, and returns it.
// It creates a table instead if there is none.
func (g *Generator) Write(ctx context.Context) (string, error) { return g.run(ctx, g.write) }

func (g *Generator) run(ctx context.Context, propose func(table) string) (statement string, err error) {
	if err := g.look(ctx); err != nil {
		return "", err
	}
	for range 200 {
		if len(g.tables) == 0 {
			statement = g.create()
		} else {
			statement = propose(pick(g, g.tables...))
		}
		_, err = g.Conn.ExecContext(ctx, statement)
		if _, refused := errors.AsType[*mysql.MySQLError](err); !refused {
			break
		}
	}
	return statement, err
}

func (g *Generator) look(ctx context.Context) error {
	g.tables = nil
	for _, part := range []struct {
		query string
		note  func(*table, column)
	}{
		{`SELECT table_name, column_name, data_type, column_type, extra FROM information_schema.columns
			WHERE table_schema = DATABASE() ORDER BY 1, ordinal_position`, func(t *table, c column) { t.columns = append(t.columns, c) }},
		{`SELECT DISTINCT table_name, index_name, '', '', '' FROM information_schema.statistics
			WHERE table_schema = DATABASE() AND index_name <> 'PRIMARY' ORDER BY 1, 2`, func(t *table, c column) { t.indexes = append(t.indexes, c.name) }},
		{`SELECT table_name, constraint_name, '', '', '' FROM information_schema.referential_constraints
			WHERE constraint_schema = DATABASE() ORDER BY 1, 2`, func(t *table, c column) { t.keys = append(t.keys, c.name) }},
		{`SELECT table_name, partition_name, '', '', '' FROM information_schema.partitions
			WHERE table_schema = DATABASE() AND partition_name IS NOT NULL ORDER BY 1, 2`, func(t *table, c column) { t.partitions = append(t.partitions, c.name) }},
	} {
		rows, err := g.Conn.QueryContext(ctx, part.query)
		if err != nil {
			return err
		}
		for err == nil && rows.Next() {
			var name string
			var c column
			err = rows.Scan(&name, &c.name, &c.base, &c.kind, &c.extra)
			name, c.name = quote(name), quote(c.name)
			i := slices.IndexFunc(g.tables, func(t table) bool { return t.name == name })
			if i < 0 {
				i, g.tables = len(g.tables), append(g.tables, table{name: name})
			}
			part.note(&g.tables[i], c)
		}
		if err := errors.Join(err, rows.Err(), rows.Close()); err != nil {
			return err
		}
	}
	return nil
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func pick[T any](g *Generator, choices ...T) (choice T) {
	if len(choices) == 0 {
		return choice
	}
	return choices[g.random.IntN(len(choices))]
}

func (g *Generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

// maybe returns one of the choices one time in n.
func (g *Generator) maybe(n int, choices ...string) string {
	if !g.oneIn(n) {
		return ""
	}
	return " " + pick(g, choices...)
}

func (g *Generator) write(t table) string {
	var names, values []string
	for _, c := range t.columns {
		if !strings.Contains(c.extra, " GENERATED") {
			names, values = append(names, c.name), append(values, g.value(c))
		}
	}
	i := g.random.IntN(len(names))
	some := fmt.Sprintf("CRC32(%s) %% 4 = %d", t.columns[0].name, g.random.IntN(4))
	switch g.random.IntN(8) {
	case 0:
		return "DELETE FROM " + t.name + " WHERE " + some
	case 1, 2:
		return "UPDATE " + t.name + " SET " + names[i] + " = " + values[i] + " WHERE " + some
	}
	return "INSERT INTO " + t.name + " (" + strings.Join(names, ", ") + ") VALUES (" + strings.Join(values, ", ") + ")"
}

func (g *Generator) value(c column) string {
	if g.oneIn(8) {
		return "DEFAULT"
	}
	switch c.base {
	case "date", "datetime", "timestamp":
		return pick(g, "'2024-02-29 12:00:01.5'", "'1999-12-31'")
	case "enum", "set", "bit":
		return pick(g, "1", "2")
	case "decimal", "float", "double":
		return pick(g, "1.25", "7", "0.5")
	case "point", "geometry":
		return "POINT(1, 2)"
	case "uuid":
		return "'123e4567-e89b-12d3-a456-426614174000'"
	case "inet6":
		return "'::1'"
	case "json":
		return pick(g, `'{"a": 1}'`, "'2'")
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "binary", "varbinary", "tinyblob", "blob", "mediumblob":
		return pick(g, "'a'", "'b '", "'7'", "'8'", "'中'", "'é'", "''")
	}
	return fmt.Sprint(g.random.IntN(60))
}
