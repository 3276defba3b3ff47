package ddl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // the parser's only literals outside TiDB itself

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// TiDB's parser knows only what TiDB can do. It lacks most character sets, the spatial
// types, many expressions and MariaDB's additions. So a statement is respelled first:
// what has no bearing on a definition is left out, and the rest travels as a note in
// SECONDARY_ENGINE_ATTRIBUTE, which the parser takes on both columns and tables.
const (
	noteType      = "type"
	noteCharset   = "charset"
	noteCollation = "collation"
	noteBinary    = "binary"
	noteConvert   = "convert"
	noteDefault   = "default"
	noteFormula   = "formula"
)

// maxTokens bounds the parser's time and depth. A table of 4,096 columns and 8,192 partitions stays below it.
const maxTokens = 500_000

// noClause stands for a clause of ALTER TABLE that changes no definition.
const noClause = "FORCE"

var errNotUnderstood = errors.New("the statement is not understood")

func note(kind, value string) string {
	return " SECONDARY_ENGINE_ATTRIBUTE " + sqltext.Literal(kind+" "+value) + " "
}

// parse parses the statement that has a head and then the tokens.
func parse(h head, ts sqltext.Tokens) (_ ast.StmtNode, err error) {
	if len(ts) > maxTokens {
		return nil, errNotUnderstood
	}
	defer func() {
		if failure := recover(); failure != nil { // its literals panic on a number of very many digits
			err = fmt.Errorf("%w: %v", errNotUnderstood, failure)
		}
	}()
	return parser.New().ParseOneStmt(respell(h, ts), "", "")
}

func respell(h head, ts sqltext.Tokens) string {
	switch h.verb + " " + h.object {
	case "CREATE TABLE":
		sql := "CREATE TABLE "
		if ts.Take("IF", "NOT", "EXISTS") {
			sql += "IF NOT EXISTS "
		}
		if sql += tableName(&ts); ts.Peek().Is("(") {
			sql += " (" + eachClause(ts.Group(), element) + ") "
		}
		return sql + " " + tableOptions(ts)
	case "ALTER TABLE":
		return "ALTER TABLE " + tableName(&ts) + " " + eachClause(ts, alteration)
	case "CREATE INDEX":
		index := ts.Until("ON").String()
		ts.Next()
		sql := "ALTER TABLE " + tableName(&ts) + " "
		if h.replaces {
			sql += "DROP INDEX IF EXISTS " + sqltext.Quote(sqltext.Lex(index, 0).Peek().Text) + ", "
		}
		return sql + "ADD " + element(sqltext.Lex(h.indexKind+" INDEX "+index+" "+ts.Until("ALGORITHM", "LOCK", "WAIT", "NOWAIT").String(), 0))
	case "DROP INDEX":
		index := sqltext.Quote(ts.Next().Text)
		if ts.Next(); h.ifExists {
			index = "IF EXISTS " + index
		}
		return "ALTER TABLE " + tableName(&ts) + " DROP INDEX " + index
	}
	sql := h.verb + " TABLE "
	for len(ts) > 0 {
		sql += tableName(&ts) + " " + ts.Next().Text + " "
	}
	return sql
}

// tableName consumes a name and MariaDB's limit on waiting for its lock.
func tableName(ts *sqltext.Tokens) string {
	name := ts.Table("")
	if ts.Skip("NOWAIT"); ts.Take("WAIT") {
		ts.Next()
	}
	if name.Database == "" {
		return sqltext.Quote(name.Table)
	}
	return sqltext.Quote(name.Database) + "." + sqltext.Quote(name.Table)
}

func eachClause(ts sqltext.Tokens, spell func(sqltext.Tokens) string) string {
	var clauses []string
	for ; len(ts) > 0; ts.Next() {
		clauses = append(clauses, spell(ts.Until(",")))
	}
	return strings.Join(clauses, ", ")
}

// element respells the definition of a column, an index or a constraint.
func element(ts sqltext.Tokens) string {
	if !ts.Peek().Is("CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK", "LIKE", "SELECT", "PARTITION") {
		return column(ts)
	}
	if ts.Take("SPATIAL") { // the column's type tells them apart
		return "FULLTEXT " + ts.String()
	}
	sql := ts.Until("CHECK", "IGNORED").String()
	if ts.Take("CHECK") {
		ts.Group()
		sql += " CHECK (1) " + ts.String()
	}
	return sql
}

func alteration(ts sqltext.Tokens) string {
	whole := ts
	consumed := func() string { return whole[:len(whole)-len(ts)].String() + " " }
	switch verb := ts.Next(); {
	case verb.Is("ADD", "MODIFY", "CHANGE"):
		ts.Take("COLUMN")
		_ = ts.Take("IF", "EXISTS") || ts.Take("IF", "NOT", "EXISTS")
		if verb.Is("CHANGE") {
			return consumed() + sqltext.Quote(ts.Next().Text) + " " + column(ts)
		}
		if start := consumed(); ts.Peek().Is("(") {
			return start + "(" + eachClause(ts.Group(), element) + ") " + ts.String()
		}
		return consumed() + element(ts)
	case verb.Is("ALGORITHM", "LOCK") && len(ts) <= 2, verb.Is("ALTER") && ts.Has("VISIBLE", "INVISIBLE", "IGNORED") && !ts.Has("DEFAULT"):
		return noClause
	case verb.Is("DROP") && ts.Take("CONSTRAINT", "IF", "EXISTS"):
		return "DROP CONSTRAINT " + ts.String()
	case verb.Is("DROP") && ts.Take("FOREIGN", "KEY", "IF", "EXISTS"):
		return "DROP FOREIGN KEY " + ts.String()
	case verb.Is("CONVERT") && ts.Take("TO"):
		return note(noteConvert, "") + tableOptions(ts)
	case verb.Is("DROP", "RENAME", "ALTER", "ORDER", "EXCHANGE"):
		return whole.String()
	}
	return tableOptions(whole)
}

// textOption consumes a character set or a collation, if one comes next, and returns its note.
func textOption(ts *sqltext.Tokens) string {
	rest, kind := *ts, noteCharset
	rest.Take("DEFAULT")
	if rest.Take("COLLATE") {
		kind = noteCollation
	} else if !rest.Take("CHARSET") && !rest.Take("CHARACTER", "SET") && !rest.Take("CHAR", "SET") {
		return ""
	}
	rest.Take("=")
	name := strings.ToLower(rest.Next().Text)
	*ts = rest
	return note(kind, name)
}

func tableOptions(ts sqltext.Tokens) string {
	var sql strings.Builder
	for len(ts) > 0 && !ts.Peek().Is("PARTITION", "SELECT", "LIKE") {
		if option := textOption(&ts); option != "" {
			sql.WriteString(option)
		} else if !ts.Take("START", "TRANSACTION") { // which ends the CREATE TABLE that stands for a CREATE … SELECT
			sql.WriteString(" " + sqltext.Tokens{ts.Next()}.String())
		}
	}
	return sql.String() + " " + ts.String()
}

var (
	lackingTypes = []string{
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
		"geometrycollection", "geomcollection", "uuid", "inet4", "inet6",
	}
	charsetWords = map[string]string{"ASCII": "latin1", "UNICODE": "ucs2", "BYTE": "binary"}
)

func column(ts sqltext.Tokens) string {
	name, notes := sqltext.Quote(ts.Next().Text), ""
	var kept sqltext.Tokens
	switch first := ts.Peek(); {
	case first.Is(lackingTypes...):
		name, notes = name+" BLOB", note(noteType, strings.ToLower(ts.Next().Text))
	case first.Is("REAL"):
		name, notes = name+" "+ts.Next().Text, note(noteType, "real")
	case first.Is("NATIONAL", "NCHAR", "NVARCHAR"):
		notes = note(noteCharset, "utf8")
		fallthrough
	default:
		kept = append(kept, ts.Next())
	}
	for len(ts) > 0 && !ts.Peek().Is("FIRST", "AFTER", "REFERENCES", "PARTITION") {
		if attribute, found := columnAttribute(&ts); found {
			notes += attribute
		} else if start := ts; ts.Peek().Is("(") {
			ts.Group()
			kept = append(kept, start[:len(start)-len(ts)]...)
		} else {
			kept = append(kept, ts.Next())
		}
	}
	return name + " " + kept.String() + notes + " " + ts.String()
}

// columnAttribute consumes an attribute that the parser may lack, and returns its note, if it needs one.
func columnAttribute(ts *sqltext.Tokens) (_ string, found bool) {
	if option := textOption(ts); option != "" {
		return option, true
	}
	rest, attribute := *ts, ""
	rest.Take("GENERATED", "ALWAYS")
	switch word := rest.Next(); {
	case word.Is("VISIBLE", "INVISIBLE", "VIRTUAL", "STORED", "PERSISTENT"):
	case word.Is("SRID"):
		rest.Next()
	case word.Is("BINARY"):
		attribute = note(noteBinary, "")
	case word.Is("ASCII", "UNICODE", "BYTE"):
		attribute = note(noteCharset, charsetWords[strings.ToUpper(word.Text)])
	case word.Is("AS") && rest.Peek().Is("("):
		attribute = note(noteFormula, rest.Group().String())
	case word.Is("DEFAULT") && rest.Peek().Is("("):
		attribute = note(noteDefault, rest.Group().String())
	default:
		return "", false
	}
	*ts = rest
	return attribute, true
}
