package source

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Object is something that the server does for a database beside keeping its rows.
type Object struct {
	Kind string // such as "trigger"
	Name string
	// Detail says what it acts on, if anything.
	Detail string
}

// The catalog leaves out, without a word, what the user has no privilege for.
var objectKinds = []struct {
	plural, query string
	// Any of the privileges shows them all. The first allows the least.
	privileges []string
}{
	{"triggers", `SELECT 'trigger', trigger_name, CONCAT(action_timing, ' ', event_manipulation, ' on ', event_object_table)
		FROM information_schema.triggers WHERE trigger_schema = ?`, []string{"TRIGGER"}},
	{"routines", `SELECT LOWER(routine_type), routine_name, '' FROM information_schema.routines WHERE routine_schema = ?`,
		[]string{"EXECUTE", "ALTER ROUTINE", "SHOW_ROUTINE"}},
	{"events", `SELECT 'event', event_name, LOWER(status) FROM information_schema.events WHERE event_schema = ?`, []string{"EVENT"}},
	{"views", `SELECT LOWER(table_type), table_name, '' FROM information_schema.tables
		WHERE table_schema = ? AND table_type IN ('VIEW', 'SEQUENCE')`, nil},
}

// Objects lists the followed databases' triggers, routines, events, views and sequences, and
// the foreign keys of the tables. Each doubt names a kind that the user may not see.
func (s *Server) Objects(ctx context.Context, tables []*Table) (objects []Object, doubts []string, err error) {
	databases, err := s.followedDatabases(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, database := range databases {
		held, err := s.privilegesOn(ctx, database)
		if err != nil {
			return nil, nil, err
		}
		for _, kind := range objectKinds {
			rows, err := queryText(ctx, s.db, kind.query+" ORDER BY 1, 2", database)
			if err != nil {
				return nil, nil, fmt.Errorf("list the %s of %s: %w", kind.plural, database, err)
			}
			for _, row := range rows {
				objects = append(objects, Object{row[0], s.NameOf(database, row[1]), row[2]})
			}
			if kind.privileges != nil && !held.includeAny(kind.privileges...) {
				doubts = append(doubts, fmt.Sprintf("there may be %s that user %s cannot see; GRANT %s ON %s.* shows them",
					kind.plural, s.Address.User, kind.privileges[0], sqltext.Quote(database)))
			}
		}
	}
	for _, t := range tables {
		for _, key := range t.ForeignKeys {
			objects = append(objects, Object{"foreign key", t.Name + " (" + strings.Join(key.Columns, ", ") + ")", describeParent(key)})
		}
	}
	return objects, doubts, nil
}

func describeParent(key sqltext.ForeignKey) string {
	text := "references " + strings.TrimPrefix(key.Database+"."+key.Parent, ".") + " (" + strings.Join(key.ParentColumns, ", ") + ")"
	if key.OnDelete != sqltext.Restrict {
		text += ", on delete " + string(key.OnDelete)
	}
	if key.OnUpdate != sqltext.Restrict {
		text += ", on update " + string(key.OnUpdate)
	}
	return text
}

// ShowsAllTables reports whether the user has a privilege on the whole of each followed database.
// Otherwise the catalog leaves out the tables that the user has none on.
func (s *Server) ShowsAllTables(ctx context.Context) (bool, error) {
	databases, err := s.followedDatabases(ctx)
	shown := err == nil
	for i := 0; i < len(databases) && shown; i++ {
		shown, err = s.showsAllTables(ctx, databases[i])
	}
	return shown, err
}

func (s *Server) showsAllTables(ctx context.Context, database string) (bool, error) {
	// Only a user who could read any table of the database is told that one does not exist.
	// That holds however the grant came: by a role, a pattern or a global one.
	_, err := queryText(ctx, s.db, "SELECT 1 FROM "+sqltext.Quote(database)+".`widerow: no such table` LIMIT 0")
	switch {
	case hasCode(err, codeTableDenied):
		held, err := s.privilegesOn(ctx, database)
		return held.includeAny("SHOW VIEW"), err
	case hasCode(err, codeNoTable):
		return true, nil
	}
	return err == nil, err
}

type privileges []string

func (held privileges) includeAny(wanted ...string) bool {
	return slices.ContainsFunc(held, func(p string) bool { return p == "ALL PRIVILEGES" || slices.Contains(wanted, p) })
}

var databaseGrant = regexp.MustCompile("^GRANT ([A-Z_, ]+) ON (\\*|`.*`)\\.\\* TO ")

// privilegesOn returns those that the user holds on all databases, or on this one by name.
func (s *Server) privilegesOn(ctx context.Context, database string) (privileges, error) {
	grants, err := queryText(ctx, s.db, "SHOW GRANTS")
	var held privileges
	for _, grant := range grants {
		parts := databaseGrant.FindStringSubmatch(grant[0])
		if parts == nil || parts[2] != "*" && !s.SameName(strings.ReplaceAll(parts[2], `\`, ""), sqltext.Quote(database)) {
			continue
		}
		for privilege := range strings.SplitSeq(parts[1], ",") {
			held = append(held, strings.TrimSpace(privilege))
		}
	}
	return held, err
}
