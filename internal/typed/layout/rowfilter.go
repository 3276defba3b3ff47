package layout

import "go.yaml.in/yaml/v3"

// RowFilter says which source rows a migration takes into a table. Its conditions name source columns.
type RowFilter struct {
	All     string            // for every source table
	ByTable map[string]string // for particular ones, as "from" spells them
}

func (p *parser) rowFilter(f *RowFilter) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind == yaml.MappingNode {
			p.dictionary(&f.ByTable)(n)
		} else {
			f.All = p.scalar(n)
		}
	}
}

// WithoutKey makes a compiled table's records begin with its first column, so that a
// condition can test rows that have no row key. It is then good for nothing else.
func (t *Table) WithoutKey() *Table {
	t.Fields = t.Fields[len(t.KeyFields):]
	for _, c := range t.KeyFields {
		delete(t.byName, c.Name)
	}
	for i, f := range t.Fields {
		f.Position = i
	}
	return t
}
