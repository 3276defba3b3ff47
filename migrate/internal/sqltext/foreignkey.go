package sqltext

// Action is what a foreign key does to a child row when its parent changes.
type Action string

// The actions. Restrict stands for all those that leave the child as it is.
const (
	Restrict Action = ""
	Cascade  Action = "cascade"
	SetNull  Action = "set null"
)

// ForeignKey is one constraint of a child table.
type ForeignKey struct {
	Columns []string `json:"columns"`
	// Database is empty if the parent is in the child's own.
	Database      string   `json:"database,omitempty"`
	Parent        string   `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	OnDelete      Action   `json:"on_delete,omitempty"`
	OnUpdate      Action   `json:"on_update,omitempty"`
}

// Acts reports whether a change of the parent can change the child.
func (k ForeignKey) Acts() bool { return k.OnDelete != Restrict || k.OnUpdate != Restrict }

// ForeignKeys reads the output of SHOW CREATE TABLE. That is the only place where
// MariaDB shows the actions to a user who may just SELECT.
func ForeignKeys(createTable string) []ForeignKey {
	var keys []ForeignKey
	for ts := lex(createTable); ts.seek("FOREIGN"); {
		if !ts.take("KEY") {
			continue
		}
		key := ForeignKey{Columns: ts.list()}
		ts.take("REFERENCES")
		parent := ts.table("")
		key.Database, key.Parent, key.ParentColumns = parent.Database, parent.Table, ts.list()
		for ts.take("ON") {
			if ts.next().is("DELETE") {
				key.OnDelete = ts.action()
			} else {
				key.OnUpdate = ts.action()
			}
		}
		keys = append(keys, key)
	}
	return keys
}

func (ts *tokens) action() Action {
	switch {
	case ts.take("CASCADE"):
		return Cascade
	case ts.take("SET", "NULL"):
		return SetNull
	}
	ts.skip("RESTRICT", "NO", "ACTION", "SET", "DEFAULT")
	return Restrict
}
