package source

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Wiring is how a write to one table of a database can lead to others.
type Wiring struct {
	// Tables holds the tables and views that the user sees, by their names in lower case.
	Tables map[string]Wired
	// Complete says that the user sees all triggers.
	Complete bool
	// Time is when the server was asked, in seconds by its own clock.
	Time uint32
}

// Wired is a table or view.
type Wired struct {
	View bool
	// Code holds the bodies of a table's triggers, or a view's query. One that the user may not see is empty.
	Code []Code
}

// Code is stored SQL.
type Code struct {
	SQL  string
	Mode sqltext.Mode
}

// Wiring reads a database's triggers and views as they are now.
func (s *Server) Wiring(ctx context.Context, database string) (Wiring, error) {
	held, err := s.privilegesOn(ctx, database)
	if err != nil {
		return Wiring{}, err
	}
	// The server allows no triggers in its own database.
	w := Wiring{Tables: map[string]Wired{}, Complete: held.includeAny("TRIGGER") || database == "mysql"}
	for _, query := range []string{
		"SELECT table_name, table_type, '', '' FROM information_schema.tables WHERE table_schema = %s",
		"SELECT table_name, 'code', view_definition, '' FROM information_schema.views WHERE table_schema = %s",
		"SELECT event_object_table, 'code', action_statement, sql_mode FROM information_schema.triggers WHERE event_object_schema = %s",
	} {
		rows, err := queryText(ctx, s.db, fmt.Sprintf(query, sqltext.Literal(database)))
		if err != nil {
			return Wiring{}, fmt.Errorf("read the triggers and views of %s: %w", database, err)
		}
		for _, row := range rows {
			t := w.Tables[strings.ToLower(row[0])]
			if t.View = t.View || row[1] == "VIEW"; row[1] == "code" {
				t.Code = append(t.Code, Code{row[2], modeCalled(row[3])})
			}
			w.Tables[strings.ToLower(row[0])] = t
		}
	}
	err = s.db.QueryRowContext(ctx, "SELECT UNIX_TIMESTAMP()").Scan(&w.Time)
	return w, err
}

func modeCalled(names string) (mode sqltext.Mode) {
	if strings.Contains(names, "ANSI_QUOTES") {
		mode |= sqltext.ANSIQuotes
	}
	if strings.Contains(names, "NO_BACKSLASH_ESCAPES") {
		mode |= sqltext.NoBackslashEscapes
	}
	return mode
}

var plainWord = regexp.MustCompile(`^\w+$`)

// BuiltIn reports whether a word before a parenthesis is the server's own, and so no stored function.
// The catalog hides those, so it has the server prepare a call, which is never run.
func (s *Server) BuiltIn(ctx context.Context, word string) (bool, error) {
	const noSuchFunction, wrongArguments, routineDenied, moreThanAnyTakes = 1305, 1318, 1370, 200
	if !plainWord.MatchString(word) {
		return false, nil
	}
	call, err := s.db.PrepareContext(ctx, "SELECT "+word+"(1"+strings.Repeat(",1", moreThanAnyTakes)+")")
	switch {
	case err == nil:
		// MariaDB counts the arguments later. But a function that the user may call is in the catalog.
		_ = call.Close()
		rows, err := queryText(ctx, s.db, "SELECT 1 FROM information_schema.routines WHERE routine_schema = DATABASE() AND routine_name = "+sqltext.Literal(word))
		return len(rows) == 0, err
	case refused(err):
		return !hasCode(err, noSuchFunction, wrongArguments, routineDenied), nil
	}
	return false, err
}
