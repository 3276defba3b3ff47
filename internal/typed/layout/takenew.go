package layout

import "go.yaml.in/yaml/v3"

// TakeNew says what a migration adds to the file by itself when the source gains it.
// Like [LeftOut], it is stored with no table.
type TakeNew struct{ Tables, Columns bool }

func (t TakeNew) addTo(root mapping) {
	var kinds []string
	if t.Tables {
		kinds = append(kinds, "tables")
	}
	if t.Columns {
		kinds = append(kinds, "columns")
	}
	if kinds != nil {
		root.entry("take_new", Note{Comment: "What the source gains during the migration is migrated too, unless left_out names it."}, list(kinds))
	}
}

func (p *parser) takeNew(t *TakeNew) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var kinds []string
		p.list(&kinds)(n)
		for _, kind := range kinds {
			if t.Tables, t.Columns = t.Tables || kind == "tables", t.Columns || kind == "columns"; kind != "tables" && kind != "columns" {
				p.fail(n, "take_new lists tables, columns or both, not %q", kind)
			}
		}
	}
}
