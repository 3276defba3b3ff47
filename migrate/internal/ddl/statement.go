package ddl

import (
	"strings"
	"unicode/utf8"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Statement is a logged statement, with the settings that it ran under.
type Statement struct {
	// SQL is in UTF-8, unless it could not be converted.
	SQL string
	// Database is the client's default.
	Database string
	Mode     sqltext.Mode
	// ExplicitTimestamps is explicit_defaults_for_timestamp, or nil if the log does not say.
	ExplicitTimestamps *bool
	// GeneralUTF8 says that default_collation_for_utf8mb4 was utf8mb4_general_ci.
	GeneralUTF8 bool
	// Temporary says that it used a temporary table, which may hide another of its name.
	Temporary bool
	// Failed says that it ended in an error, with part of its work done.
	Failed bool
}

// The modes that change what DDL means.
const (
	realAsFloat sqltext.Mode = 1 << 0
	// These give types other meanings: ORACLE, MAXDB and MariaDB's EMPTY_STRING_IS_NULL.
	foreignModes sqltext.Mode = 1<<9 | 1<<12 | 1<<32
)

// Tokens returns the statement without MariaDB's prefix of settings.
func (s Statement) Tokens() sqltext.Tokens {
	ts := sqltext.Lex(s.SQL, s.Mode)
	if ts.Take("SET", "STATEMENT") {
		ts.Seek("FOR")
	}
	for len(ts) > 0 && ts[len(ts)-1].Is(";") {
		ts = ts[:len(ts)-1]
	}
	return ts
}

// Writes reports whether the tokens are of a statement that may write rows, and so no DDL.
func Writes(ts sqltext.Tokens) bool {
	return len(ts) > 0 && !ts[0].Is("CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "REPAIR",
		"GRANT", "REVOKE", "SET", "FLUSH", "ANALYZE", "OPTIMIZE", "INSTALL", "UNINSTALL", "SAVEPOINT", "RELEASE")
}

// head is the start of a statement of DDL.
type head struct {
	// verb and object are in upper case, as in ALTER and TABLE.
	verb, object string
	// indexKind is UNIQUE or the like.
	indexKind                   string
	replaces, ignores, ifExists bool
}

// readHead consumes all before the first name, but for IF NOT EXISTS.
func readHead(ts *sqltext.Tokens) head {
	h := head{verb: strings.ToUpper(ts.Next().Text), replaces: ts.Take("OR", "REPLACE")}
	ts.Skip("ONLINE", "OFFLINE")
	h.ignores = ts.Take("IGNORE")
	if h.verb == "TRUNCATE" && !ts.Peek().Is("TABLE") {
		h.object = "TABLE"
		return h
	}
	if ts.Peek().Is("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR") {
		h.indexKind = ts.Next().Text
	}
	switch object := ts.Next(); {
	case object.Is("TABLES"):
		h.object = "TABLE"
	case object.Is("SCHEMA"):
		h.object = "DATABASE"
	default:
		h.object = strings.ToUpper(object.Text)
	}
	h.ifExists = ts.Take("IF", "EXISTS")
	return h
}

// mayMean reports whether a statement may mean a name. It takes one that could not
// be converted for any that is not ASCII.
func mayMean(spelled, name string) bool {
	return strings.EqualFold(spelled, name) || !utf8.ValidString(spelled) && !isASCII(name)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
