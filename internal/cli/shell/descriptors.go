package shell

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/store"
)

var descriptorCommands = []command{
	{"create", ofNothing, (*Session).create, `Create a table from its families and settings.
A family is a name or a hash with NAME, and VERSIONS, MIN_VERSIONS, TTL (seconds), COMPRESSION, IS_MOB and the like.
A hash without NAME holds the table's settings, and SPLITS, SPLITS_FILE or NUMREGIONS with SPLITALGO.
  create 'pets', 'info', 'visits'
  create 'shop:orders', {NAME => 'd', VERSIONS => 3, TTL => 86400}, DURABILITY => 'ASYNC_WAL'
  create 'scores', 'd', SPLITS => ['10', '20', '30']
  create 'events', 'd', NUMREGIONS => 8, SPLITALGO => 'HexStringSplit'`},
	{"alter", ofTable, (*Session).alter, `Add, change or delete families, or change a table's settings.
Deleting a family deletes its data.
  alter 'users', NAME => 'info', VERSIONS => 5
  alter 'users', 'login', {NAME => 'photo', IS_MOB => true}
  alter 'users', 'delete' => 'login'
  alter 'users', NAME => 'photo', METHOD => 'delete'
  alter 'users', MAX_FILESIZE => 1073741824, METADATA => {'owner' => 'sales'}
  alter 'users', METHOD => 'table_att_unset', NAME => 'MAX_FILESIZE'`},
	{"alter_async", ofTable, (*Session).alter, `The same as alter, which waits for the change.
  alter_async 'users', NAME => 'info', VERSIONS => 5`},
	{"alter_status", ofTable, action((*Session).alterStatus).command(), `Show how many regions an alter has reached.
This shell's alter returns only when it has reached them all.
  alter_status 'users'`},
	{"describe", ofTable, onName((*Session).describe), `Show a table's state, settings and families.
  describe 'users'`},
	{"desc", ofTable, onName((*Session).describe), `The same as describe.
  desc 'users'`},
	{"clone_table_schema", ofTable, (*Session).cloneTableSchema, `Create an empty table like another.
It has the same region boundaries, unless the third argument is false.
  clone_table_schema 'users', 'users_2'`},
}

// parseSpecs reads a table's name and what follows it, as hashes.
func parseSpecs(args ruby.Args) (name string, specs []*ruby.Hash, err error) {
	if args, err = args.Flatten(); err != nil {
		return "", nil, err
	}
	for i, arg := range args {
		if family, ok := arg.(string); ok && i > 0 {
			args[i] = ruby.HashOf("NAME", family)
		}
	}
	name, specs, err = nameAndHashes(args)
	if err == nil && len(specs) == 0 {
		err = usagef("a column family or a setting must follow the table's name")
	}
	return name, specs, err
}

func (s *Session) create(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	name, specs, err := parseSpecs(args)
	if err != nil {
		return nil, err
	}
	table := store.Table{Name: name}
	var regions splitSpec
	tableOpts := tableOptions(&table)
	maps.Copy(tableOpts, regions.options())
	for _, spec := range specs {
		if err := s.applySpec(&table, spec, tableOpts); err != nil {
			return nil, err
		}
	}
	splits, err := regions.keys()
	if err != nil {
		return nil, err
	}
	if err := s.store.CreateTable(ctx, table, splits...); err != nil {
		return nil, err
	}
	s.out.Linef("Created table %s", name)
	return tableRef{s, name}, nil
}

// applySpec adds or changes the family that spec names, or else the table's settings.
func (s *Session) applySpec(table *store.Table, spec *ruby.Hash, tableOpts options) error {
	name := spec.Get("NAME")
	if name == nil {
		return tableOpts.read(spec)
	}
	family, _ := table.Family(ruby.Text(name))
	familyOpts := familyOptions(&family)
	// HBase's shell ignores these with a notice, and scripts have come to hold them.
	for option := range tableOpts {
		if familyOpts[option] == nil {
			familyOpts[option] = ruby.Target(func(ruby.Value) error {
				s.warnf("%s is the table's, so inside the hash of family %s it has no effect, as in HBase; close the family with braces first",
					option, ruby.Describe(name))
				return nil
			})
		}
	}
	if err := familyOpts.read(spec); err != nil {
		return err
	}
	*table = table.WithFamily(family)
	return nil
}

func (s *Session) alter(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	name, specs, err := parseSpecs(args)
	if err != nil {
		return nil, err
	}
	table, err := s.store.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, spec := range specs {
		if method := spec.Get("METHOD"); spec.Get("delete") != nil || method != nil && method != "table_att" {
			err = removeFrom(&table, spec)
		} else {
			err = s.applySpec(&table, spec, tableOptions(&table))
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.store.AlterTable(ctx, table); err != nil {
		return nil, err
	}
	s.out.Linef("Updating all regions with the new schema...")
	return nil, s.alterStatus(ctx, name)
}

func (s *Session) alterStatus(ctx context.Context, table string) error {
	regions, err := s.store.Regions(ctx, table)
	if err == nil {
		s.out.Linef("%[1]d/%[1]d regions updated.\nDone.", len(regions))
	}
	return err
}

// removeFrom deletes the families or the settings that spec names.
func removeFrom(table *store.Table, spec *ruby.Hash) error {
	method := "delete"
	var names []string
	err := options{
		"METHOD": oneOf(&method, "delete", "table_att_unset", "table_conf_unset"), "NAME": &names, "delete": &names,
	}.read(spec)
	if err != nil || len(names) == 0 {
		return cmp.Or(err, usagef("METHOD => '%s' needs a NAME", method))
	}
	settings := map[string]map[string]string{"table_att_unset": table.Attributes, "table_conf_unset": table.Configuration}[method]
	for _, name := range names {
		if method == "delete" {
			if _, ok := table.Family(name); !ok {
				return fmt.Errorf("table %q, family %q: %w", table.Name, name, store.ErrNoFamily)
			}
			*table = table.WithoutFamily(name)
			continue
		}
		if _, ok := settings[name]; !ok {
			return fmt.Errorf("table %q has no setting %q; it has %q", table.Name, name, slices.Sorted(maps.Keys(settings)))
		}
		delete(settings, name)
	}
	return nil
}

func (s *Session) cloneTableSchema(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var from, to string
	keepSplits := true
	if err := scanArgs(args, 2, &from, &to, &keepSplits); err != nil {
		return nil, err
	}
	table, err := s.store.Table(ctx, from)
	if err != nil {
		return nil, err
	}
	var splits [][]byte
	if keepSplits {
		if splits, err = s.splitKeys(ctx, from); err != nil {
			return nil, err
		}
	}
	table.Name = to
	return nil, s.store.CreateTable(ctx, table, splits...)
}
