package migrate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

var errInjected = errors.New("injected failure")

// faulty passes writes on to a real store, and lets a test act between them.
type faulty struct {
	store.Store
	mu sync.Mutex
	// before gets the size of a write, and returns how much of it to make. Less fails it.
	before func(table string, size int) int
	// saved gets each state that was stored.
	saved func(state []byte)
}

func (f *faulty) allow(table string, size int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.before == nil {
		return size
	}
	return f.before(table, size)
}

func (f *faulty) Batch(ctx context.Context, table string, ms []store.Mutation) ([]cell.Row, error) {
	n := f.allow(table, len(ms))
	rows, err := f.Store.Batch(ctx, table, ms[:n])
	if n < len(ms) {
		err = errInjected
	}
	return rows, err
}

func (f *faulty) Apply(ctx context.Context, table string, changes ...store.Change) ([]store.Outcome, error) {
	n := f.allow(table, len(changes))
	outcomes, err := f.Store.Apply(ctx, table, changes[:n]...)
	if n < len(changes) {
		return nil, errInjected
	}
	if cells := changes[0].Mutations[0].Cells; f.saved != nil && table == "_migrations" {
		f.saved(cells[len(cells)-1].Value)
	}
	return outcomes, err
}

// copyFirstChunk runs, two rows at a time, until the copy has saved its first
// progress. It then calls meanwhile and, if interrupt is set, ends the run there.
func (w *world) copyFirstChunk(interrupt bool, meanwhile func()) {
	w.Helper()
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	m, reached := w.Migration, false
	m.Workers, m.ChunkRows, m.RowsPerSecond = 1, 2, 3
	m.Target = &faulty{Store: w.Target, saved: func(state []byte) {
		if !reached && bytes.Contains(state, []byte(`"after"`)) {
			reached = true
			if meanwhile(); interrupt {
				cancel()
			}
		}
	}}
	_, err := m.Run(ctx, migrate.RunOptions{})
	if !reached || interrupt != (err != nil) {
		w.Fatalf("the copy paused: %v; the run ended with %v", reached, err)
	}
}

// dieAt runs until the nth write to a table other than the state, makes half of that
// one and no later one, and reports whether it came that far.
func (w *world) dieAt(n int) bool {
	w.Helper()
	m := w.Migration
	m.Target = &faulty{Store: w.Target, before: func(table string, size int) int {
		if table != "_migrations" {
			n--
		}
		switch {
		case n > 0:
			return size
		case n == 0 && table != "_migrations":
			return size / 2
		}
		return 0
	}}
	_, err := m.Run(w.Context(), migrate.RunOptions{})
	if err != nil && !errors.Is(err, errInjected) {
		w.Fatal(err)
	}
	return err != nil
}

const familyTree = `
	CREATE TABLE p (id INT PRIMARY KEY);
	CREATE TABLE c (id INT PRIMARY KEY, p INT, v INT, KEY by_v (v), FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE);`

const versionedChildren = `
tables:
  c:
    key: "{id}"
    fields: {id: int32}
    families: {d: {from: c, versions: 9, columns: {p: int32, v: int32}}}
    indexes: {by_v: [v]}
left_out: {tables: p}`

// Replaying this swap over its own result would swap the children back.
func TestCascadesAndVersionsAreAppliedOnceWhereverTheRunDies(t *testing.T) {
	each(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1), (2)")
		w.use(versionedChildren)
		w.run()
		for n, died := 1, true; died; n++ {
			w.sql("DELETE FROM c; INSERT INTO c VALUES (1,1,10), (2,2,20)")
			w.run()
			w.sql(`UPDATE p SET id = 3 WHERE id = 1; UPDATE p SET id = 1 WHERE id = 2; UPDATE p SET id = 2 WHERE id = 3;
				UPDATE c SET v = 11 WHERE id = 1; BEGIN; UPDATE c SET v = 99; UPDATE c SET v = 10 * id + 2; COMMIT`)
			if died = w.dieAt(n); !died && n < 3 {
				w.Fatalf("the run made only %d writes", n-1)
			}
			w.run()
			w.holds("c", "1 d:p=2 d:p=3 d:p=1 d:v=12 d:v=11 d:v=10", "2 d:p=1 d:p=2 d:v=22 d:v=20")
		}
	})
}

func TestRunDiesInsideALargeCascade(t *testing.T) {
	const children = 20000 // more than a batch holds
	costly(t, func(w *world) {
		w.sql(familyTree+"INSERT INTO p VALUES (1), (2); INSERT INTO c SELECT n, 1 + (n = 7), n FROM %s", numbers(children))
		w.planOneToOne()
		w.run()
		w.sql("BEGIN; INSERT INTO p VALUES (5); UPDATE p SET id = 3 WHERE id = 1; UPDATE p SET id = 1 WHERE id = 2; COMMIT")
		if !w.dieAt(2) {
			w.Fatal("the run did not die")
		}
		w.run()
		counts := map[string]int{}
		for _, row := range w.scan("c") {
			counts[string(row.Value("d", []byte("p")))]++
		}
		if got, want := fmt.Sprint(counts), fmt.Sprintf("map[1:1 3:%d]", children-1); got != want {
			w.Errorf("children by parent: %s, want %s", got, want)
		}
		w.verifies()
	}, pair{peers.MariaDB, embeddedStore})
}

func TestResumedCopyKeepsHistoryInOrder(t *testing.T) {
	each(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO c VALUES (1,NULL,55), (2,NULL,1), (3,NULL,55), (4,NULL,NULL)")
		w.use(versionedChildren)
		w.copyFirstChunk(true, func() {})
		w.sql("UPDATE c SET v = 72 WHERE id <> 2; UPDATE c SET v = 90 WHERE id <> 2")
		w.run()
		w.holds("c", "1 d:v=90 d:v=72 d:v=55", "2 d:v=1", "3 d:v=90 d:v=72 d:v=55", "4 d:v=90 d:v=72")
	})
}

func TestCascadeWhileTheCopyIsInterrupted(t *testing.T) {
	each(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1,1,0), (2,2,0), (3,1,0), (4,2,0)")
		w.planOneToOne()
		w.copyFirstChunk(true, func() {})
		w.sql("UPDATE p SET id = 3 WHERE id = 1; UPDATE p SET id = 1 WHERE id = 2")
		w.run()
		w.holds("c", "1 d:p=3 d:v=0", "2 d:p=1 d:v=0", "3 d:p=3 d:v=0", "4 d:p=1 d:v=0")
		w.sql("DELETE FROM p WHERE id = 1")
		w.run()
		w.holds("c", "1 d:p=3 d:v=0", "3 d:p=3 d:v=0")
	})
}

func TestDuplicateThatCameAndWentWhileTheCopyWasInterrupted(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE sc (id INT PRIMARY KEY, s INT, c INT, score INT); INSERT INTO sc VALUES (1,1,7,55), (2,2,7,60), (3,3,7,65)")
		w.use(`tables: {course: {key: "{c}", families: {student: {from: sc, qualifier: "{s}", value: {type: int32, from: score}}}}}`)
		w.leaveOut("columns: {sc: id}")
		w.copyFirstChunk(true, func() {})
		w.sql("INSERT INTO sc VALUES (4,1,7,99)")
		w.runHolds("course", "collide", `row "7", column "1"`)
		w.sql("DELETE FROM sc WHERE id = 4")
		w.run()
		w.holds("course", "7 student:1=55 student:2=60 student:3=65")
	})
}

func TestKeysThatCollideOnlyOnceConvertedAreReported(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE t (k VARCHAR(5) PRIMARY KEY, v INT); INSERT INTO t VALUES ('1',1), ('01',2)")
		w.use(`tables: {t: {key: "{k}", fields: {k: int32}, from: t, families: {d: {columns: {v: int32}}}}}`)
		w.runFails("collide", `row "1"`)
		w.sql("DELETE FROM t WHERE k = '01'")
		w.run()
		w.holds("t", "1 d:v=1")
	})
}
