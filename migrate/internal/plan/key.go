package plan

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/rowkey"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/sqltext"
)

const (
	regionRows       = 250_000
	minRegions       = 4
	maxRegions       = 16
	samplesPerRegion = 8
)

// digits is the length of the greatest number of each width, unsigned and signed.
var digits = map[source.Kind]map[int]int{
	source.Uint: {8: 3, 16: 5, 24: 8, 32: 10, 64: 20},
	source.Int:  {8: 3, 16: 5, 24: 7, 32: 10, 64: 19},
}

func (g *group) rows() (rows int64) {
	for _, t := range g.members {
		rows = max(rows, t.EstimatedRows)
	}
	return rows
}

func (g *group) regions() int { return int(min(max(g.rows()/regionRows, minRegions), maxRegions)) }

// field returns a field of a recipe that a source column feeds.
func field(c *source.Column, others []*layout.Column) *layout.Column {
	name := unused(SafeName(c.Name), func(name string) bool {
		return slices.ContainsFunc(others, func(other *layout.Column) bool { return other.Name == name })
	})
	return &layout.Column{Name: name, Type: mapping.NaturalType(c)}
}

// feed says that a table's column gives the field, unless that goes without saying.
func feed(f *layout.Column, t *source.Table, column int) {
	if name := t.Columns[column].Name; !strings.EqualFold(name, f.Name) {
		if f.From.ByTable == nil {
			f.From.ByTable = map[string]string{}
		}
		f.From.ByTable[t.Name] = name
	}
}

func (p *Planner) chooseKey(ctx context.Context, g *group) error {
	t := g.members[0]
	if len(t.Key) == 0 {
		g.numberRows()
		return nil
	}
	var names, parts []string
	for n, i := range t.Key {
		f := field(&t.Columns[i], g.wide.KeyFields)
		for _, member := range g.members {
			feed(f, member, member.Key[n])
		}
		step, err := p.padding(ctx, g, &t.Columns[i])
		if err != nil {
			return err
		}
		g.wide.KeyFields, names, parts = append(g.wide.KeyFields, f), append(names, f.Name), append(parts, "{"+f.Name+step+"}")
	}
	g.wide.Key = strings.Join(parts, ":")
	lead := &t.Columns[t.Key[0]]
	switch {
	case !p.OneToOne && (lead.Rising || mapping.NaturalType(lead).Dated()):
		g.wide.Key = fmt.Sprintf("{%s|salt %d}:%s", strings.Join(names, ","), g.regions(), g.wide.Key)
		g.note("%s rises, which would send every insert to the last region, so a salt spreads the rows over %d, split from the start.", lead.Name, g.regions())
	case len(parts) == 1 && lead.CanBeEmpty():
		g.wide.Key = "k:" + g.wide.Key
		g.note("%s can be empty, and a row key cannot, so keys get a prefix. Remove it only if no row will ever have an empty one.", lead.Name)
	}
	if len(g.notes) == 0 {
		g.note("One row for each row of %s, under the same key.", t.Name)
	}
	return nil
}

// padding returns the step that makes a number sort as one, if it cannot turn negative.
func (p *Planner) padding(ctx context.Context, g *group, c *source.Column) (string, error) {
	if p.OneToOne || c.Bits() == 0 {
		return "", nil
	}
	signed := c.Kind() == source.Int
	if signed && c.Rising {
		var err error
		if signed, err = p.Reader.Any(ctx, g.members[0], sqltext.Quote(c.Name)+" < 0"); err != nil {
			return "", err
		}
	}
	width := digits[c.Kind()][c.Bits()]
	if signed {
		g.note("%s may be negative, so it is plain text, which does not sort by size. If it never is, {%s|pad %d} makes ranges fast.", c.Name, SafeName(c.Name), width)
		return "", nil
	}
	g.note("%s is padded with zeros, so that keys sort as the numbers do.", c.Name)
	return fmt.Sprintf("|pad %d", width), nil
}

// presplit gives a large table without a salt region boundaries from a sample of its keys.
func (p *Planner) presplit(ctx context.Context, g *group) error {
	if err := g.wide.Compile(); err != nil || g.rows() < minRegions*regionRows || len(g.wide.SplitKeys()) > 0 {
		return err
	}
	t := slices.MaxFunc(g.members, func(a, b *source.Table) int { return int(a.EstimatedRows - b.EstimatedRows) })
	keys, err := p.sampleKeys(ctx, t, g.wide.Recipe, int(g.rows())/(g.regions()*samplesPerRegion))
	if err != nil || len(keys) < g.regions() {
		return err
	}
	slices.SortFunc(keys, bytes.Compare)
	for i := 1; i < g.regions(); i++ {
		g.wide.Splits = append(g.wide.Splits, escape.Text(keys[i*len(keys)/g.regions()]))
	}
	g.note("With about %d rows it starts as %d regions, whose boundaries come from a sample of the keys.", g.rows(), g.regions())
	return nil
}

func (p *Planner) sampleKeys(ctx context.Context, t *source.Table, recipe *rowkey.Recipe, every int) ([][]byte, error) {
	projection, err := p.Server.Project(t, t.Key)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for after := source.Bound(nil); ; {
		one, err := p.Reader.NextChunk(ctx, t, after, 1)
		if err != nil || one.Through == nil {
			return keys, err
		}
		err = p.Reader.Read(ctx, projection, one, func(row source.Row) error {
			values := make([]any, len(t.Key))
			for i, c := range t.Key {
				values[i] = row[c]
			}
			key, err := recipe.Append(nil, values)
			keys = append(keys, key)
			return err
		})
		if err != nil {
			return nil, err
		}
		gap, err := p.Reader.NextChunk(ctx, t, one.Through, every)
		if after = gap.Through; err != nil || after == nil {
			return keys, err
		}
	}
}
