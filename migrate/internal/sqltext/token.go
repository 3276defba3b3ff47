// Package sqltext reads as much of MySQL's and MariaDB's SQL as a migration
// needs: what a logged statement does to which tables, a table's foreign keys,
// and the labels of an ENUM or SET.
package sqltext

import (
	"slices"
	"strings"
)

type tokenKind uint8

const (
	symbol  tokenKind = iota
	word              // a keyword, a number or a bare name
	quoted            // in backticks or double quotes
	literal           // in single quotes
)

type token struct {
	kind tokenKind
	text string
}

func (t token) isName() bool { return t.kind == word || t.kind == quoted }

// is reports whether the token is one of the keywords or symbols.
func (t token) is(texts ...string) bool {
	return t.kind <= word && slices.ContainsFunc(texts, func(s string) bool { return strings.EqualFold(s, t.text) })
}

// tokens is the unread part of a statement.
type tokens []token

// lex leaves comments out, but keeps the code in /*! and /*M! comments.
func lex(sql string) tokens {
	var all tokens
	for sql != "" {
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"):
			_, sql, _ = strings.Cut(sql, "!")
			sql = strings.TrimLeft(sql, "0123456789")
		case strings.HasPrefix(sql, "*/"):
			sql = sql[2:]
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case c == '#', len(sql) > 2 && sql[:2] == "--" && sql[2] <= ' ':
			_, sql, _ = strings.Cut(sql, "\n")
		case c == '\'' || c == '"' || c == '`':
			t := token{kind: quoted}
			if c == '\'' {
				t.kind = literal
			}
			t.text, sql = unquote(sql)
			all = append(all, t)
		case isWordByte(c):
			n := 1
			for n < len(sql) && isWordByte(sql[n]) {
				n++
			}
			all, sql = append(all, token{word, sql[:n]}), sql[n:]
		default:
			all, sql = append(all, token{symbol, sql[:1]}), sql[1:]
		}
	}
	return all
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

var escapes = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1A}

func unquote(sql string) (text, rest string) {
	quote := sql[0]
	var out []byte
	for i := 1; i < len(sql); i++ {
		c, more := sql[i], i+1 < len(sql)
		switch {
		case c == quote && more && sql[i+1] == quote:
			i++
		case c == quote:
			return string(out), sql[i+1:]
		case c == '\\' && quote != '`' && more:
			i++
			c = sql[i]
			if meant, ok := escapes[c]; ok {
				c = meant
			}
		}
		out = append(out, c)
	}
	return string(out), ""
}

func (ts *tokens) next() token {
	if len(*ts) == 0 {
		return token{}
	}
	t := (*ts)[0]
	*ts = (*ts)[1:]
	return t
}

func (ts *tokens) peek() token {
	rest := *ts
	return rest.next()
}

// take consumes the keywords if all of them come next, in order.
func (ts *tokens) take(keywords ...string) bool {
	rest := *ts
	for _, keyword := range keywords {
		if !rest.next().is(keyword) {
			return false
		}
	}
	*ts = rest
	return true
}

// skip consumes any run of the keywords.
func (ts *tokens) skip(keywords ...string) {
	for ts.peek().is(keywords...) {
		ts.next()
	}
}

// seek consumes everything up to and including the keyword.
func (ts *tokens) seek(keyword string) bool {
	for len(*ts) > 0 {
		if ts.next().is(keyword) {
			return true
		}
	}
	return false
}

// table consumes a table's name, which is in database unless it says otherwise.
func (ts *tokens) table(database string) Name {
	first := ts.next().text
	if ts.take(".") {
		return Name{first, ts.next().text}
	}
	return Name{database, first}
}

// clauses splits at the commas that are outside parentheses.
func (ts *tokens) clauses() []tokens {
	var all []tokens
	depth, start := 0, 0
	for i, t := range *ts {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(",") && depth == 0:
			all, start = append(all, (*ts)[start:i]), i+1
		}
	}
	return append(all, (*ts)[start:])
}

// list consumes the next parenthesised list, and returns its items.
func (ts *tokens) list() []string {
	var items []string
	for ts.seek("("); len(*ts) > 0 && !ts.take(")"); {
		if t := ts.next(); !t.is(",") {
			items = append(items, t.text)
		}
	}
	return items
}

// Quote returns a name as an identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Unquote returns the text of a string literal.
func Unquote(literal string) string {
	text, _ := unquote(literal)
	return text
}

// Labels returns the members of a column type such as enum('a','b').
func Labels(columnType string) []string {
	ts := lex(columnType)
	return ts.list()
}
