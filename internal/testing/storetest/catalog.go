package storetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/store"
)

var catalogRules = []rule{
	testSnapshotIsClonedAndRestored,
	testSnapshotOutlivesItsTable,
	testSnapshotIsConsistentUnderWrites,
	testUnknownSnapshotIsRefused,
	testNamespaceHoldsPropertiesAndTables,
	testUnknownNamespaceIsRefused,
	testBuiltInNamespacesStay,
}

func (f *fixture) namespaceNames() (names []string) {
	f.Helper()
	namespaces, err := f.Store.Namespaces(f.Context())
	f.must(err)
	for _, ns := range namespaces {
		names = append(names, ns.Name)
	}
	if !slices.IsSorted(names) {
		f.Errorf("the namespaces are not listed by name: %q", names)
	}
	return names
}

func testNamespaceHoldsPropertiesAndTables(f *fixture) {
	ctx, s := f.Context(), f.Store
	ns := store.Namespace{Name: uniqueName(), Properties: map[string]string{"owner": "风电", "tier": "1"}}
	wantStored := func() {
		if got, err := s.Namespace(ctx, ns.Name); err != nil || got.Name != ns.Name || !maps.Equal(got.Properties, ns.Properties) {
			f.Errorf("got %+v, %v; want %+v", got, err, ns)
		}
	}
	f.must(s.CreateNamespace(ctx, ns))
	wantStored()
	f.wantError(s.CreateNamespace(ctx, ns), store.ErrNamespaceExists)
	ns.Properties = map[string]string{"tier": "2"}
	f.must(s.AlterNamespace(ctx, ns))
	wantStored()

	f.run("WithTable", func(shared *fixture) {
		inside := shared.newTable(store.NewTable(ns.Name+":"+shared.table, "a"))
		inside.write(f.prefix + "r a:q@1=x")
		shared.wantGet(newest, "r")
		if !inside.listed() || !slices.Contains(inside.namespaceNames(), ns.Name) {
			inside.Error("the table or its namespace is not listed")
		}
		inside.wantError(s.DropNamespace(ctx, ns.Name), store.ErrNamespaceNotEmpty)
	})
	f.must(s.DropNamespace(ctx, ns.Name))
	if slices.Contains(f.namespaceNames(), ns.Name) {
		f.Error("a dropped namespace is listed")
	}
}

func testUnknownNamespaceIsRefused(f *fixture) {
	ctx, s, name := f.Context(), f.Store, uniqueName()
	f.wantError(errorOf(s.Namespace(ctx, name)), store.ErrNoNamespace)
	f.wantError(s.AlterNamespace(ctx, store.Namespace{Name: name}), store.ErrNoNamespace)
	f.wantError(s.DropNamespace(ctx, name), store.ErrNoNamespace)
	f.wantError(s.CreateTable(ctx, store.NewTable(name+":t", "a")), store.ErrNoNamespace)
	f.wantError(s.CreateNamespace(ctx, store.Namespace{Name: "bad-name"}), store.ErrInvalid)
}

func testBuiltInNamespacesStay(f *fixture) {
	for _, name := range []string{store.DefaultNamespace, store.SystemNamespace} {
		f.wantError(f.Store.DropNamespace(f.Context(), name), store.ErrInvalid)
		if !slices.Contains(f.namespaceNames(), name) {
			f.Errorf("namespace %s is not listed", name)
		}
	}
}

// snapshot takes one that is deleted when the test ends.
func (f *fixture) snapshot() (name string) {
	f.Helper()
	name = uniqueName()
	f.must(f.Store.TakeSnapshot(f.Context(), name, f.table))
	f.Cleanup(func() {
		if err := f.Store.DeleteSnapshot(context.WithoutCancel(f.Context()), name); err != nil && !errors.Is(err, store.ErrNoSnapshot) {
			f.Error(err)
		}
	})
	return name
}

func (f *fixture) findSnapshot(name string) (store.Snapshot, bool) {
	f.Helper()
	snapshots, err := f.Store.Snapshots(f.Context())
	f.must(err)
	if i := slices.IndexFunc(snapshots, func(s store.Snapshot) bool { return s.Name == name }); i >= 0 {
		return snapshots[i], true
	}
	return store.Snapshot{}, false
}

func (f *fixture) clone(snapshot string) *fixture {
	f.Helper()
	clone := f.on(uniqueName())
	f.must(f.Store.CloneSnapshot(f.Context(), snapshot, clone.table))
	dropAtEnd(f, f.Store, clone.table)
	return clone
}

func testSnapshotIsClonedAndRestored(f *fixture) {
	f = f.newTable(store.Table{Families: []store.Family{family("a").WithVersions(2)}}, "m")
	ctx, s, before := f.Context(), f.Store, time.Now().Truncate(time.Second)
	recorded := []string{"a a:q@2=2 a:q@1=1", "z a:q@1=3"}
	f.write(recorded...)
	name := f.snapshot()
	f.write("a", "b a:q@1=later")
	if got, _ := f.findSnapshot(name); got.Table != f.table || got.Created.Before(before) {
		f.Errorf("the snapshot is listed as %+v", got)
	}
	f.wantError(s.TakeSnapshot(ctx, name, f.table), store.ErrSnapshotExists)
	f.wantError(s.CloneSnapshot(ctx, name, f.table), store.ErrTableExists)
	f.wantError(s.RestoreSnapshot(ctx, name), store.ErrTableEnabled)

	clone := f.clone(name)
	clone.wantScan(everything, recorded...)
	clone.wantRegions("", "m")
	clone.write("y a:q@1=clone")
	f.wantKeys(store.Scan{}, "b z")

	f.must(s.DisableTable(ctx, f.table))
	f.must(s.RestoreSnapshot(ctx, name))
	f.wantEnabled(false)
	f.must(s.EnableTable(ctx, f.table))
	f.wantScan(everything, recorded...)

	f.must(s.DeleteSnapshot(ctx, name))
	if _, listed := f.findSnapshot(name); listed {
		f.Error("a deleted snapshot is listed")
	}
	clone.wantKeys(store.Scan{}, "a y z")
}

func testSnapshotOutlivesItsTable(f *fixture) {
	f = f.newTable(store.NewTable("", "a"))
	f.write("r a:q@1=x")
	f.must(f.Store.DisableTable(f.Context(), f.table))
	name := f.snapshot()
	f.must(f.Store.DropTable(f.Context(), f.table))
	f.must(f.Store.RestoreSnapshot(f.Context(), name))
	f.wantEnabled(true)
	f.wantScan(everything, "r a:q@1=x")
}

func testSnapshotIsConsistentUnderWrites(f *fixture) {
	f = f.newTable(store.NewTable("", "a", "b"))
	line := func(i int) string { return fmt.Sprintf("%06d a:q@1=x b:q@1=x", i) }
	f.write(line(0))
	var taken atomic.Bool
	writer := make(chan error, 1)
	go func() {
		var err error
		for i := 1; i < 5000 && err == nil && !taken.Load(); i++ {
			err = f.tryMutate(f.mutation(line(i)))
		}
		writer <- err
	}()
	name := f.snapshot()
	taken.Store(true)
	f.must(<-writer)

	// The rows were written in order, so a consistent snapshot holds the first few, whole.
	rows := f.clone(name).scan(store.Scan{})
	want := make([]string, max(1, len(rows)))
	for i := range want {
		want[i] = line(i)
	}
	f.wantRows(rows, want...)
}

func testUnknownSnapshotIsRefused(f *fixture) {
	ctx, s, name := f.Context(), f.Store, uniqueName()
	f.wantError(s.CloneSnapshot(ctx, name, uniqueName()), store.ErrNoSnapshot)
	f.wantError(s.RestoreSnapshot(ctx, name), store.ErrNoSnapshot)
	f.wantError(s.DeleteSnapshot(ctx, name), store.ErrNoSnapshot)
	f.wantError(s.TakeSnapshot(ctx, "bad name", f.table), store.ErrInvalid)
}
