package aside_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/store"
)

func TestMain(m *testing.M) { peers.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var errKilled = errors.New("killed")

// mortal is a store without a Replacer whose process dies after so many changes.
type mortal struct {
	store.Store
	left int
}

func (m *mortal) step(change func() error) error {
	if m.left--; m.left < 0 {
		return errKilled
	}
	return change()
}

func (m *mortal) CreateTable(ctx context.Context, d store.Table, splits ...[]byte) error {
	return m.step(func() error { return m.Store.CreateTable(ctx, d, splits...) })
}

func (m *mortal) EnableTable(ctx context.Context, name string) error {
	return m.step(func() error { return m.Store.EnableTable(ctx, name) })
}

func (m *mortal) DisableTable(ctx context.Context, name string) error {
	return m.step(func() error { return m.Store.DisableTable(ctx, name) })
}

func (m *mortal) DropTable(ctx context.Context, name string) error {
	return m.step(func() error { return m.Store.DropTable(ctx, name) })
}

func (m *mortal) CloneSnapshot(ctx context.Context, snapshot, name string) error {
	return m.step(func() error { return m.Store.CloneSnapshot(ctx, snapshot, name) })
}

func (m *mortal) DeleteSnapshot(ctx context.Context, name string) error {
	return m.step(func() error { return m.Store.DeleteSnapshot(ctx, name) })
}

func (m *mortal) Mutate(ctx context.Context, name string, change store.Mutation) (row cell.Row, _ error) {
	return row, m.step(func() error { _, err := m.Store.Mutate(ctx, name, change); return err })
}

func write(t *testing.T, st store.Store, table, value string) {
	must(st.Mutate(t.Context(), table, store.Put([]byte("r")).Set("f", nil, []byte(value))))
}

// read gives "-" for a table that is not served.
func read(t *testing.T, st store.Store, tables ...string) (values []string) {
	for _, table := range tables {
		row, err := st.Get(t.Context(), table, store.Get{Row: []byte("r")})
		if errors.Is(err, store.ErrNoTable) || errors.Is(err, store.ErrTableDisabled) {
			values = append(values, "-")
		} else {
			values = append(values, string(must(row, err).Value("f", nil)))
		}
	}
	return values
}

// build makes an old table, and a new one aside.
func build(t *testing.T, st store.Store, old, name string) store.Replacement {
	ok(t, st.CreateTable(t.Context(), store.NewTable(old, "f")))
	write(t, st, old, "old")
	to := store.NewTable(name, "f").With("note", "new")
	from := must(aside.Begin(t.Context(), st, "test", store.NewTable(name, "f"), []byte("m")))
	write(t, st, from, "new")
	return store.Replacement{From: from, To: to}
}

func TestSwitchIsUndoneOrFinishedAfterAKillAtAnyStep(t *testing.T) {
	ctx, outcomes := t.Context(), map[bool]int{}
	for steps, finished := 0, false; !finished; steps++ {
		st := must(embedded.OpenMemory(embedded.Options{}))
		err := aside.Switch(ctx, &mortal{st, steps}, build(t, st, "表", "表"), build(t, st, "was", "is"), store.Replacement{From: "was"})
		if finished = err == nil; !finished && !errors.Is(err, errKilled) {
			t.Fatal(err)
		}
		served := read(t, st, "表", "was", "is")
		if slices.Contains(served, "old") && slices.Contains(served, "new") {
			t.Errorf("after %d steps, old and new are served together: %v", steps, served)
		}
		whole := fmt.Sprint(served) == "[old old -]" || fmt.Sprint(served) == "[new - new]"
		if err := aside.Check(ctx, st); !whole && !errors.Is(err, aside.ErrUnfinished) {
			t.Errorf("after %d steps, %v is served and Check says %v", steps, served, err)
		}
		if served[0] != "-" {
			write(t, st, "表", "later")
		}

		switched := len(must(aside.Recover(ctx, st, "表"))) == 2 || finished
		want, tables := []string{"old", "old", "-"}, 4
		if switched {
			want, tables = []string{"new", "-", "new"}, 2
		}
		if served[0] != "-" {
			want[0] = "later"
		}
		if got := read(t, st, "表", "was", "is"); !slices.Equal(got, want) || len(must(st.Tables(ctx))) != tables || switched && len(must(st.Snapshots(ctx))) > 0 {
			t.Errorf("after %d steps, recovery gave %v in %v, want %v", steps, got, must(st.Tables(ctx)), want)
		}
		outcomes[switched]++
		ok(t, st.Close())
	}
	if outcomes[false] < 3 || outcomes[true] < 3 {
		t.Errorf("the kills missed a side of the commit: %v", outcomes)
	}
}

func TestSwitchOnHBaseIsFinishedAfterAKill(t *testing.T) {
	ctx, name := t.Context(), peers.UniqueName("aside")
	st := must(cluster.Open(ctx, peers.HBase(t).URL(), cluster.Options{}))
	defer st.Close()
	defer func() { ok(t, aside.Drop(ctx, st, name)) }()
	const untilDropped = 5
	r := build(t, st, name, name)
	if err := aside.Switch(ctx, &mortal{st, untilDropped}, r); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	if _, err := st.Table(ctx, name); !errors.Is(err, store.ErrNoTable) {
		t.Fatalf("the kill missed the gap: %v", err)
	}
	must(aside.Recover(ctx, st, name))
	if got := read(t, st, name, r.From); fmt.Sprint(got) != "[new -]" || len(must(st.Regions(ctx, name))) != 2 || must(st.Table(ctx, name)).Attributes["note"] != "new" {
		t.Errorf("got %v and %v", got, must(st.Table(ctx, name)))
	}
	ok(t, aside.Check(ctx, st, name))
}

// overtaken is a store in which someone creates a table as soon as it is dropped.
type overtaken struct{ store.Store }

func (o overtaken) DropTable(ctx context.Context, name string) error {
	if err := o.Store.DropTable(ctx, name); err != nil || aside.Is(name) {
		return err
	}
	return o.CreateTable(ctx, store.NewTable(name, "f"))
}

func TestSwitchKeepsTheNewRowsIfSomeoneTakesTheName(t *testing.T) {
	ctx, st := t.Context(), must(embedded.OpenMemory(embedded.Options{}))
	defer st.Close()
	if err := aside.Switch(ctx, overtaken{st}, build(t, st, "users", "users")); !errors.Is(err, store.ErrTableExists) {
		t.Fatalf("the switch gave %v", err)
	}
	ok(t, aside.Drop(ctx, st, "users"))
	must(aside.Recover(ctx, st))
	if got := read(t, st, "users"); got[0] != "new" {
		t.Errorf("the table holds %q", got)
	}
}
