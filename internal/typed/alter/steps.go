package alter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

func (c *Changes) sayCreation(t *tableChange) {
	var families []string
	for _, f := range t.next.Families {
		families = append(families, f.Name)
	}
	regions := ""
	if n := len(t.next.SplitKeys()); n > 0 {
		regions = fmt.Sprintf(", in %d regions", n+1)
	}
	c.say(t, "create the table with key %s and families %s%s", t.next.Key, strings.Join(families, ", "), regions)
	for _, x := range t.next.Indexes {
		c.say(t, "create %s", describeIndex(x))
	}
}

func describeIndex(x *layout.Index) string {
	kind := "index"
	if x.Unique {
		kind = "unique index"
	}
	return fmt.Sprintf("%s %s on %s", kind, x.Name, strings.Join(x.On, ", "))
}

func (c *Changes) sayAlterations(t *tableChange) {
	said := len(c.Steps)
	if t.old == nil {
		c.say(t, "describe the existing table, with key %s", t.next.Key)
	}
	for _, change := range settingChanges(t.before, t.after) {
		c.say(t, "%s", change)
	}
	if t.old != nil {
		c.sayFields(t)
	}
	for _, x := range t.dropped() {
		c.say(t, "drop %s", describeIndex(x))
	}
	if len(c.Steps) == said {
		c.say(t, "store the changed schema")
	}
}

func (c *Changes) sayFields(t *tableChange) {
	for i, was := range t.old.KeyFields {
		if layout.ReadsKeys(t.old.Recipe, t.next.Recipe) && was.Name != t.next.KeyFields[i].Name {
			c.say(t, "rename key field %s to %s", was.Name, t.next.KeyFields[i].Name)
		}
	}
	for _, f := range t.next.Fields {
		if was, err := t.old.Field(f.Name); err == nil && was.Type.Collation != f.Type.Collation {
			c.say(t, "compare %s by %s", f.Name, cmp.Or(f.Type.Collation.String(), "its bytes"))
		}
	}
	for _, f := range t.next.Families {
		old := cmp.Or(t.old.Family(f.Name), &layout.Family{})
		for _, column := range f.Columns {
			was := old.Column(column.Stored)
			if was == nil {
				c.say(t, "add column %s.%s, %s", f.Name, column.Name, column.Describe())
				continue
			}
			if was.Name != column.Name {
				c.say(t, "rename column %s.%s to %s", f.Name, was.Name, column.Name)
			}
			if was.Type != column.Type && layout.ReadsCells(was, column) {
				c.say(t, "widen column %s.%s from %v to %v", f.Name, column.Name, was.Type, column.Type)
			}
		}
	}
	var said []string
	for _, conflict := range layout.Conflicts(t.old, t.next) {
		if !slices.Contains(said, conflict.What) {
			said = append(said, conflict.What)
			c.say(t, "%s", conflict.What)
		}
	}
}

// settingChanges describes how two descriptors differ, the stored schema aside.
func settingChanges(before, after store.Table) []string {
	changes := attributeChanges("", before.Attributes, after.Attributes)
	for _, f := range after.Families {
		if old, ok := before.Family(f.Name); ok {
			changes = append(changes, attributeChanges(" of family "+f.Name, old.Attributes, f.Attributes)...)
		} else if f.Name == layout.Reserved {
			changes = append(changes, "add family _ for bookkeeping")
		} else {
			changes = append(changes, "add family "+f.Name)
		}
	}
	return changes
}

func attributeChanges(owner string, before, after map[string]string) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if name != layout.Attribute && !strings.EqualFold(before[name], after[name]) {
			changes = append(changes, fmt.Sprintf("set %s%s to %s", name, owner, after[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, kept := after[name]; !kept {
			changes = append(changes, fmt.Sprintf("reset %s%s", name, owner))
		}
	}
	return changes
}
