package schema_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/storetest"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

func TestMain(m *testing.M) { peers.Main(m) }

// env is a store in which a test has its own table names.
type env struct {
	*testing.T
	ctx    context.Context
	db     store.Store
	prefix string
	real   bool // HBase, where tables and round trips are dear
}

func inMemory(t *testing.T) *env {
	db, err := embedded.OpenMemory(embedded.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return &env{T: t, ctx: t.Context(), db: db}
}

// stepped is a store that leaves indexes to its clients, as HBase does, but answers at once.
func stepped(t *testing.T) *env {
	e := inMemory(t)
	e.db = storetest.WithoutUpkeep(e.db)
	return e
}

func (e *env) atomic() bool { return e.db.Upkeep() == store.AtomicUpkeep }

func onBothBackEnds(t *testing.T, test func(*env)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { test(inMemory(t)) })
	t.Run("stepped", func(t *testing.T) { test(stepped(t)) })
	t.Run("HBase", func(t *testing.T) {
		const patience = 5 * time.Minute
		db, err := cluster.Open(t.Context(), peers.HBase(t).URL(), cluster.Options{ConnectTimeout: patience, CallTimeout: patience, RetryTimeout: patience})
		if err != nil {
			t.Fatal(err)
		}
		e := &env{T: t, ctx: t.Context(), db: db, prefix: peers.UniqueName("schema") + "_", real: true}
		t.Cleanup(e.dropTables)
		test(e)
	})
}

func (e *env) dropTables() {
	ctx := context.WithoutCancel(e.ctx)
	defer e.db.Close()
	tables, err := e.db.Tables(ctx)
	e.ok(err)
	var drops sync.WaitGroup
	for _, d := range tables {
		if strings.HasPrefix(d.Name, e.prefix) {
			drops.Go(func() {
				if err := errors.Join(e.db.DisableTable(ctx, d.Name), e.db.DropTable(ctx, d.Name)); err != nil {
					e.Error(err)
				}
			})
		}
	}
	drops.Wait()
}

// with returns the env as seen through another store.
func (e *env) with(db store.Store) *env {
	other := *e
	other.db = db
	return &other
}

func (e *env) ok(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *env) fails(err, want error, mentions ...string) {
	e.Helper()
	if !errors.Is(err, want) {
		e.Fatalf("got error %v, want %v", err, want)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			e.Errorf("error %q does not mention %q", err, text)
		}
	}
}

func (e *env) equal(what string, got, want any) {
	e.Helper()
	if !reflect.DeepEqual(got, want) {
		e.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// tryApply applies a schema under the test's own names.
func (e *env) tryApply(text string) error {
	e.Helper()
	file, err := layout.Parse([]byte(text))
	e.ok(err)
	rename := func(names ...*string) {
		for _, name := range names {
			if *name != "" {
				*name = e.prefix + *name
			}
		}
	}
	for _, t := range file.Tables {
		rename(&t.Name, &t.Mirror)
		for _, f := range t.Families {
			rename(&f.Mirror, &f.MirrorOf)
		}
	}
	renamed, err := file.Marshal()
	e.ok(err)
	return schema.Apply(e.ctx, e.db, renamed)
}

func (e *env) apply(text string) {
	e.Helper()
	e.ok(e.tryApply(text))
}

func (e *env) example(name string) string {
	text, err := os.ReadFile(filepath.Join("..", "examples", "schemas", name+".yaml"))
	e.ok(err)
	return string(text)
}

func open[T any](e *env, table string) *schema.Table[T] {
	e.Helper()
	t, err := schema.Open[T](e.ctx, e.db, e.prefix+table)
	e.ok(err)
	return t
}

func get[T any](e *env, t *schema.Table[T], key ...any) T {
	e.Helper()
	row, err := t.Get(e.ctx, key...)
	e.ok(err)
	return row
}

func find[T any](e *env, t *schema.Table[T], q schema.Query) []T {
	e.Helper()
	page, err := t.Find(e.ctx, q)
	if err != nil {
		e.Fatalf("%+v: %v", q, err)
	}
	return page.Rows
}

// paged reads a query in pages of that size.
func paged[T any](e *env, t *schema.Table[T], q schema.Query, size int) (rows []T) {
	e.Helper()
	for q.Limit = size; ; {
		page, err := t.Find(e.ctx, q)
		e.ok(err)
		if rows, q.After = append(rows, page.Rows...), page.Next; page.Next == "" {
			return rows
		}
		e.equal("the size of a page that is not the last", len(page.Rows), size)
	}
}

func explains[T any](e *env, t *schema.Table[T], q schema.Query, mentions ...string) {
	e.Helper()
	plan, err := t.Explain(e.ctx, q)
	e.ok(err)
	for _, text := range mentions {
		if !strings.Contains(plan+"\n", text) {
			e.Errorf("the plan of %q does not mention %q:\n%s", q.Where, text, plan)
		}
	}
}

func pluck[T, V any](rows []T, field func(T) V) (values []V) {
	for _, row := range rows {
		values = append(values, field(row))
	}
	return values
}

// cells returns a row's newest values by "family:qualifier", bookkeeping aside.
func (e *env) cells(table, key string) map[string]string {
	e.Helper()
	row, err := e.db.Get(e.ctx, e.prefix+table, store.Get{Row: []byte(key)})
	e.ok(err)
	cells := map[string]string{}
	for _, c := range row.Cells {
		if c.Family != layout.Reserved {
			cells[c.Family+":"+string(c.Qualifier)] = string(c.Value)
		}
	}
	return cells
}

func (e *env) putCell(table, key, family, qualifier, content string) {
	e.Helper()
	// Stamped ahead, so that it wins over a typed write of the same millisecond.
	put := store.Put([]byte(key)).SetAt(family, []byte(qualifier), time.Now().UnixMilli()+2, []byte(content))
	put.Replica = true // which no schema refuses
	_, err := e.db.Mutate(e.ctx, e.prefix+table, put)
	e.ok(err)
}
