// Package typed reads and writes tables by their stored schema, on any store.
// It needs only atomic changes of single rows.
//
// Every row has a revision, which outlives its deletion. A write reads the row,
// picks a stamp above the revision and all cells, and then:
//
//  1. claims its unique values and puts its new index entries, at that stamp;
//  2. changes the row if the revision is still the same, or else starts again;
//  3. deletes the entries that it left behind, up to that stamp;
//  4. carries out the intents that step 2 committed, in the mirror table.
//
// So a row always has its entries, and an entry may lack its row: readers check
// each against the row. An entry is deleted only at a stamp at which the row had
// another value, so a stalled step 3 cannot remove a later writer's entry.
package typed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/where"
	"github.com/widerow/widerow/store"
)

// The errors of the typed layer. The package schema explains them.
var (
	ErrExists     = errors.New("a row with this key already exists")
	ErrDuplicate  = store.ErrDuplicate
	ErrRefused    = errors.New("schema change refused")
	ErrStale      = errors.New("index is stale; run widerow index rebuild")
	ErrUnfinished = errors.New("the write is stored but not yet mirrored")
)

// lease is how long a handle trusts the schema that it last read. Whoever adds
// an index waits this long before filling it.
const lease = 500 * time.Millisecond

// Table is a handle on a table. It is safe for concurrent use.
type Table struct {
	st     store.Store
	name   string
	layout *layout.Table
	locks  rowLocks

	mu      sync.Mutex
	current *view
	mirrors map[string]*Table
}

// view is the stored schema at one time. Indexes and mirrors follow it, while
// records keep the layout with which the handle was opened.
type view struct {
	*layout.Table
	text       string
	read       time.Time
	indexed    []bool // the fields that indexes need
	descriptor store.Table
	lifetime   time.Duration
	durability store.Durability
}

// Open returns a handle on a table that has a schema.
func Open(ctx context.Context, st store.Store, table string) (*Table, error) {
	t := &Table{st: st, name: store.CanonicalName(table), mirrors: map[string]*Table{}}
	v, err := t.view(ctx)
	if err != nil {
		return nil, err
	}
	t.layout = v.Table
	return t, nil
}

// Layout returns the schema as it was when the table was opened.
func (t *Table) Layout() *layout.Table { return t.layout }

func (t *Table) view(ctx context.Context) (*view, error) {
	t.mu.Lock()
	last := t.current
	t.mu.Unlock()
	if last != nil && time.Since(last.read) < lease {
		return last, nil
	}
	return t.reload(ctx, last)
}

func (t *Table) reload(ctx context.Context, last *view) (*view, error) {
	v := &view{read: time.Now()}
	d, err := t.st.Table(ctx, t.name)
	if err != nil {
		return nil, err
	}
	v.descriptor, v.text, v.lifetime = d, d.Attributes[layout.Attribute], layout.Lifetime(d)
	if last != nil && last.text == v.text {
		v.Table = last.Table
	} else if v.Table, err = layout.FromDescriptor(d); err != nil {
		return nil, err
	} else if t.layout != nil && slices.ContainsFunc(conflicts(t.layout, v.Table), func(c conflict) bool { return !c.loss }) {
		return nil, fmt.Errorf("table %q: its key or a type has changed since it was opened; open it again", t.name)
	}
	v.indexed = v.Mask()
	for _, x := range v.Indexes {
		for _, f := range x.Fields {
			v.indexed[f.Position] = true
		}
	}
	// Each step must be durable before the next.
	if (len(v.Indexes) > 0 || v.Mirrored()) && d.Durability() < store.SyncWAL {
		v.durability = store.SyncWAL
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = v
	return v, nil
}

// Get returns the record with those values of the key's fields, or nil. With
// fields, it reads only those and the key.
func (t *Table) Get(ctx context.Context, key []any, fields ...*layout.Field) (layout.Record, error) {
	rowKey, err := t.layout.RowKey(key)
	if err != nil {
		return nil, err
	}
	var wanted []bool
	if len(fields) > 0 {
		wanted = t.layout.Mask(fields...)
	}
	row, err := t.st.Get(ctx, t.name, store.Get{Row: rowKey, Select: store.Select{Filter: valuesOnlyOf(t.layout, wanted)}})
	if err != nil {
		return nil, err
	}
	if intents := intentsIn(row); len(intents) > 0 {
		// The record is right either way, and a failed intent stays for the next comer.
		_ = t.finish(ctx, intents)
	}
	return t.layout.DecodeFields(row, wanted)
}

// Version is a value that a column had.
type Version struct {
	Time  time.Time
	Value any
}

// History returns the versions of a column, newest first. A dynamic column is
// named as in a condition: "Course[7]".
func (t *Table) History(ctx context.Context, key []any, column string) (versions []Version, _ error) {
	f, label, err := where.ParseColumn(t.layout, column)
	if err != nil {
		return nil, err
	}
	if f.Family == nil || f.Column == nil || f.Dynamic() && label == nil {
		return nil, store.Invalidf("%q has no versions; name a column, or one dynamic column as in Course[7]", column)
	}
	get := store.Get{Select: store.Select{Versions: store.AllVersions, Columns: []store.Column{{Family: f.Family.Name, Qualifier: f.Column.Stored}}}}
	if get.Row, err = t.layout.RowKey(key); err == nil && label != nil {
		get.Columns[0].Qualifier, err = f.Family.QualifierOf(*label)
	}
	if err != nil {
		return nil, err
	}
	row, err := t.st.Get(ctx, t.name, get)
	for _, c := range row.Cells {
		v, err := f.Column.Codec.Decode(c.Value)
		if err != nil {
			return nil, fmt.Errorf("table %q, row %q, %s: %w: %w", t.name, get.Row, column, layout.ErrMismatch, err)
		}
		versions = append(versions, Version{time.UnixMilli(c.Timestamp).UTC(), v})
	}
	return versions, err
}

// getRows reads rows of a table. Each result has its key, even if it is empty.
func (t *Table) getRows(ctx context.Context, table string, keys [][]byte, s store.Select) ([]cell.Row, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	gets := make([]store.Get, len(keys))
	for i, key := range keys {
		gets[i] = store.Get{Row: key, Select: s}
	}
	rows, err := t.st.GetMany(ctx, table, gets)
	if len(rows) != len(keys) {
		rows = make([]cell.Row, len(keys))
	}
	for i := range rows {
		rows[i].Key = keys[i]
	}
	return rows, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// rowLocks queues this handle's writers of one row, which would otherwise make
// each other start again. Correctness does not depend on it.
type rowLocks struct {
	mu   sync.Mutex
	rows map[string]*rowLock
}

type rowLock struct {
	turn  chan struct{}
	users int
}

func (l *rowLocks) during(ctx context.Context, key []byte, work func() error) error {
	lock := l.count(key, 1)
	defer l.count(key, -1)
	select {
	case lock.turn <- struct{}{}:
		defer func() { <-lock.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *rowLocks) count(key []byte, users int) *rowLock {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rows == nil {
		l.rows = map[string]*rowLock{}
	}
	lock := l.rows[string(key)]
	if lock == nil {
		lock = &rowLock{turn: make(chan struct{}, 1)}
		l.rows[string(key)] = lock
	}
	if lock.users += users; lock.users == 0 {
		delete(l.rows, string(key))
	}
	return lock
}
