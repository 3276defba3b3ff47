package layout

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/widerow/widerow/store"
)

// MaskKind is a way to hide a value.
type MaskKind string

// The kinds of mask.
const (
	Hash     MaskKind = "hash"
	Keep     MaskKind = "keep"
	Constant MaskKind = "constant"
)

// Mask says what a migration stores in place of a source's value. The zero value hides nothing.
type Mask struct {
	Kind MaskKind
	// First and Last are how many characters [Keep] leaves at each end.
	First, Last int
	// Text is the [Constant].
	Text string
}

// String returns the mask as a schema file spells it.
func (m Mask) String() string {
	if m.Kind == Keep {
		return fmt.Sprintf("keep %d %d", m.First, m.Last)
	}
	return strings.TrimSpace(string(m.Kind) + " " + m.Text)
}

var keepSyntax = regexp.MustCompile(`^(\d{1,4})\s+(\d{1,4})$`)

func (p *parser) mask(m *Mask) func(*yaml.Node) {
	return func(n *yaml.Node) {
		kind, rest, _ := strings.Cut(strings.TrimSpace(p.scalar(n)), " ")
		m.Kind, rest = MaskKind(kind), strings.TrimSpace(rest)
		switch ends := keepSyntax.FindStringSubmatch(rest); {
		case m.Kind == Hash && rest == "":
		case m.Kind == Constant:
			m.Text = rest
		case m.Kind == Keep && ends != nil:
			m.First, _ = strconv.Atoi(ends[1])
			m.Last, _ = strconv.Atoi(ends[2])
		default:
			p.fail(n, `%q is not a mask; write "hash", "keep 3 4" for the first 3 and the last 4 characters, or "constant TEXT"`, n.Value)
		}
	}
}

// MaskConflicts lists the new masks of stored values. Writing over those would leave their older versions.
func MaskConflicts(old, next *Table) (found []Conflict) {
	check := func(was, now []*Column, cells store.Select) {
		for i, c := range now {
			if i < len(was) && was[i] != nil && c != nil && c.Mask.Kind != "" && c.Mask != was[i].Mask {
				what := fmt.Sprintf("%s gets a mask, which would not hide what is stored already; drop the table, and migrate it again", c.Name)
				found = append(found, Conflict{What: what, Cells: cells})
			}
		}
	}
	check(old.KeyFields, next.KeyFields, store.Select{})
	for _, f := range old.Families {
		g := next.Family(f.Name)
		if g == nil {
			continue
		}
		check(slices.Concat([]*Column{f.Value}, f.QualifierFields), slices.Concat([]*Column{g.Value}, g.QualifierFields), store.Select{Families: []string{f.Name}})
		for _, c := range f.Columns {
			now := g.Column(c.Stored)
			if i := slices.IndexFunc(g.Columns, func(d *Column) bool { return d.Name == c.Name }); now == nil && i >= 0 {
				now = g.Columns[i]
			}
			check([]*Column{c}, []*Column{now}, store.Select{Columns: []store.Column{{Family: f.Name, Qualifier: c.Stored}}})
		}
	}
	return found
}
