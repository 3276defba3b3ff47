package derive

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// The row s of an index table has, in a family that never expires, a column for the
// ID of each index and mirror. It says whether that is complete:
//
//	empty         it has never been built
//	building …    a rebuild is under way, or was cut short
//	ready …       it is complete for the settings named
//	stale         it cannot take some row, or someone has marked it
//
// The stamp of the column "checked" is the watermark: every cell that was written
// around the indexes before then has been found.
const (
	StateRow    = "s"
	StateFamily = "s"
	Stale       = "stale"
	Watermark   = "checked"

	// ArrivedAttribute is on a table that has just been restored or copied together with
	// its mirrors. The build that follows removes nothing from those, and takes it off.
	ArrivedAttribute = "widerow.arrived_with_mirrors"

	// FormatAttribute marks an index table as ours, and gives its format.
	FormatAttribute = "widerow.index"
	// FirstFormat stays on an index table until it has been built anew.
	FirstFormat = "1"
)

// Format is the value of [FormatAttribute] in the index tables of this release.
var Format = strconv.Itoa(layout.IndexFormat)

// Part is an index or a mirror, as far as its state goes.
type Part struct {
	Name string
	ID   []byte
	// Ready is its state when it is complete. It names the settings that entries were
	// written for, since under others they are absent or expire at the wrong time.
	Ready string
	// Err says why it cannot be complete, if so.
	Err    error
	Unique bool

	mirror bool
}

// Parts lists the indexes, then the mirrors.
func (r *Rules) Parts() (parts []Part) {
	for _, x := range r.Indexes {
		p := Part{Name: x.Name, ID: x.ID, Unique: x.Unique, Ready: fmt.Sprint("ready ", int64(r.Lifetime.Seconds()), x.Expires(r.Descriptor))}
		if err := x.CheckExpiry(r.Descriptor); err != nil {
			p.Err = store.Invalidf("table %q, index %q: %w; drop the index or the family's TTL", r.Name, x.Name, err)
		}
		parts = append(parts, p)
	}
	for _, m := range r.Mirrors {
		parts = append(parts, Part{Name: m.Label(), ID: m.ID, Ready: "ready", Err: m.Err, mirror: true})
	}
	return parts
}

// Label names a mirror among the indexes.
func (m *Mirror) Label() string { return "mirror " + m.Name }

// State returns the part's state, given the state row.
func (p Part) State(row cell.Row) string { return string(row.Value(StateFamily, p.ID)) }

// IsReady reports whether the state row says that the part is complete.
func (p Part) IsReady(row cell.Row) bool { return p.Err == nil && p.State(row) == p.Ready }

// SetState returns the write that gives the parts a state. An empty one stands
// for each part's own ready state.
func SetState(parts []Part, state string) store.Mutation {
	put := store.Put([]byte(StateRow))
	put.Replica, put.Durability = true, store.SyncWAL
	for _, p := range parts {
		if state == "" {
			put = put.Set(StateFamily, p.ID, []byte(p.Ready))
		} else {
			put = put.Set(StateFamily, p.ID, []byte(state))
		}
	}
	return put
}

// IsIndexTable reports whether a descriptor is that of an index table, of any format.
func IsIndexTable(d store.Table) bool { return d.Attributes[FormatAttribute] != "" }

// CheckIndexTable fails unless the table that has the name of r's index table is one
// that this release can use or upgrade.
func (r *Rules) CheckIndexTable(d store.Table) error {
	if format, err := strconv.Atoi(d.Attributes[FormatAttribute]); err != nil || format > layout.IndexFormat {
		return store.Invalidf("table %q is in the way of the indexes of %q, or a newer widerow made it; rename or drop it", d.Name, r.Name)
	}
	return nil
}

// DescribeIndexTable returns the descriptor that the index table needs. It keeps
// whatever else base has, its format included.
func (r *Rules) DescribeIndexTable(base store.Table) store.Table {
	d := base.Clone()
	if d.Name = layout.IndexTable(r.Name); !IsIndexTable(d) {
		d = d.With(FormatAttribute, Format)
	}
	entries, _ := d.Family(EntryFamily)
	if entries.Name = EntryFamily; entries.TTL() != r.Lifetime {
		entries = entries.WithTTL(r.Lifetime)
	}
	states, _ := d.Family(StateFamily)
	states.Name = StateFamily
	return d.WithFamily(entries).WithFamily(states)
}

// SuitsIndexTable reports whether [Rules.DescribeIndexTable] would leave d as it is.
func (r *Rules) SuitsIndexTable(d store.Table) bool {
	entries, hasEntries := d.Family(EntryFamily)
	states, hasStates := d.Family(StateFamily)
	return IsIndexTable(d) && hasEntries && hasStates && entries.TTL() == r.Lifetime && states.TTL() == 0
}

// Outdated returns the IDs whose states do not hold once a table has changed from old to
// next, either of which is nil without a schema. If the table has replaced its rows, and
// its entries with them, that is so only of mirrors.
func Outdated(old, next *Rules, replaced bool) (ids [][]byte) {
	var before, after []Part
	if old != nil {
		before = old.Parts()
	}
	if next != nil {
		after = next.Parts()
	}
	same := old != nil && next != nil && !losesFamily(old.Descriptor, next.Descriptor) && old.Recipe.SameBytes(next.Recipe)
	for _, p := range slices.Concat(before, after) {
		like := func(q Part) bool { return slices.Equal(p.ID, q.ID) && p.Ready == q.Ready && q.Err == nil }
		holds := same && slices.ContainsFunc(before, like) && slices.ContainsFunc(after, like) &&
			(p.mirror || !revivesCells(old.Descriptor, next.Descriptor))
		if replaced {
			holds = !p.mirror && slices.ContainsFunc(after, like)
		}
		if !holds {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// OutdatedSources is [Outdated] for the mirrors that lead into the table.
func OutdatedSources(old, next *Rules, replaced bool) (mirrors []*Mirror) {
	var before, after []*Mirror
	if old != nil {
		before = old.Sources
	}
	if next != nil {
		after = next.Sources
	}
	same := !replaced && old != nil && next != nil && !losesFamily(old.Descriptor, next.Descriptor)
	for _, m := range slices.Concat(before, after) {
		like := func(other *Mirror) bool { return other.Source() == m.Source() && slices.Equal(other.ID, m.ID) }
		if !same || slices.ContainsFunc(before, like) && !slices.ContainsFunc(after, like) {
			mirrors = append(mirrors, m)
		}
	}
	return mirrors
}

// HoldsSameEntries reports whether an index table keeps its contents when it is altered to next.
func HoldsSameEntries(old, next store.Table) bool {
	return IsIndexTable(next) && slices.EqualFunc(old.Families, next.Families, func(f, g store.Family) bool {
		return f.Name == g.Name && f.TTL() == g.TTL()
	})
}

// losesFamily reports whether altering a table from old to next removes cells.
func losesFamily(old, next store.Table) bool {
	return slices.ContainsFunc(old.Families, func(f store.Family) bool {
		_, kept := next.Family(f.Name)
		return !kept
	})
}

// revivesCells reports whether altering a table from old to next can bring back cells
// that have expired, but are still on disk.
func revivesCells(old, next store.Table) bool {
	return slices.ContainsFunc(old.Families, func(f store.Family) bool {
		g, _ := next.Family(f.Name)
		return f.TTL() > 0 && (g.TTL() == 0 || g.TTL() > f.TTL() || g.MinVersions() > f.MinVersions())
	})
}

// RefuseIndexWrite is the error for a client that changes an index table itself.
func RefuseIndexWrite(table string) error {
	return store.Invalidf("table %q holds indexes, which follow their table; write to that, or run widerow index rebuild", table)
}
