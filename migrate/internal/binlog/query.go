package binlog

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// query handles a statement. The server itself spells those that bound transactions.
func (c *cursor) query(h *replication.EventHeader, sql, database string) error {
	switch {
	case sql == "BEGIN":
		c.open = true
		return nil
	case sql == "COMMIT":
		return c.commit(h)
	case sql == "ROLLBACK":
		if err := c.undo(); err != nil {
			return err
		}
		return c.commit(h)
	case strings.HasPrefix(sql, "ROLLBACK TO"):
		return c.undo()
	case strings.HasPrefix(sql, "XA "):
		return c.xaStatement(h, strings.TrimPrefix(sql, "XA "))
	}
	if err := c.statement(sql, database); err != nil || c.open {
		return err
	}
	return c.commit(h)
}

func (c *cursor) statement(sql, database string) error {
	s := sqltext.Classify(sql, database)
	var tables []string
	ours := false
	for _, name := range s.Tables {
		if strings.EqualFold(name.Database, c.Server.Address.Database) {
			ours, tables = true, append(tables, c.tablesCalled(name.Table)...)
		}
	}
	switch {
	case s.Effect == sqltext.Writes && ours:
		// The statement holds users' data, so only its first word is shown.
		verb, _, _ := strings.Cut(strings.TrimSpace(sql), " ")
		return c.stopf("a client's %.20s was logged as a statement, not as rows; every client must use binlog_format = ROW", verb)
	case s.Effect == sqltext.Creates && ours && len(tables) == 0:
		c.Log.Warn("a new table is not part of the migration", "table", s.Tables[0].Table)
	case len(tables) == 0:
	case s.Effect == sqltext.Empties:
		return c.send(Event{Kind: Stale, Tables: tables})
	case s.Effect == sqltext.Redefines, s.Effect == sqltext.DropsIndexes && c.anyUnique(tables[0], s.Indexes):
		return c.stopf("the next statement changes table %s: %.500q", tables[0], sql)
	}
	return nil
}

// tablesCalled returns the followed tables that a statement may mean by a name. A
// name in a client's character set other than UTF-8 could be any that is not ASCII.
func (c *cursor) tablesCalled(name string) []string {
	var tables []string
	for table := range c.Tables {
		if name == "" || strings.EqualFold(name, table) || !utf8.ValidString(name) && utf8.RuneCountInString(table) < len(table) {
			tables = append(tables, table)
		}
	}
	slices.Sort(tables)
	return tables
}

// anyUnique reports whether one of the indexes may be what keeps row keys apart.
func (c *cursor) anyUnique(table string, indexes []string) bool {
	return slices.ContainsFunc(c.Tables[table].Indexes, func(index source.Index) bool {
		return index.Unique && slices.ContainsFunc(indexes, func(name string) bool { return strings.EqualFold(name, index.Name) })
	})
}
