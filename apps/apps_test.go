package apps_test

import (
	"reflect"
	"testing"

	"github.com/widerow/widerow/apps"
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// TestRules creates the tables once on each back end, since HBase is slow at that.
func TestRules(t *testing.T) {
	for name, open := range map[string]func(*testing.T) env{"embedded": inMemory, "HBase": onHBase} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := open(t)
			must(apps.Open(e.ctx, e.DB, apps.Options{Namespace: e.Name}))(t)
			e.run("accounts", accountRules)
			e.run("courses", courseRules)
			e.run("wind farm", windFarmRules)
			e.run("chat", chatRules)
			e.run("shop", shopRules)
			e.run("migrated table", migratedTables)
			e.run("ownership", ownershipRules)
		})
	}
}

func (e env) tableNames() (names []string) {
	for _, t := range must(e.DB.Tables(e.ctx))(e) {
		if namespace, name := store.SplitName(t.Name); namespace == e.Name {
			names = append(names, name)
		}
	}
	return names
}

func (e env) drop(table string) {
	e.Helper()
	e.ok(e.DB.DisableTable(e.ctx, table))
	e.ok(e.DB.DropTable(e.ctx, table))
}

// ownershipRules comes last, since it removes the tables.
func ownershipRules(e env) {
	logins := must(schema.Open[schema.Record](e.ctx, e.DB, e.table("user_info")))(e)
	for _, login := range []string{"admin", "chen"} {
		e.ok(logins.Delete(e.ctx, login))
	}
	contents := func() [][]cell.Row {
		return pluck([]string{"user_info", "products", "Course"}, func(table string) []cell.Row { return e.scan(table, store.Scan{}) })
	}
	before := contents()
	must(apps.Open(e.ctx, e.DB, apps.Options{Namespace: e.Name}))(e)
	e.equal("whether a second start left accounts, products and courses alone", reflect.DeepEqual(contents(), before), true)

	made, clone := e.tableNames(), must(e.DB.Table(e.ctx, e.table("sequences")))(e)
	must(e.DB.Table(e.ctx, e.table("kpi-index")))(e)
	e.drop(e.table("orders"))
	clone.Name = e.table("orders") // with our mark, as a user's copy would have
	e.ok(e.DB.CreateTable(e.ctx, clone))
	dropped := must(apps.Remove(e.ctx, e.DB, e.Name))(e)
	e.equal("the number of dropped tables", len(dropped), len(made)-1)
	_, err := e.DB.Table(e.ctx, e.table("kpi-index"))
	e.fails(err, store.ErrNoTable)
	e.equal("what is left", e.tableNames(), []string{"orders"})

	theirs := must(e.DB.Table(e.ctx, clone.Name))(e)
	_, err = apps.Open(e.ctx, e.DB, apps.Options{Namespace: e.Name})
	e.fails(err, store.ErrTableExists, e.table("orders"))
	e.equal("the tables after a clash", e.tableNames(), []string{"orders"})
	e.equal("their table", must(e.DB.Table(e.ctx, clone.Name))(e), theirs)

	e.drop(clone.Name)
	must(apps.Remove(e.ctx, e.DB, e.Name))(e)
	_, err = e.DB.Namespace(e.ctx, e.Name)
	e.fails(err, store.ErrNoNamespace)
}

func TestAUsersNamespaceAndIndexTableAreLeftAlone(t *testing.T) {
	e := inMemory(t)
	e.ok(e.DB.CreateNamespace(e.ctx, store.Namespace{Name: e.Name}))
	e.ok(e.DB.CreateTable(e.ctx, store.NewTable(e.table("kpi-index"), "d")))
	_, err := apps.Open(e.ctx, e.DB, apps.Options{})
	e.fails(err, store.ErrTableExists, "demo:kpi-index")
	e.drop(e.table("kpi-index"))
	must(apps.Remove(e.ctx, e.DB, e.Name))(t)
	must(e.DB.Namespace(e.ctx, e.Name))(t)
}
