package shell

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/store"
)

var namespaceCommands = []command{
	{"create_namespace", ofNothing, (*Session).createNamespace, `Create a namespace, with any properties.
  create_namespace 'blog'
  create_namespace 'school', 'owner' => 'registry'`},
	{"alter_namespace", ofNamespace, (*Session).alterNamespace, `Set or remove properties of a namespace.
  alter_namespace 'shop', METHOD => 'set', 'owner' => 'sales'
  alter_namespace 'shop', METHOD => 'unset', NAME => 'owner'`},
	{"describe_namespace", ofNamespace, onName((*Session).describeNamespace), `Show the properties of a namespace.
  describe_namespace 'shop'`},
	{"drop_namespace", ofNamespace, storeCall(store.Store.DropNamespace), `Remove a namespace that has no tables.
  drop_namespace 'shop'`},
	{"list_namespace", ofNothing, (*Session).listNamespaces, `List the namespaces, or those that match a pattern.
  list_namespace
  list_namespace 's.*'`},
	{"list_namespace_tables", ofNamespace, onName((*Session).listNamespaceTables), `List the tables of a namespace.
  list_namespace_tables 'default'`},
}

// nameAndHashes reads a name and any number of hashes.
func nameAndHashes(args ruby.Args) (name string, hashes []*ruby.Hash, err error) {
	hashes = make([]*ruby.Hash, max(0, len(args)-1))
	targets := []any{&name}
	for i := range hashes {
		targets = append(targets, &hashes[i])
	}
	err = scanArgs(args, len(targets), targets...)
	return name, hashes, err
}

func (s *Session) createNamespace(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	name, hashes, err := nameAndHashes(args)
	ns := store.Namespace{Name: name}
	for i := 0; i < len(hashes) && err == nil; i++ {
		err = entries(&ns.Properties)(hashes[i])
	}
	if err != nil {
		return nil, err
	}
	return nil, s.store.CreateNamespace(ctx, ns)
}

func (s *Session) alterNamespace(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	name, hashes, err := nameAndHashes(args)
	if err != nil || len(hashes) == 0 {
		return nil, cmp.Or(err, usagef("say what to change"))
	}
	ns, err := s.store.Namespace(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, h := range hashes {
		var method string
		var names []string
		switch h.Get("METHOD") {
		case "set":
			err = entries(&ns.Properties)(h)
			delete(ns.Properties, "METHOD")
		case "unset":
			err = options{"METHOD": &method, "NAME": &names}.read(h)
			maps.DeleteFunc(ns.Properties, func(key, _ string) bool { return slices.Contains(names, key) })
		default:
			err = usagef("METHOD is 'set' or 'unset'")
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, s.store.AlterNamespace(ctx, ns)
}

func (s *Session) describeNamespace(ctx context.Context, name string) (ruby.Value, error) {
	ns, err := s.store.Namespace(ctx, name)
	if err != nil {
		return nil, err
	}
	parts := []string{s.setting("NAME", ns.Name)}
	for _, key := range slices.Sorted(maps.Keys(ns.Properties)) {
		parts = append(parts, s.setting(s.out.Escape([]byte(key)), ns.Properties[key]))
	}
	s.out.Linef("DESCRIPTION\n%s\nQuota is disabled", braces(parts))
	return nil, nil
}

func (s *Session) listNamespaces(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	matches := matchAll
	if err := scanArgs(args, 0, pattern(&matches)); err != nil {
		return nil, err
	}
	namespaces, err := s.store.Namespaces(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, ns := range namespaces {
		if matches(ns.Name) {
			names = append(names, ns.Name)
		}
	}
	s.out.List("NAMESPACE", names)
	return nil, nil
}

func (s *Session) listNamespaceTables(ctx context.Context, name string) (ruby.Value, error) {
	if _, err := s.store.Namespace(ctx, name); err != nil {
		return nil, err
	}
	tables, err := s.tableNames(ctx, matchAll)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, table := range tables {
		if namespace, qualifier := store.SplitName(table); namespace == name {
			names = append(names, qualifier)
		}
	}
	s.out.List("TABLE", names)
	return ruby.Strings(names), nil
}
