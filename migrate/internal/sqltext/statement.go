package sqltext

import "slices"

// Name is a table's name. An empty Table stands for the whole database.
type Name struct{ Database, Table string }

// Effect is what a statement does to the tables that it names.
type Effect uint8

// The effects.
const (
	// None changes neither rows nor the way in which they are logged.
	None Effect = iota
	// Creates makes a table that did not exist.
	Creates
	// Empties removes rows without logging them.
	Empties
	// DropsIndexes does nothing but remove indexes.
	DropsIndexes
	// Redefines changes, renames or removes tables.
	Redefines
	// Writes changes rows. Through views, triggers and routines it can reach
	// tables that it does not name.
	Writes
)

// Statement describes a logged statement.
type Statement struct {
	Effect Effect
	// Tables holds, for Writes, every word that could be a table's name.
	Tables  []Name
	Indexes []string
}

// Classify describes a statement that ran with database as its default. Where it
// cannot tell, it gives the graver effect.
func Classify(sql, database string) Statement {
	ts := lex(sql)
	if ts.take("SET", "STATEMENT") {
		ts.seek("FOR")
	}
	switch verb := ts.next(); {
	case verb.is("ALTER"):
		return ts.alter(database)
	case verb.is("CREATE"):
		return ts.create(database)
	case verb.is("DROP"):
		return ts.drop(database)
	case verb.is("TRUNCATE"):
		ts.take("TABLE")
		return Statement{Effect: Empties, Tables: []Name{ts.table(database)}}
	case verb.is("RENAME") && ts.peek().is("TABLE", "TABLES"):
		return Statement{Effect: Redefines, Tables: ts.names(database)}
	case verb.is("REPAIR"):
		return Statement{Effect: Empties, Tables: ts.names(database)}
	case verb == token{}, verb.is("RENAME", "GRANT", "REVOKE", "SET", "FLUSH", "ANALYZE", "OPTIMIZE", "INSTALL", "UNINSTALL", "SAVEPOINT", "RELEASE"):
		return Statement{}
	}
	return Statement{Effect: Writes, Tables: ts.names(database)}
}

func (ts *tokens) names(database string) []Name {
	var names []Name
	for len(*ts) > 0 {
		if ts.peek().isName() {
			names = append(names, ts.table(database))
		} else {
			ts.next()
		}
	}
	return names
}

func (ts *tokens) create(database string) Statement {
	replaces := ts.take("OR", "REPLACE")
	switch {
	case replaces && (ts.take("DATABASE") || ts.take("SCHEMA")):
		return Statement{Effect: Redefines, Tables: []Name{{Database: ts.next().text}}}
	case !ts.take("TABLE"):
		return Statement{}
	case replaces:
		return Statement{Effect: Redefines, Tables: []Name{ts.table(database)}}
	}
	ts.take("IF", "NOT", "EXISTS")
	return Statement{Effect: Creates, Tables: []Name{ts.table(database)}}
}

func (ts *tokens) drop(database string) Statement {
	what := ts.next()
	ts.take("IF", "EXISTS")
	switch {
	case what.is("DATABASE", "SCHEMA"):
		return Statement{Effect: Redefines, Tables: []Name{{Database: ts.next().text}}}
	case what.is("TABLE", "TABLES"):
		return Statement{Effect: Redefines, Tables: ts.names(database)}
	case what.is("INDEX"):
		index := ts.next().text
		ts.seek("ON")
		return Statement{Effect: DropsIndexes, Tables: []Name{ts.table(database)}, Indexes: []string{index}}
	}
	return Statement{}
}

func (ts *tokens) alter(database string) Statement {
	ts.take("ONLINE")
	dropsDuplicates := ts.take("IGNORE")
	if !ts.take("TABLE") {
		return Statement{}
	}
	ts.take("IF", "EXISTS")
	s := Statement{Tables: []Name{ts.table(database)}}
	if dropsDuplicates {
		s.Effect = Redefines
	}
	for _, clause := range ts.clauses() {
		switch {
		case clause.take("DROP", "INDEX"), clause.take("DROP", "KEY"):
			clause.take("IF", "EXISTS")
			s.Effect, s.Indexes = max(s.Effect, DropsIndexes), append(s.Indexes, clause.next().text)
		case !clause.keepsRows():
			s.Effect = Redefines
			// EXCHANGE PARTITION and CONVERT name a second table.
			if clause.seek("TABLE") {
				s.Tables = append(s.Tables, clause.table(database))
			}
		}
	}
	return s
}

// keepsRows reports whether a clause of ALTER TABLE is known to leave the columns,
// the keys that identify rows, and the rows as they are.
func (ts *tokens) keepsRows() bool {
	rest := *ts
	switch first := rest.next(); {
	case first.is("ADD"):
		if rest.take("CONSTRAINT") && !rest.peek().is("UNIQUE", "CHECK", "PRIMARY", "FOREIGN") {
			rest.next()
		}
		return rest.next().is("INDEX", "KEY", "UNIQUE", "FULLTEXT", "SPATIAL", "CHECK", "PARTITION")
	case first.is("ALTER"):
		return true // a default, or the visibility of a column or index
	case first.is("ENABLE", "DISABLE"):
		return rest.take("KEYS")
	}
	return !slices.ContainsFunc(*ts, func(t token) bool { return !t.inTableOption() })
}

func (t token) inTableOption() bool {
	isNumber := t.kind == word && '0' <= t.text[0] && t.text[0] <= '9'
	return isNumber || t.kind == literal || t.is("=", "COMMENT", "AUTO_INCREMENT", "ENGINE", "InnoDB", "FORCE",
		"ALGORITHM", "DEFAULT", "INSTANT", "INPLACE", "NOCOPY", "COPY", "LOCK", "NONE", "SHARED", "EXCLUSIVE",
		"ROW_FORMAT", "DYNAMIC", "COMPACT", "COMPRESSED", "KEY_BLOCK_SIZE")
}
