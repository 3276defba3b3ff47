package storetest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// fixture is one test's part of a table: the rows that start with prefix. Its
// methods add the prefix to keys and take it off again.
type fixture struct {
	*testing.T
	Harness
	table, prefix string
}

// newTable gives the test a whole table, under a new name unless it has one.
func (f *fixture) newTable(table store.Table, splits ...string) *fixture {
	f.Helper()
	if table.Name == "" {
		table.Name = uniqueName()
	}
	var keys [][]byte
	for _, split := range splits {
		keys = append(keys, []byte(split))
	}
	f.must(f.Store.CreateTable(f.Context(), table, keys...))
	dropAtEnd(f, f.Store, table.Name)
	return f.on(table.Name)
}

func (f *fixture) on(table string) *fixture {
	return &fixture{T: f.T, Harness: f.Harness, table: table}
}

// run makes a subtest on the same rows.
func (f *fixture) run(name string, test func(f *fixture)) {
	f.Run(name, func(t *testing.T) { test(&fixture{T: t, Harness: f.Harness, table: f.table, prefix: f.prefix}) })
}

func (f *fixture) widerowOnly(difference string) {
	if f.Apache {
		f.Skip("Apache HBase differs: " + difference)
	}
}

func (f *fixture) key(row string) []byte { return []byte(f.prefix + row) }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("got error %v, want %v", err, want)
	}
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }

// mutation reads a line as a put or, if it holds markers or only a key, a delete.
func (f *fixture) mutation(line string) store.Mutation {
	row := parseRow(line)
	m := store.Mutation{Row: f.key(string(row.Key)), Cells: row.Cells}
	if row.Empty() || row.Cells[0].Kind != cell.Put {
		m.Action = store.ActionDelete
	}
	return m
}

func (f *fixture) mutations(lines ...string) (ms []store.Mutation) {
	for _, line := range lines {
		ms = append(ms, f.mutation(line))
	}
	return ms
}

func (f *fixture) increment(row string, delta int64) store.Mutation {
	return store.Increment(f.key(row)).Add("a", []byte("n"), delta)
}

func (f *fixture) appending(line string) store.Mutation {
	m := f.mutation(line)
	m.Action = store.ActionAppend
	return m
}

// write sends each line as a request of its own.
func (f *fixture) write(lines ...string) {
	f.Helper()
	for _, m := range f.mutations(lines...) {
		f.mutate(m)
	}
}

func (f *fixture) mutate(m store.Mutation) cell.Row {
	f.Helper()
	row, err := f.Store.Mutate(f.Context(), f.table, m)
	f.must(err)
	return row
}

func (f *fixture) tryMutate(m store.Mutation) error {
	return errorOf(f.Store.Mutate(f.Context(), f.table, m))
}

func (f *fixture) batch(ms ...store.Mutation) []cell.Row {
	f.Helper()
	rows, err := f.Store.Batch(f.Context(), f.table, ms)
	f.must(err)
	return rows
}

func (f *fixture) apply(condition *store.Condition, ms ...store.Mutation) store.Outcome {
	f.Helper()
	outcomes, err := f.Store.Apply(f.Context(), f.table, store.Change{If: condition, Mutations: ms})
	f.must(err)
	return outcomes[0]
}

func (f *fixture) tryGet(row string, q store.Select) (cell.Row, error) {
	return f.Store.Get(f.Context(), f.table, store.Get{Row: f.key(row), Select: q})
}

func (f *fixture) get(row string, q store.Select) cell.Row {
	f.Helper()
	got, err := f.tryGet(row, q)
	f.must(err)
	return got
}

// wantGet reads the row that the line names. A bare key expects no cells.
func (f *fixture) wantGet(q store.Select, want string) {
	f.Helper()
	key := parseRow(want).Key
	f.wantRows([]cell.Row{{Key: key, Cells: f.get(string(key), q).Cells}}, want)
}

// tryScan keeps the scan within the test's rows.
func (f *fixture) tryScan(scan store.Scan) (rows []cell.Row, err error) {
	first, last := f.key(""), cell.PrefixEnd(f.key(""))
	if scan.Reversed {
		first, last = last, first
	}
	if len(scan.Start) > 0 {
		first = f.key(string(scan.Start))
	}
	if len(scan.Stop) > 0 {
		last = f.key(string(scan.Stop))
	}
	scan.Start, scan.Stop = first, last
	for row, err := range f.Store.Scan(f.Context(), f.table, scan) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (f *fixture) scan(scan store.Scan) []cell.Row {
	f.Helper()
	rows, err := f.tryScan(scan)
	f.must(err)
	return rows
}

func (f *fixture) wantScan(scan store.Scan, want ...string) {
	f.Helper()
	f.wantRows(f.scan(scan), want...)
}

// wantKeys expects the rows whose keys are listed, with spaces between.
func (f *fixture) wantKeys(scan store.Scan, want string) {
	f.Helper()
	rows := f.scan(scan)
	for i := range rows {
		rows[i].Cells = nil
	}
	f.wantRows(rows, strings.Fields(want)...)
}

func (f *fixture) wantRows(rows []cell.Row, want ...string) {
	f.Helper()
	var got []string
	for _, row := range rows {
		row.Key = bytes.TrimPrefix(row.Key, f.key(""))
		got = append(got, formatRow(row))
	}
	if !slices.Equal(got, want) {
		f.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// wantCount expects a row that holds the counter of [fixture.increment].
func (f *fixture) wantCount(row cell.Row, want int64) {
	f.Helper()
	if got := row.Value("a", []byte("n")); !bytes.Equal(got, long(want)) {
		f.Errorf("the counter is %x, want %d", got, want)
	}
}

// eventually waits for something that HBase does in the background.
func (f *fixture) eventually(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func long(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// ago returns the timestamp of a moment in the past.
func ago(d time.Duration) int64 { return time.Now().Add(-d).UnixMilli() }

var (
	newest      = store.Select{}
	allVersions = store.Select{Versions: store.AllVersions}
	everything  = store.Scan{Select: allVersions}
	raw         = store.Scan{Select: allVersions, Raw: true}
)

// columns selects columns written as family:qualifier.
func columns(names ...string) (q store.Select) {
	for _, name := range names {
		family, qualifier, _ := strings.Cut(name, ":")
		q.Columns = append(q.Columns, store.Column{Family: family, Qualifier: []byte(qualifier)})
	}
	return q
}

func between(from, to int64) store.Select {
	return store.Select{Versions: store.AllVersions, Time: store.Between(from, to)}
}

func where(f filter.Filter) store.Scan { return store.Scan{Select: store.Select{Filter: f}} }

// language reads a literal of the filter language.
func language(text string) filter.Filter {
	f, err := filter.Parse(text)
	if err != nil {
		panic(err)
	}
	return f
}

func bounded(start, stop string) store.Scan {
	return store.Scan{Start: []byte(start), Stop: []byte(stop)}
}

func reversed(scan store.Scan) store.Scan {
	scan.Reversed = true
	return scan
}
