package sqltext

import "slices"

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
	Name    string   `json:"name,omitempty"` // format 1 lacks it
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

// Same reports whether two constraints do the same, whatever their names.
func (k ForeignKey) Same(other ForeignKey) bool {
	return slices.Equal(k.Columns, other.Columns) && slices.Equal(k.ParentColumns, other.ParentColumns) &&
		k.Database == other.Database && k.Parent == other.Parent && k.OnDelete == other.OnDelete && k.OnUpdate == other.OnUpdate
}

// ForeignKeys reads the output of SHOW CREATE TABLE. That is the only place where
// MariaDB shows the actions to a user who may just SELECT.
func ForeignKeys(createTable string) []ForeignKey {
	var keys []ForeignKey
	for ts := Lex(createTable, 0); ts.Seek("CONSTRAINT"); {
		name := ts.Next().Text
		if !ts.Take("FOREIGN", "KEY") {
			continue
		}
		key := ForeignKey{Name: name, Columns: ts.list()}
		ts.Take("REFERENCES")
		parent := ts.Table("")
		key.Database, key.Parent, key.ParentColumns = parent.Database, parent.Table, ts.list()
		for ts.Take("ON") {
			if ts.Next().Is("DELETE") {
				key.OnDelete = ts.action()
			} else {
				key.OnUpdate = ts.action()
			}
		}
		keys = append(keys, key)
	}
	return keys
}

func (ts *Tokens) action() Action {
	switch {
	case ts.Take("CASCADE"):
		return Cascade
	case ts.Take("SET", "NULL"):
		return SetNull
	}
	ts.Skip("RESTRICT", "NO", "ACTION", "SET", "DEFAULT")
	return Restrict
}
