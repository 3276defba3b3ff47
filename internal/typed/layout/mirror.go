package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/store"
)

// Mirrored reports whether writes to the table are repeated in another.
func (t *Table) Mirrored() bool { return len(t.MirrorTables()) > 0 }

// MirrorTables lists the tables in which the table is repeated.
func (t *Table) MirrorTables() (names []string) {
	if t.Mirror != "" {
		names = append(names, store.CanonicalName(t.Mirror))
	}
	for _, f := range t.Families {
		if name, _ := f.MirrorTarget(); f.Mirror != "" {
			names = append(names, name)
		}
	}
	return names
}

// MirrorTarget returns the table and the family that the family is mirrored to.
func (f *Family) MirrorTarget() (table, family string) {
	i := strings.LastIndex(f.Mirror, ".")
	return store.CanonicalName(f.Mirror[:max(i, 0)]), f.Mirror[i+1:]
}

// PairFields returns the fields that identify one dynamic column of the family:
// the key's, then the qualifier's.
func (t *Table) PairFields(f *Family) []*Column { return slices.Concat(t.KeyFields, f.QualifierFields) }

// PairOrder returns, for each of the pair's fields in a mirror, its position among those of
// the source, or nil if they do not match. They match by name or else, as where both keys
// are called id, crosswise: each side's key is the other's qualifier.
func PairOrder(from *Table, f *Family, to *Table, g *Family) (order []int, byName bool) {
	ours, theirs := from.PairFields(f), to.PairFields(g)
	if len(ours) != len(theirs) {
		return nil, false
	}
	for _, c := range theirs {
		order = append(order, slices.IndexFunc(ours, func(d *Column) bool { return d.Name == c.Name && d.Type == c.Type }))
	}
	if !slices.Contains(order, -1) && len(slices.Compact(slices.Sorted(slices.Values(order)))) == len(order) {
		return order, true
	}
	for i, c := range theirs {
		if order[i] = (i + len(from.KeyFields)) % len(ours); ours[order[i]].Type != c.Type || len(to.KeyFields) != len(f.QualifierFields) {
			return nil, false
		}
	}
	return order, false
}

func (f *File) linkMirrors(t *Table) error {
	if t.Mirror != "" {
		if err := checkTableMirror(t, f.Table(store.CanonicalName(t.Mirror))); err != nil {
			return fmt.Errorf("mirror %q: %w", t.Mirror, err)
		}
	}
	for _, family := range t.Families {
		if family.Mirror != "" {
			if err := f.linkFamily(t, family); err != nil {
				return family.wrap("family", family.Name, fmt.Errorf("mirror %q: %w", family.Mirror, err))
			}
		}
	}
	return nil
}

func checkTableMirror(t, target *Table) error {
	if target == nil || target.Plain || target.Mirrored() {
		return errors.New("name another table of this file that has bookkeeping and no mirror of its own")
	}
	for _, k := range t.KeyFields {
		if f := target.byName[k.Name]; f == nil || f.Family != nil {
			return fmt.Errorf("its key needs the field %q, or two records could share a row", k.Name)
		}
	}
	for _, f := range target.Fields {
		own := t.byName[f.Name]
		if own == nil && f.Family == nil || own != nil && (own.Type.Uncollated() != f.Type.Uncollated() || own.Dynamic() != f.Dynamic()) {
			return fmt.Errorf("its field %q needs a field of the same name and type here", f.Name)
		}
	}
	if slices.ContainsFunc(target.Indexes, func(x *Index) bool { return x.Unique }) {
		return errors.New("a mirror cannot refuse a write, so put its unique index on this table")
	}
	return nil
}

func (f *File) linkFamily(t *Table, family *Family) error {
	tableName, familyName := family.MirrorTarget()
	target := f.Table(tableName)
	if target == nil || target.Plain || target.Family(familyName) == nil || target.Family(familyName).Field == nil {
		return errors.New("name a family of dynamic columns in this file, as Table.Family, in a table with bookkeeping")
	}
	other, self := target.Family(familyName), t.Name+"."+family.Name
	if other.Mirror != "" || other.MirrorOf != "" && other.MirrorOf != self {
		return errors.New("one side decides and the other follows, so keep only one mirror setting for the pair")
	}
	if further := f.Table(store.CanonicalName(target.Mirror)); further != nil && further.byName[other.Field.Name] != nil {
		return fmt.Errorf("a copy can have no mirror of its own, so leave %s out of table %q", other.Name, further.Name)
	}
	order, _ := PairOrder(t, family, target, other)
	same := order != nil && family.Field.Type.Uncollated() == other.Field.Type.Uncollated() && (family.Value == nil) == (other.Value == nil)
	if !same {
		return errors.New("both sides need the same key and qualifier fields, by name and type or else with key and qualifier exchanged, and the same type of value")
	}
	other.MirrorOf = self
	return nil
}
