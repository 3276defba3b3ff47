package audit

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/typed/derive"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/rows"
	"github.com/widerow/widerow/store"
)

// Link tells the table that mirrors r's records where they come from, so that it
// refuses direct writes.
func Link(ctx context.Context, st store.Store, r *derive.Rules) error {
	for _, m := range r.Mirrors {
		if m.Family() != "" || m.Err != nil || slices.Contains(m.NamedSources(), r.Name) {
			continue
		}
		d, err := st.Table(ctx, m.Table)
		if err != nil {
			return err
		}
		target, err := Load(ctx, st, m.Table)
		if err != nil {
			return err
		}
		names := []string{r.Name}
		for _, source := range target.Sources {
			if source.Family() == "" && source.Source() != r.Name {
				names = append(names, source.Source())
			}
		}
		return st.AlterTable(ctx, d.With(derive.SourcesAttribute, strings.Join(names, " ")))
	}
	return nil
}

// FinishMirrors carries out the intents that writers on Apache HBase, or an earlier
// release, have left in a table.
func FinishMirrors(ctx context.Context, st store.Store, r *derive.Rules) error {
	if len(r.Mirrors) == 0 {
		return nil
	}
	scan := store.Scan{Select: store.Select{Families: []string{layout.Reserved}, Filter: filter.ColumnPrefix{Prefix: []byte(layout.IntentPrefix)}}}
	return rows.EachBatch(ctx, st, r.Name, scan, func(batch []cell.Row) error {
		changes := make([]store.Change, len(batch))
		for i, row := range batch {
			places, _ := r.Intents(row)
			changes[i] = derive.Mend{Row: row.Key, Places: places}.Change()
		}
		_, err := st.Apply(ctx, r.Name, changes...)
		return rows.FirstError(err)
	})
}

// Purge removes the rows of indexes that a table's schema no longer has.
func Purge(ctx context.Context, st store.Store, table string) error {
	r, err := Load(ctx, st, table)
	if err != nil || !r.Derives() {
		return err
	}
	var start []byte
	for _, prefix := range append(knownPrefixes(r), nil) {
		gap := store.Scan{Start: start, Stop: prefix, Select: store.Select{Families: []string{derive.EntryFamily}, Filter: filter.KeyOnly{}}}
		if err := rows.EachBatch(ctx, st, layout.IndexTable(r.Name), gap, func(batch []cell.Row) error { return purgeRows(ctx, st, table, batch) }); err != nil {
			return err
		}
		start = cell.PrefixEnd(prefix)
	}
	return nil
}

func knownPrefixes(r *derive.Rules) (prefixes [][]byte) {
	for _, x := range r.Indexes {
		prefixes = append(prefixes, x.Prefix(layout.EntryKind), x.Prefix(layout.ClaimKind))
	}
	slices.SortFunc(prefixes, bytes.Compare)
	return prefixes
}

// purgeRows reads the schema again, since the rows may be of an index that has just been added.
func purgeRows(ctx context.Context, st store.Store, table string, batch []cell.Row) error {
	r, err := Load(ctx, st, table)
	if err != nil {
		return err
	}
	known := knownPrefixes(r)
	var deletes []store.Mutation
	for _, row := range batch {
		if slices.ContainsFunc(known, func(prefix []byte) bool { return bytes.HasPrefix(row.Key, prefix) }) {
			continue
		}
		m := store.Delete(row.Key)
		for _, c := range row.Cells {
			m = m.DeleteColumn(c.Family, c.Qualifier, c.Timestamp)
		}
		m.Replica = true
		deletes = append(deletes, m)
	}
	if len(deletes) > 0 {
		_, err = st.Batch(ctx, layout.IndexTable(r.Name), deletes)
	}
	if errors.Is(err, store.ErrNoTable) {
		return nil
	}
	return rows.FirstError(err)
}
