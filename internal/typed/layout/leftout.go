package layout

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// LeftOut names the source tables and columns that a migration is not to move. It
// belongs to the file and is stored with no table, so editing it changes no schema.
type LeftOut struct {
	Tables  []string
	Columns map[string][]string // by source table
}

// Marshal writes the setting as it stands in a schema file.
func (l LeftOut) Marshal() ([]byte, error) {
	root := block()
	l.addTo(root)
	return encode(root.Node)
}

func (l LeftOut) addTo(root mapping) {
	m, columns := block(), block()
	for _, table := range slices.Sorted(maps.Keys(l.Columns)) {
		columns.set(table, list(l.Columns[table]))
	}
	m.set("tables", list(l.Tables))
	m.set("columns", columns.Node)
	root.set("left_out", m.Node)
}

func (p *parser) leftOut(l *LeftOut) func(*yaml.Node) {
	return func(n *yaml.Node) {
		p.settings(n, "left_out", settings{
			"tables": p.list(&l.Tables),
			"columns": func(n *yaml.Node) {
				l.Columns = map[string][]string{}
				p.each(n, func(table, n *yaml.Node) {
					var columns []string
					p.list(&columns)(n)
					l.Columns[table.Value] = columns
				})
			},
		})
	}
}
