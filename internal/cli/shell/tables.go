package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/store"
)

var tableCommands = []command{
	{"list", ofNothing, (*Session).list, `List the tables, or those that match a pattern.
  list
  list 'shop:.*'`},
	{"exists", ofTable, onName((*Session).exists), `Say whether a table exists.
  exists 'users'`},
	{"get_table", ofTable, onName((*Session).getTable), `Return a reference to a table, which has the table's commands as methods.
  t = get_table 'users'
  t.scan LIMIT => 10`},
	{"is_enabled", ofTable, isInState(true), `Say whether a table is enabled.
  is_enabled 'users'`},
	{"is_disabled", ofTable, isInState(false), `Say whether a table is disabled.
  is_disabled 'users'`},
	{"disable", ofTable, action((*Session).disableTable).command(), `Take a table offline, as drop and restore_snapshot need.
  disable 'users'`},
	{"enable", ofTable, action((*Session).enableTable).command(), `Bring a table back online.
  enable 'users'`},
	{"drop", ofTable, action((*Session).dropTable).command(), `Remove a disabled table and its data.
  disable 'users'
  drop 'users'`},
	{"disable_all", ofNothing, onMatchingTables("Disable", "disabled", (*Session).disableTable), `Disable the tables that match a pattern, after asking.
In a script, the answer y is the next line.
  disable_all 'tmp_.*'`},
	{"enable_all", ofNothing, onMatchingTables("Enable", "enabled", (*Session).enableTable), `Enable the tables that match a pattern, after asking.
  enable_all 'tmp_.*'`},
	{"drop_all", ofNothing, onMatchingTables("Drop", "dropped", (*Session).dropTable), `Drop the disabled tables that match a pattern, after asking.
In a script, the answer y is the next line.
  drop_all 'tmp_.*'`},
	{"truncate", ofTable, truncate(store.DropSplits), `Empty a table and leave it with one region.
  truncate 'users'`},
	{"truncate_preserve", ofTable, truncate(store.KeepSplits), `Empty a table and keep its region boundaries.
  truncate_preserve 'users'`},
}

type matcher func(name string) bool

var matchAll matcher = func(string) bool { return true }

// pattern takes a regular expression that must match a whole name.
func pattern(p *matcher) ruby.Target {
	return func(v ruby.Value) error {
		var text string
		if err := ruby.Convert(v, &text); err != nil {
			return err
		}
		re, err := regexp.Compile(text)
		if err != nil {
			return fmt.Errorf("%w; a pattern is a regular expression, such as 'tmp_.*'", err)
		}
		re.Longest()
		*p = func(name string) bool { return re.FindString(name) == name }
		return nil
	}
}

// tablePattern is a pattern that may spell out the default namespace.
func tablePattern(p *matcher) ruby.Target {
	return func(v ruby.Value) error {
		var matches matcher
		err := pattern(&matches)(v)
		*p = func(name string) bool {
			if namespace, qualifier := store.SplitName(name); strings.Contains(ruby.Text(v), ":") {
				return matches(namespace + ":" + qualifier)
			}
			return matches(name)
		}
		return err
	}
}

func (s *Session) tableNames(ctx context.Context, matches matcher) ([]string, error) {
	tables, err := s.store.Tables(ctx)
	var names []string
	for _, t := range tables {
		if matches(t.Name) {
			names = append(names, t.Name)
		}
	}
	return names, err
}

func (s *Session) list(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	matches := matchAll
	if err := scanArgs(args, 0, tablePattern(&matches)); err != nil {
		return nil, err
	}
	names, err := s.tableNames(ctx, matches)
	if err != nil {
		return nil, err
	}
	s.out.List("TABLE", names)
	return ruby.Strings(names), nil
}

func (s *Session) exists(ctx context.Context, name string) (ruby.Value, error) {
	switch _, err := s.store.TableEnabled(ctx, name); {
	case errors.Is(err, store.ErrNoTable):
		s.out.Linef("Table %s does not exist", name)
		return false, nil
	case err != nil:
		return nil, err
	}
	s.out.Linef("Table %s does exist", name)
	return true, nil
}

func (s *Session) getTable(ctx context.Context, name string) (ruby.Value, error) {
	_, err := s.store.TableEnabled(ctx, name)
	return tableRef{s, name}, err
}

func isInState(wantEnabled bool) runFunc {
	return onName(func(s *Session, ctx context.Context, name string) (ruby.Value, error) {
		enabled, err := s.store.TableEnabled(ctx, name)
		if err == nil {
			s.out.Linef("%t", enabled == wantEnabled)
		}
		return enabled == wantEnabled, err
	})
}

// disableTable, as in HBase's shell, does nothing to a table that is disabled.
func (s *Session) disableTable(ctx context.Context, name string) error {
	if enabled, err := s.store.TableEnabled(ctx, name); err != nil || !enabled {
		return err
	}
	return s.store.DisableTable(ctx, name)
}

func (s *Session) enableTable(ctx context.Context, name string) error {
	if enabled, err := s.store.TableEnabled(ctx, name); err != nil || enabled {
		return err
	}
	return s.store.EnableTable(ctx, name)
}

func (s *Session) dropTable(ctx context.Context, name string) error {
	return s.store.DropTable(ctx, name)
}

func onMatchingTables(verb, done string, act action) runFunc {
	return func(s *Session, ctx context.Context, args ruby.Args) (ruby.Value, error) {
		var matches matcher
		if err := scanArgs(args, 1, tablePattern(&matches)); err != nil {
			return nil, err
		}
		names, err := s.tableNames(ctx, matches)
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			s.out.Linef("No tables matched the regex %s", args[0])
			s.unasked = true
			return nil, nil
		}
		s.out.Linef("%s", strings.Join(names, "\n"))
		if yes, err := s.confirm(fmt.Sprintf("%s the above %d tables", verb, len(names))); !yes {
			return nil, err
		}
		var failures []error
		for _, name := range names {
			if err := act(s, ctx, name); err != nil {
				failures = append(failures, err)
			}
		}
		s.out.Linef("%d tables successfully %s", len(names)-len(failures), done)
		return nil, errors.Join(failures...)
	}
}

func truncate(splits store.Splits) runFunc {
	return onName(func(s *Session, ctx context.Context, name string) (ruby.Value, error) {
		enabled, err := s.store.TableEnabled(ctx, name)
		if err != nil {
			return nil, err
		}
		s.out.Linef("Truncating '%s' table (it may take a while):", name)
		if enabled {
			s.out.Linef("Disabling table...")
			if err := s.store.DisableTable(ctx, name); err != nil {
				return nil, err
			}
		}
		s.out.Linef("Truncating table...")
		return nil, s.store.TruncateTable(ctx, name, splits)
	})
}
