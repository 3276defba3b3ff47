package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// engines lists those that keep the rows that they are given, and log every change.
var engines = []string{"InnoDB", "MyISAM", "Aria", "RocksDB"}

func (e *edit) create(s *ast.CreateTableStmt) error {
	name := e.name(s.Table)
	switch exists := e.find(name) != nil; {
	case !e.follows(name.Database), exists && s.IfNotExists && !e.find(name).Guessed:
		return nil
	case exists && !e.replaces && !e.find(name).Guessed, exists && s.IfNotExists, s.Select != nil:
		return errNotUnderstood
	case s.ReferTable != nil:
		return e.createLike(name, e.name(s.ReferTable))
	}
	d := &draft{Table: &source.Table{Engine: e.dialect.Engine}}
	e.put(name, d)
	a := &alterer{edit: e, d: d, at: name}
	if err := a.setOptions(s.Options); err != nil {
		return err
	}
	if d.Collation == "" {
		d.Collation, e.failure = e.server.DatabaseCollation(e.ctx, name.Database)
		d.Charset, d.AssumedCharset = charsetOf(d.Collation), true
	}
	return a.apply([]*ast.AlterTableSpec{{Tp: ast.AlterTableAddColumns, NewColumns: s.Cols, NewConstraints: s.Constraints}})
}

func (e *edit) createLike(name, model sqltext.Name) error {
	original := e.find(model)
	if original == nil || original.Unreadable {
		return errNotUnderstood
	}
	d := newDraft(original.Table)
	d.before, d.ForeignKeys, d.EstimatedRows, d.NextAutoIncrement = nil, nil, 0, 0
	e.put(name, d)
	return nil
}

// rename moves a table. Foreign keys go with their child, and keep pointing at their parent.
func (e *edit) rename(from, to sqltext.Name) {
	d := e.need(from)
	e.eachReference(from, func(child *draft, key *sqltext.ForeignKey) { setParent(key, e.Locate(child.Name), to) })
	for i := range d.ForeignKeys {
		key := &d.ForeignKeys[i]
		setParent(key, to, parentOf(*key, from))
		if number, generated := strings.CutPrefix(key.Name, from.Table+generatedKey); generated {
			key.Name = to.Table + generatedKey + number
		}
	}
	e.put(from, nil)
	e.put(to, d)
}

func parentOf(key sqltext.ForeignKey, child sqltext.Name) sqltext.Name {
	return sqltext.Name{Database: cmp.Or(key.Database, child.Database), Table: key.Parent}
}

func setParent(key *sqltext.ForeignKey, child, parent sqltext.Name) {
	if key.Database, key.Parent = parent.Database, parent.Table; parent.Database == child.Database {
		key.Database = ""
	}
}

// eachReference visits the foreign keys that point at a table.
func (e *edit) eachReference(parent sqltext.Name, visit func(child *draft, key *sqltext.ForeignKey)) {
	points := func(child sqltext.Name, key sqltext.ForeignKey) bool {
		return e.key(parentOf(key, child)) == e.key(parent)
	}
	for name, t := range e.tables {
		if slices.ContainsFunc(t.ForeignKeys, func(key sqltext.ForeignKey) bool { return points(name, key) }) {
			e.find(name)
		}
	}
	for name, d := range e.drafts {
		for i := 0; d != nil && i < len(d.ForeignKeys); i++ {
			if points(name, d.ForeignKeys[i]) {
				visit(d, &d.ForeignKeys[i])
			}
		}
	}
}

// setOptions takes the table's options, which hold for the columns of the same statement.
func (a *alterer) setOptions(options []*ast.TableOption) (err error) {
	var text textSettings
	for _, o := range options {
		switch {
		case o.Tp == ast.TableOptionEngine:
			known := slices.IndexFunc(engines, func(name string) bool { return strings.EqualFold(name, o.StrValue) })
			// A server that lacks the engine may take another, and MySQL has neither Aria nor RocksDB.
			if known < 0 || known > 1 && !a.dialect.MariaDB {
				return errNotUnderstood
			}
			a.d.rows = a.d.rows || !slices.Contains(engines, a.d.Engine) && a.d.before != nil
			a.d.Engine = engines[known]
		case o.Tp != ast.TableOptionSecondaryEngineAttribute:
		case strings.HasPrefix(o.StrValue, noteConvert):
			a.converts = true
		default:
			if kind, value, _ := strings.Cut(o.StrValue, " "); !text.take(kind, value) && kind == noteCharset {
				return errNotUnderstood // two of them, of which MySQL and MariaDB heed different ones
			}
		}
	}
	if text != (textSettings{}) {
		a.d.Charset, a.d.Collation, err = a.resolve(text, a.d.Table)
	}
	return err
}

// textSettings is what a statement says of the character set of a column or a table.
type textSettings struct {
	charset, collation string
	binary             bool
}

// take reports whether a note is about text, and the first of its kind.
func (t *textSettings) take(kind, value string) (first bool) {
	switch kind {
	case noteCharset:
		first, t.charset = t.charset == "", value
	case noteCollation:
		first, t.collation = t.collation == "", value
	case noteBinary:
		first, t.binary = true, true
	}
	return first
}

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

// resolve returns the character set and the collation that settings come to in a table.
func (e *edit) resolve(t textSettings, in *source.Table) (charset, collation string, _ error) {
	if strings.HasPrefix(t.collation, "uca") { // MariaDB has these in several character sets
		t.collation = cmp.Or(t.charset, in.Charset) + "_" + t.collation
	}
	charset = cmp.Or(charsetOf(t.collation), t.charset, in.Charset)
	suffix := strings.TrimPrefix(t.collation, charset)
	if _, known := e.dialect.Charsets[charset]; !known {
		charset = map[string]string{"utf8": "utf8mb3", "utf8mb3": "utf8"}[charset]
	}
	facts, known := e.dialect.Charsets[charset]
	switch {
	case !known:
		return "", "", errNotUnderstood
	case t.binary && t.collation != "" && suffix != "_bin":
		return "", "", errNotUnderstood
	case t.collation != "" || charset == "binary":
		return charset, charset + suffix, nil
	case t.binary:
		return charset, charset + "_bin", nil
	case t.charset == "":
		return charset, in.Collation, nil
	case charset == "utf8mb4" && e.GeneralUTF8:
		return charset, "utf8mb4_general_ci", nil
	}
	return charset, facts.DefaultCollation, nil
}
