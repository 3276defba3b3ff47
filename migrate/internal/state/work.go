package state

import (
	"bytes"
	"maps"
	"slices"
)

// Work is what the target lacks that the log will not bring. A target is a wide table
// or a source table's links, by its mapping.Target.Name.
type Work struct {
	// Behind lists the targets that must be compared with the source, and Mending those
	// that were being compared.
	Behind  []string `json:"behind,omitempty"`
	Mending []string `json:"mending,omitempty"`
	// Held says why a wide table, which is also behind, takes no changes.
	Held map[string]string `json:"held,omitempty"`
	// Chores holds what wide tables need to match their layouts.
	Chores map[string]Chore `json:"chores,omitempty"`
	// Surveyed says that no definition waits to be checked against the server's.
	Surveyed bool `json:"-"`
	// Extras holds, for a wide table that has lost a shard or one's column, the ID under
	// which its next comparison keeps what it deletes.
	Extras map[string]string `json:"extras,omitempty"`
}

// Chore is a wide table's next layout, and the cells that must first make way.
type Chore struct {
	Schema string `json:"schema"`
	Keeps  []Keep `json:"keeps,omitempty"`
	// Pause says that the table can take no changes meanwhile.
	Pause bool `json:"pause,omitempty"`
}

// Keep moves cells to a table of their own.
type Keep struct {
	// ID is random, and marks that table.
	ID string `json:"id"`
	// Schema describes the cells.
	Schema   string   `json:"schema"`
	What     string   `json:"what"`
	Columns  []Column `json:"columns,omitempty"`
	Families []string `json:"families,omitempty"`
	// Rows says that the marks which make a row exist go too.
	Rows bool `json:"rows,omitempty"`
}

// Column is a family and a qualifier.
type Column struct {
	Family    string `json:"family"`
	Qualifier []byte `json:"qualifier"`
}

// Equal reports whether the columns are the same.
func (c Column) Equal(d Column) bool {
	return c.Family == d.Family && bytes.Equal(c.Qualifier, d.Qualifier)
}

// Outdate adds targets to those that are behind.
func (w *Work) Outdate(targets ...string) {
	w.Behind = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.Behind, targets))))
}

// Hold stops the changes to a wide table.
func (w *Work) Hold(table string, why error) {
	w.Outdate(table)
	w.Held = With(w.Held, table, why.Error())
}

// Paused reports whether a target is to get no changes from the log.
func (w *Work) Paused(target string) bool {
	return w.Held[target] != "" || w.Chores[target].Pause || slices.Contains(w.Mending, target)
}

// Settled reports whether nothing is left to do but for the tables that are held.
func (w *Work) Settled() bool {
	free := func(target string) bool { return w.Held[target] == "" }
	return !slices.ContainsFunc(slices.Concat(w.Behind, w.Mending, slices.Collect(maps.Keys(w.Chores))), free)
}

// With returns a copy of a state's map that has an entry.
func With[V any](m map[string]V, key string, v V) map[string]V {
	next := map[string]V{}
	maps.Copy(next, m)
	next[key] = v
	return next
}

// Without returns a copy of a state's map that lacks an entry.
func Without[V any](m map[string]V, key string) map[string]V {
	next := maps.Clone(m)
	delete(next, key)
	return next
}
