package typed

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// intent says that a place in a mirror table may differ from its source row.
//
// It holds no value. Whoever finishes it reads the mirror row, then the source,
// and writes on condition that the mirror's revision stands, advancing it even
// if nothing differs. So a finisher that stalls cannot bring back an old value.
type intent struct {
	row     []byte // the source row
	family  string // empty for a mirror of the whole record
	subject []byte // the dynamic column's qualifier, or the mirror's row key
	stamp   int64
}

func (i intent) qualifier() []byte { return layout.About(layout.IntentPrefix, i.family, i.subject) }

func intentsIn(row cell.Row) (intents []intent) {
	for _, c := range row.Cells {
		if family, subject, ok := layout.Subject(layout.IntentPrefix, &c); ok {
			intents = append(intents, intent{row.Key, family, subject, c.Timestamp})
		}
	}
	return intents
}

func (t *Table) mirror(ctx context.Context, name string) (target *Table, err error) {
	t.mu.Lock()
	target = t.mirrors[name]
	t.mu.Unlock()
	if target != nil {
		return target, nil
	}
	if target, err = Open(ctx, t.st, name); err != nil {
		return nil, fmt.Errorf("the mirror of table %q: %w", t.name, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mirrors[name] = target
	return target, nil
}

// planMirrors notes the job's intents. It refuses now what the mirror could not
// hold later, and any change to a family that only follows another.
func (t *Table) planMirrors(ctx context.Context, v *view, j *job, row cell.Row) error {
	if len(j.cells) == 0 || !v.Mirrored() && !slices.ContainsFunc(v.Families, func(f *layout.Family) bool { return f.MirrorOf != "" }) {
		return nil
	}
	before, _ := v.Decode(row) // an unreadable row may be overwritten
	after, err := v.Decode(rowAfter(row, j.cells))
	if err != nil {
		return err
	}
	for _, f := range v.Families {
		if f.Mirror == "" && f.MirrorOf == "" {
			continue
		}
		for _, label := range changedLabels(columnsOf(before, f), columnsOf(after, f)) {
			if f.MirrorOf != "" {
				return store.Invalidf("table %q: %s[%s] follows %s; change or remove it there", t.name, f.Name, label, f.MirrorOf)
			}
			qualifier, err := f.QualifierOf(label)
			if err != nil {
				return err
			}
			j.intents = append(j.intents, intent{j.Key, f.Name, qualifier, j.stamp})
		}
	}
	if v.Mirror != "" {
		if err := t.planRecordMirror(ctx, v, j, before, after); err != nil {
			return err
		}
	}
	for _, i := range j.intents {
		if err := t.rehearse(ctx, v, i, after); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) rehearse(ctx context.Context, v *view, i intent, source layout.Record) error {
	_, edit, err := t.mirrorEdit(ctx, v, i, func() (layout.Record, error) { return source, nil })
	if err == nil {
		_, err = edit.Change(cell.Row{Key: edit.Key}, i.stamp)
	}
	return err
}

func (t *Table) planRecordMirror(ctx context.Context, v *view, j *job, records ...layout.Record) error {
	target, err := t.mirror(ctx, v.Mirror)
	if err != nil {
		return err
	}
	var last []byte
	for _, r := range records {
		if r == nil {
			continue
		}
		copied, _ := copyRecord(v.Table, target.layout, r)
		key, err := target.layout.RowKey(copied)
		if err != nil {
			return err
		}
		if !bytes.Equal(key, last) {
			j.intents, last = append(j.intents, intent{j.Key, "", key, j.stamp}), key
		}
	}
	return nil
}

func columnsOf(r layout.Record, f *layout.Family) (columns layout.Columns) {
	if r != nil {
		columns, _ = r[f.Field.Position].(layout.Columns)
	}
	return columns
}

func changedLabels(before, after layout.Columns) (labels []string) {
	for label, v := range after {
		if old, had := before[label]; !had || !reflect.DeepEqual(old, v) {
			labels = append(labels, label)
		}
	}
	for label := range before {
		if _, has := after[label]; !has {
			labels = append(labels, label)
		}
	}
	return labels
}

// copyRecord returns r in the layout to, and the fields that both layouts have.
func copyRecord(from, to *layout.Table, r layout.Record) (copied layout.Record, shared []*layout.Field) {
	copied = to.NewRecord()
	for _, f := range to.Fields {
		if own, err := from.Field(f.Name); err == nil && own.Type.Uncollated() == f.Type.Uncollated() && own.Dynamic() == f.Dynamic() {
			copied[f.Position], shared = r[own.Position], append(shared, f)
		}
	}
	return copied, shared
}

// mirrorEdit returns the edit that carries out an intent, and its table. That is
// nil if the schema has no such mirror any more.
func (t *Table) mirrorEdit(ctx context.Context, v *view, i intent, source func() (layout.Record, error)) (*Table, Edit, error) {
	f, name := v.Family(i.family), v.Mirror
	if i.family != "" {
		if name = ""; f != nil && f.Mirror != "" {
			name, _ = f.MirrorTarget()
		}
	}
	if name == "" {
		return nil, Edit{}, nil
	}
	target, err := t.mirror(ctx, name)
	if err != nil {
		return nil, Edit{}, err
	}
	if i.family == "" {
		return target, target.followRecord(v.Table, i.subject, source), nil
	}
	edit, err := target.followColumn(v.Table, f, i, source)
	return target, edit, err
}

func (t *Table) followRecord(from *layout.Table, key []byte, source func() (layout.Record, error)) Edit {
	return Edit{key, func(row cell.Row, stamp int64) ([]cell.Cell, error) {
		r, err := source()
		if err != nil || r == nil {
			return erase(row), err
		}
		put, err := t.Put(copyRecord(from, t.layout, r))
		if err != nil || !bytes.Equal(put.Key, key) { // the record has moved
			return erase(row), err
		}
		return put.Change(row, stamp)
	}}
}

func (t *Table) followColumn(from *layout.Table, f *layout.Family, i intent, source func() (layout.Record, error)) (Edit, error) {
	_, name := f.MirrorTarget()
	own := t.layout.Family(name)
	key, qualifier, err := t.transpose(from, f, own, i)
	if err != nil {
		return Edit{}, err
	}
	label, err := f.Label(i.subject)
	return Edit{key, func(row cell.Row, _ int64) (cells []cell.Cell, _ error) {
		r, err := source()
		if err != nil {
			return nil, err
		}
		var wanted cell.Cell
		if v, present := columnsOf(r, f)[label]; present {
			if wanted, err = own.DynamicCell(qualifier, v, cell.Latest); err != nil {
				return nil, err
			}
			if old, found := row.Newest(wanted.Family, wanted.Qualifier); !found || !bytes.Equal(old.Value, wanted.Value) {
				cells = append(cells, wanted)
			}
		}
		for family, q := range map[string][]byte{own.Name: qualifier, layout.Reserved: layout.About(layout.NullPrefix, own.Name, qualifier)} {
			if _, found := row.Newest(family, q); found && family != wanted.Family {
				cells = append(cells, marker(cell.DeleteColumn, family, q))
			}
		}
		return cells, nil
	}}, err
}

// transpose returns the row key and the qualifier that a source column has here.
func (t *Table) transpose(from *layout.Table, f, own *layout.Family, i intent) (key, qualifier []byte, err error) {
	theirs := from.PairFields(f)
	pair := make([]any, len(theirs))
	if err := from.Recipe.Decode(pair, i.row); err != nil {
		return nil, nil, err
	}
	if err := f.Recipe.Decode(pair[len(from.KeyFields):], i.subject); err != nil {
		return nil, nil, err
	}
	misfit := store.Invalidf("%s no longer suits %s.%s as a mirror; apply a schema file that has both", f.Mirror, from.Name, f.Name)
	if own == nil || own.Field == nil || own.Field.Type.Uncollated() != f.Field.Type.Uncollated() {
		return nil, nil, misfit
	}
	var values []any
	for _, c := range t.layout.PairFields(own) {
		n := slices.IndexFunc(theirs, func(d *layout.Column) bool { return d.Name == c.Name && d.Type == c.Type })
		if n < 0 {
			return nil, nil, misfit
		}
		values = append(values, pair[n])
	}
	if key, err = t.layout.RowKey(values); err != nil {
		return nil, nil, err
	}
	qualifier, err = own.Recipe.Append(nil, values[len(t.layout.KeyFields):])
	return key, qualifier, err
}

// finish carries out intents and clears them.
func (t *Table) finish(ctx context.Context, intents []intent) error {
	if len(intents) == 0 {
		return nil
	}
	v, err := t.view(ctx)
	if err != nil {
		return err
	}
	jobs, clears := map[*Table][]*job{}, make([]store.Mutation, len(intents))
	for n, i := range intents {
		target, edit, err := t.mirrorEdit(ctx, v, i, func() (layout.Record, error) {
			row, err := t.st.Get(ctx, t.name, store.Get{Row: i.row})
			if err != nil {
				return nil, err
			}
			return v.Decode(row)
		})
		if err != nil {
			return err
		}
		if target != nil {
			jobs[target] = append(jobs[target], &job{Edit: edit, mirroring: true})
		}
		clears[n] = store.Delete(i.row).DeleteColumn(layout.Reserved, i.qualifier(), i.stamp)
	}
	for target, jobs := range jobs {
		if err := target.run(ctx, EditOptions{}, jobs); err != nil {
			return fmt.Errorf("table %q: %w", target.name, firstError(err))
		}
	}
	_, err = t.st.Batch(ctx, t.name, clears)
	return firstError(err)
}

// FinishMirrors carries out every intent that a crash left in the table.
func (t *Table) FinishMirrors(ctx context.Context) error {
	if v, err := t.view(ctx); err != nil || !v.Mirrored() {
		return err
	}
	scan := store.Scan{Select: store.Select{Families: []string{layout.Reserved}, Filter: filter.ColumnPrefix{Prefix: []byte(layout.IntentPrefix)}}}
	for row, err := range t.st.Scan(ctx, t.name, scan) {
		if err == nil {
			err = t.finish(ctx, intentsIn(row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
