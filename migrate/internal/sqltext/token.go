// Package sqltext splits MySQL's and MariaDB's SQL into tokens, and quotes names and
// text. Unlike a parser it takes any statement, in any version's dialect.
package sqltext

import (
	"slices"
	"strings"
)

// Mode is an sql_mode, as the binary log holds it.
type Mode uint64

// The modes that change how a statement is split.
const (
	ANSIQuotes         Mode = 1 << 2
	NoBackslashEscapes Mode = 1 << 20
)

type tokenKind uint8

const (
	symbol tokenKind = iota
	word             // a keyword, a number or a bare name
	quoted           // a name in quotes
	literal
)

// Token is a word, a symbol, or what stands between quotes.
type Token struct {
	Text   string
	kind   tokenKind
	spaced bool // from the token before it
}

// IsName reports whether the token may be a name.
func (t Token) IsName() bool { return t.kind == word || t.kind == quoted }

// Is reports whether the token is one of the keywords or symbols.
func (t Token) Is(texts ...string) bool {
	return t.kind <= word && slices.ContainsFunc(texts, func(s string) bool { return strings.EqualFold(s, t.Text) })
}

// AsName returns the token as a name in quotes.
func (t Token) AsName(name string) Token { return Token{name, quoted, t.spaced} }

// Tokens is the unread part of a statement.
type Tokens []Token

// Lex leaves comments out, but keeps the code in /*! and /*M! comments. A server logs
// the /*! comments that it did not run as plain ones.
func Lex(sql string, mode Mode) Tokens {
	var all Tokens
	for end, inCode := len(sql), false; sql != ""; {
		t := Token{spaced: len(sql) != end}
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
			continue
		case strings.HasPrefix(sql, "/*!"), strings.HasPrefix(sql, "/*M!"):
			_, sql, inCode = strings.Cut(sql, "!")
			sql = strings.TrimLeft(sql, "0123456789")
			continue
		case inCode && strings.HasPrefix(sql, "*/"):
			sql, inCode = sql[2:], false
			continue
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
			continue
		case c == '#', len(sql) > 2 && sql[:2] == "--" && sql[2] <= ' ':
			_, sql, _ = strings.Cut(sql, "\n")
			continue
		case c == '`', c == '"' && mode&ANSIQuotes != 0:
			t.kind = quoted
			t.Text, sql = unquote(sql, NoBackslashEscapes)
		case c == '\'', c == '"':
			t.kind = literal
			t.Text, sql = unquote(sql, mode)
		case isWordByte(c):
			n := 1
			for n < len(sql) && isWordByte(sql[n]) {
				n++
			}
			t.kind, t.Text, sql = word, sql[:n], sql[n:]
		default:
			t.Text, sql = sql[:1], sql[1:]
		}
		all, end = append(all, t), len(sql)
	}
	return all
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1A", '%': `\%`, '_': `\_`}

func unquote(sql string, mode Mode) (text, rest string) {
	quote := sql[0]
	var out []byte
	for i := 1; i < len(sql); i++ {
		switch c, more := sql[i], i+1 < len(sql); {
		case c == quote && more && sql[i+1] == quote:
			i++
		case c == quote:
			return string(out), sql[i+1:]
		case c == '\\' && mode&NoBackslashEscapes == 0 && more:
			i++
			if meant, ok := escapes[sql[i]]; ok {
				out = append(out, meant...)
				continue
			}
		}
		out = append(out, sql[i])
	}
	return string(out), ""
}

// String spells the tokens for the default mode.
func (ts Tokens) String() string {
	var sql strings.Builder
	for i, t := range ts {
		if i > 0 && (t.spaced || t.kind >= quoted && t.kind == ts[i-1].kind) {
			sql.WriteByte(' ')
		}
		switch t.kind {
		case quoted:
			sql.WriteString(Quote(t.Text))
		case literal:
			sql.WriteString(Literal(t.Text))
		default:
			sql.WriteString(t.Text)
		}
	}
	return sql.String()
}

// Peek returns the next token, or at the end the zero value.
func (ts Tokens) Peek() Token { return ts.Next() }

// Has reports whether one of the keywords is among the tokens.
func (ts Tokens) Has(keywords ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return t.Is(keywords...) })
}

// Next consumes a token.
func (ts *Tokens) Next() Token {
	if len(*ts) == 0 {
		return Token{}
	}
	t := (*ts)[0]
	*ts = (*ts)[1:]
	return t
}

// Take consumes the keywords if all of them come next, in order.
func (ts *Tokens) Take(keywords ...string) bool {
	rest := *ts
	for _, keyword := range keywords {
		if !rest.Next().Is(keyword) {
			return false
		}
	}
	*ts = rest
	return true
}

// Skip consumes any run of the keywords.
func (ts *Tokens) Skip(keywords ...string) {
	for ts.Peek().Is(keywords...) {
		ts.Next()
	}
}

// Seek consumes everything up to and including one of the keywords.
func (ts *Tokens) Seek(keywords ...string) bool {
	for len(*ts) > 0 {
		if ts.Next().Is(keywords...) {
			return true
		}
	}
	return false
}

// Until consumes and returns what comes before one of the keywords, outside parentheses.
func (ts *Tokens) Until(keywords ...string) Tokens {
	all := *ts
	for depth := 0; len(*ts) > 0 && (depth > 0 || !ts.Peek().Is(keywords...)); {
		if t := ts.Next(); t.Is("(") {
			depth++
		} else if t.Is(")") {
			depth--
		}
	}
	return all[:len(all)-len(*ts)]
}

// Group consumes a pair of parentheses, if one comes next, and returns what is in it.
func (ts *Tokens) Group() Tokens {
	if !ts.Take("(") {
		return nil
	}
	inside := ts.Until(")")
	ts.Next()
	return inside
}

// Name is a table's name.
type Name struct{ Database, Table string }

// Table consumes a table's name, which is in database unless it says otherwise.
func (ts *Tokens) Table(database string) Name {
	first := ts.Next().Text
	if ts.Take(".") {
		return Name{first, ts.Next().Text}
	}
	return Name{database, first}
}

// Names returns all that could be a table's name.
func (ts Tokens) Names(database string) []Name {
	var names []Name
	for len(ts) > 0 {
		if ts.Peek().IsName() {
			names = append(names, ts.Table(database))
		} else {
			ts.Next()
		}
	}
	return names
}

// list consumes a parenthesised list, and returns its items.
func (ts *Tokens) list() []string {
	var items []string
	for _, t := range ts.Group() {
		if !t.Is(",") {
			items = append(items, t.Text)
		}
	}
	return items
}

// Quote returns a name as an identifier.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

var literalEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)

// Literal returns text as a string literal, spelled as in the server's catalog.
func Literal(text string) string { return "'" + literalEscaper.Replace(text) + "'" }

// Unquote returns the text of a string literal.
func Unquote(literal string) string { return Lex(literal, 0).Peek().Text }

// Labels returns the members of a column type such as enum('a','b').
func Labels(columnType string) []string {
	ts := Lex(columnType, 0)
	ts.Next()
	return ts.list()
}
