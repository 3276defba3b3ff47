package source

import (
	"context"
	"fmt"
	"strconv"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Dialect is what the meaning of DDL depends on in a server.
type Dialect struct {
	MariaDB bool
	// Major is the first number of the version.
	Major int
	// FoldsNames says that tables' names are compared, and LowersNames that they are stored, in lower case.
	FoldsNames, LowersNames bool
	// ExplicitTimestamps is the global explicit_defaults_for_timestamp.
	ExplicitTimestamps bool
	Engine             string
	Charsets           map[string]Charset
}

// Charset describes a character set.
type Charset struct {
	DefaultCollation string
	// MaxBytes is the most that a character takes.
	MaxBytes int64
}

// Dialect asks the server for its dialect.
func (s *Server) Dialect(ctx context.Context) (Dialect, error) {
	rows, err := queryText(ctx, s.db, "SELECT character_set_name, default_collate_name, maxlen FROM information_schema.character_sets")
	if err != nil {
		return Dialect{}, fmt.Errorf("list the character sets of %s: %w", s.Address, err)
	}
	names := s.settings["lower_case_table_names"]
	d := Dialect{
		MariaDB: s.MariaDB, FoldsNames: names != "0", LowersNames: names == "1", Engine: s.settings["default_storage_engine"],
		ExplicitTimestamps: s.settings["explicit_defaults_for_timestamp"] == "ON", Charsets: map[string]Charset{},
	}
	for _, row := range rows {
		maxBytes, _ := strconv.ParseInt(row[2], 10, 64)
		d.Charsets[row[0]] = Charset{row[1], maxBytes}
	}
	_, err = fmt.Sscanf(s.Version(), "%d", &d.Major)
	return d, err
}

// DatabaseCollation returns the default collation that a database has now, or "" if there is no such database.
func (s *Server) DatabaseCollation(ctx context.Context, database string) (collation string, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT COALESCE(MAX(default_collation_name), '') FROM information_schema.schemata WHERE schema_name = ?", database).Scan(&collation)
	return collation, err
}

// Holds reports whether a character set has all the characters of text.
func (s *Server) Holds(ctx context.Context, charset, text string) (bool, error) {
	rows, err := queryText(ctx, s.db, fmt.Sprintf("SELECT CONVERT(CONVERT(_utf8mb4 x'%x' USING %s) USING utf8mb4)", text, sqltext.Quote(charset)))
	return err == nil && rows[0][0] == text, err
}
