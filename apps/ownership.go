package apps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/apps/internal/tables"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// mark is the attribute of a table, or the property of a namespace, that we created.
// Its value is the name, so that a user's clone of our table does not count as ours.
const mark = "widerow.demo"

func ours(t store.Table) bool { return t.Attributes[mark] == t.Name }

// marking is a store that marks each table as it creates it.
type marking struct{ store.Store }

func (m marking) CreateTable(ctx context.Context, t store.Table, splits ...[]byte) error {
	return m.Store.CreateTable(ctx, t.With(mark, store.CanonicalName(t.Name)), splits...)
}

func createTables(ctx context.Context, space tables.Space) error {
	if err := store.CheckNamespaceName(space.Name); err != nil {
		return err
	}
	if space.Name == store.SystemNamespace {
		return store.Invalidf("the namespace %s belongs to HBase itself; choose another", space.Name)
	}
	if err := refuseClashes(ctx, space); err != nil {
		return err
	}
	_, err := space.DB.Namespace(ctx, space.Name)
	if errors.Is(err, store.ErrNoNamespace) {
		err = space.DB.CreateNamespace(ctx, store.Namespace{Name: space.Name, Properties: map[string]string{mark: space.Name}})
	}
	if err != nil && !errors.Is(err, store.ErrNamespaceExists) {
		return err
	}
	var all errgroup.Group // at once, since HBase takes a second or so for each table
	for _, file := range schemas {
		all.Go(func() error { return schema.Apply(ctx, marking{space.DB}, space.Localize(file)) })
	}
	return all.Wait()
}

func refuseClashes(ctx context.Context, space tables.Space) error {
	var needed, clashes []string
	for _, text := range schemas {
		var file struct {
			Tables map[string]struct{ Indexes map[string]any }
		}
		if err := yaml.Unmarshal(space.Localize(text), &file); err != nil {
			return err
		}
		for name, table := range file.Tables {
			if needed = append(needed, store.CanonicalName(name)); len(table.Indexes) > 0 {
				needed = append(needed, store.CanonicalName(name)+"-index")
			}
		}
	}
	existing, err := space.DB.Tables(ctx)
	for _, t := range existing {
		if slices.Contains(needed, t.Name) && !ours(t) {
			clashes = append(clashes, t.Name)
		}
	}
	if len(clashes) > 0 {
		return fmt.Errorf("%w, and the demo did not create it: %s", store.ErrTableExists, strings.Join(clashes, ", "))
	}
	return err
}

// Remove drops the tables that [Open] created in a namespace, and returns their
// names. The namespace goes too, if Open created it and nothing else is in it.
func Remove(ctx context.Context, db store.Store, namespace string) (dropped []string, _ error) {
	existing, err := db.Tables(ctx)
	if err != nil {
		return nil, err
	}
	var drops errgroup.Group
	for _, t := range existing {
		if in, _ := store.SplitName(t.Name); in != namespace || !ours(t) {
			continue
		}
		dropped = append(dropped, t.Name)
		drops.Go(func() error {
			if err := db.DisableTable(ctx, t.Name); err != nil && !errors.Is(err, store.ErrTableDisabled) {
				return err
			}
			return db.DropTable(ctx, t.Name)
		})
	}
	if err := drops.Wait(); err != nil {
		return nil, err
	}
	ns, err := db.Namespace(ctx, namespace)
	if err == nil && ns.Properties[mark] == namespace {
		err = db.DropNamespace(ctx, namespace)
	}
	if errors.Is(err, store.ErrNoNamespace) || errors.Is(err, store.ErrNamespaceNotEmpty) {
		err = nil
	}
	return dropped, err
}
