package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/collate"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
)

// byteOrder is the collation that compares as a string without one does.
const byteOrder = "utf8mb4_0900_bin"

// Column returns what is proposed for a source column outside the key. When that
// column is redefined, the settings that were left as proposed follow it.
func Column(c *source.Column) *layout.Column {
	column, _ := describe(c)
	return column
}

// describe is [Column] with what the schema cannot say, each the end of a sentence "The column …".
func describe(c *source.Column) (column *layout.Column, lost []string) {
	column = &layout.Column{Name: c.Name, Type: mapping.NaturalType(c), Required: !c.Nullable}
	if strings.Contains(c.Name, `\`) {
		column.Qualifier = escape.Text([]byte(c.Name))
	}
	kind := c.Kind()
	if slices.Contains([]source.Kind{source.Text, source.Enum, source.Set}, kind) && c.Collation != byteOrder && c.Collation != "binary" {
		var err error
		if column.Collation, err = collate.Named(c.Collation); err != nil {
			lost = append(lost, fmt.Sprintf("has the collation %s, which is not supported, so it will compare by its bytes", c.Collation))
		}
	}
	if c.Length <= math.MaxInt32 {
		column.Length = int(c.Length)
	}
	switch {
	case c.DoubtfulLabels():
		lost = append(lost, "has a label with a question mark, which may stand for an emoji, so its labels are left out")
	case kind == source.Enum:
		column.Enum = c.Labels()
	case kind == source.Set:
		column.Set = c.Labels()
	}
	column.OnUpdate, column.AutoIncrement = c.OnUpdate, c.Rising && column.Type.Integer()
	if c.Formula != "" {
		column.Required = false
		lost = append(lost, "is generated, and nothing will compute it after the cut-over")
	}
	if why := setDefault(column, c); why != "" {
		lost = append(lost, "has a default that is left out, because "+why)
	}
	return column, lost
}

func setDefault(column *layout.Column, c *source.Column) (obstacle string) {
	switch {
	case c.DefaultFormula == source.Now:
		column.Default = new(layout.Now)
	case c.DefaultFormula != "":
		return "it is a formula"
	case c.Default == nil:
	case c.Kind() == source.Binary:
		column.Default = new(escape.Text(c.Default))
	case c.Charset == "utf8mb4" && slices.Contains(c.Default, '?'):
		return "its question mark may stand for an emoji"
	default:
		column.Default = new(string(c.Default))
	}
	if err := column.CheckDomain(); err != nil {
		column.Default = nil
		return "it does not fit (" + err.Error() + ")"
	}
	return ""
}

// column is [Column] that warns of what is lost.
func (p *Planner) column(t *source.Table, i int) *layout.Column {
	column, lost := describe(&t.Columns[i])
	for _, what := range lost {
		p.warn("column %s.%s %s", t.Name, column.Name, what)
	}
	return column
}

// unnamed is [Planner.column] for a field of a key or a dynamic value, which a write must give.
func (p *Planner) unnamed(t *source.Table, i int) *layout.Column {
	column := p.column(t, i)
	if column.Default != nil || column.OnUpdate {
		p.warn("column %s.%s becomes part of a key or a dynamic column, so writes must give it: its default and ON UPDATE are left out", t.Name, column.Name)
	}
	column.Default, column.OnUpdate, column.Qualifier = nil, false, ""
	return column
}

func (p *Planner) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}
