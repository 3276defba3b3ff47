package ddl

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// alterer applies the clauses of one statement to one table. As in the server, they
// take effect together: a clause finds a column by its old name, and places it by new ones.
type alterer struct {
	*edit
	d  *draft
	at sqltext.Name

	converts bool
	// slots holds the columns in their new order, and placed those that are yet to be put there.
	slots, placed []*slot
	constraints   []*ast.Constraint
	// oldKeys holds the foreign keys before the statement.
	oldKeys []sqltext.ForeignKey
	// indexNames holds new names of indexes, by their old ones.
	indexNames map[string]string
}

// slot is a column that will be in the table.
type slot struct {
	source.Column
	origin   int
	position *ast.ColumnPosition
	// claimed says that a clause has redefined it.
	claimed bool
	// automatic marks a TIMESTAMP that follows the clock if it is the table's first.
	automatic bool
}

func (e *edit) alter(s *ast.AlterTableStmt) error {
	name := e.name(s.Table)
	if e.ifExists && e.find(name) == nil && e.follows(name.Database) {
		return nil
	}
	a := &alterer{edit: e, d: e.need(name), at: name}
	var options []*ast.TableOption
	for _, spec := range s.Specs {
		options = append(options, spec.Options...)
	}
	if a.d.Guessed || a.d.Unreadable || a.d.Versioned {
		return errNotUnderstood
	}
	if err := a.setOptions(options); err != nil {
		return err
	}
	a.d.rows = a.d.rows || e.ignores // which deletes the rows that a new key refuses
	if err := a.apply(s.Specs); err != nil {
		return err
	}
	for _, spec := range slices.Backward(s.Specs) {
		if spec.Tp == ast.AlterTableRenameTable {
			e.rename(name, e.name(spec.NewTable))
			break
		}
	}
	return nil
}

func (a *alterer) apply(specs []*ast.AlterTableSpec) error {
	old := *a.d.Table
	a.oldKeys, a.indexNames = slices.Clone(old.ForeignKeys), map[string]string{}
	for i, c := range old.Columns {
		a.slots = append(a.slots, &slot{Column: c, origin: i})
	}
	for _, spec := range specs {
		if err := a.clause(spec); err != nil {
			return err
		}
	}
	if err := a.arrange(); err != nil {
		return err
	}
	a.followColumns(&old)
	if err := a.addConstraints(); err != nil {
		return err
	}
	for i, origin := range a.d.origins {
		if c := &a.d.Columns[i]; origin >= 0 {
			// A question mark in a label may stand for any character.
			relabelled := slices.Contains(a.placed, a.slots[i]) && strings.Contains(c.Type, "?")
			a.d.rows = a.d.rows || relabelled || !keepsValues(&old.Columns[origin], c)
		} else if a.d.before != nil {
			a.d.rows = a.d.rows || fillsRows(c)
		}
	}
	return nil
}

func (a *alterer) clause(spec *ast.AlterTableSpec) error {
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		return a.addColumns(spec)
	case ast.AlterTableDropColumn, ast.AlterTableModifyColumn, ast.AlterTableChangeColumn, ast.AlterTableRenameColumn, ast.AlterTableAlterColumn:
		return a.changeColumn(spec)
	case ast.AlterTableAddConstraint:
		a.constraints = append(a.constraints, spec.Constraint)
	case ast.AlterTableDropPrimaryKey:
		return required(a.dropIndex(primary))
	case ast.AlterTableDropIndex:
		return required(a.dropIndex(spec.Name) || spec.IfExists)
	case ast.AlterTableDropForeignKey:
		return required(a.dropForeignKey(spec.Name) || a.Tokens().Has("EXISTS") && a.keysAreNamed())
	case ast.AlterTableDropCheck: // also DROP CONSTRAINT, of any kind
		return required(a.dropConstraint(spec.Constraint.Name))
	case ast.AlterTableRenameIndex:
		a.indexNames[strings.ToLower(spec.FromKey.O)] = spec.ToKey.O
		return required(indexCalled(a.d.Indexes, spec.FromKey.O) >= 0)
	case ast.AlterTableExchangePartition:
		a.d.rows, a.need(a.name(spec.NewTable)).rows = true, true
	case ast.AlterTableDropPartition, ast.AlterTableTruncatePartition, ast.AlterTableRepairPartition,
		ast.AlterTableReorganizePartition, // which drops the rows whose values a new LIST leaves out
		ast.AlterTableImportTablespace, ast.AlterTableDiscardTablespace, ast.AlterTableImportPartitionTablespace, ast.AlterTableDiscardPartitionTablespace:
		a.d.rows = true
	case ast.AlterTableOption, ast.AlterTableRenameTable, ast.AlterTableLock, ast.AlterTableAlgorithm, ast.AlterTableForce,
		ast.AlterTableEnableKeys, ast.AlterTableDisableKeys, ast.AlterTableWithValidation, ast.AlterTableWithoutValidation,
		ast.AlterTableAlterCheck, ast.AlterTableIndexInvisible, ast.AlterTableOrderByColumns, ast.AlterTableSecondaryLoad, ast.AlterTableSecondaryUnload,
		ast.AlterTablePartition, ast.AlterTableAddPartitions, ast.AlterTableCoalescePartitions, ast.AlterTableRemovePartitioning,
		ast.AlterTableRebuildPartition, ast.AlterTableCheckPartitions, ast.AlterTableOptimizePartition:
	default:
		return errNotUnderstood
	}
	return nil
}

func required(holds bool) error {
	if !holds {
		return errNotUnderstood
	}
	return nil
}

func slotCalled(slots []*slot, name string) int {
	return slices.IndexFunc(slots, func(s *slot) bool { return strings.EqualFold(s.Name, name) })
}

func (a *alterer) addColumns(spec *ast.AlterTableSpec) error {
	for _, definition := range spec.NewColumns {
		name := definition.Name.Name.O
		if spec.IfNotExists && (a.d.Column(name) >= 0 || slotCalled(a.placed, name) >= 0) {
			// MariaDB may add the keys of a column that it passes over.
			if slices.ContainsFunc(definition.Options, makesKey) {
				return errNotUnderstood
			}
			continue
		}
		s := &slot{origin: -1, position: spec.Position}
		if err := a.define(s, definition); err != nil {
			return err
		}
		a.placed = append(a.placed, s)
	}
	a.constraints = append(a.constraints, spec.NewConstraints...)
	return nil
}

func (a *alterer) changeColumn(spec *ast.AlterTableSpec) error {
	name := spec.OldColumnName
	if name == nil {
		name = spec.NewColumns[0].Name
	}
	origin := a.d.Column(name.Name.O)
	i := slices.IndexFunc(a.slots, func(s *slot) bool { return s.origin == origin })
	if i < 0 || a.slots[i].claimed {
		return required(origin < 0 && spec.IfExists && slotCalled(a.placed, name.Name.O) < 0)
	}
	s := a.slots[i]
	s.claimed = true
	switch spec.Tp {
	case ast.AlterTableDropColumn:
		a.slots = slices.Delete(a.slots, i, i+1)
	case ast.AlterTableRenameColumn:
		s.Name = spec.NewColumnName.Name.O
	case ast.AlterTableAlterColumn:
		s.OnUpdate = s.OnUpdate && (!a.dialect.MariaDB || s.DefaultFormula != source.Now)
		s.Default, s.DefaultFormula = nil, ""
		for _, option := range spec.NewColumns[0].Options {
			setDefault(&s.Column, option.Expr)
		}
	default:
		s.position, a.placed = spec.Position, append(a.placed, s)
		return a.define(s, spec.NewColumns[0])
	}
	return nil
}

// arrange puts the columns into the draft, in their new order.
func (a *alterer) arrange() error {
	for _, s := range a.placed {
		moves := s.position != nil && s.position.Tp != ast.ColumnPositionNone
		if s.origin >= 0 && !moves {
			continue
		}
		a.slots = slices.DeleteFunc(a.slots, func(other *slot) bool { return other == s })
		at := len(a.slots)
		if moves && s.position.Tp == ast.ColumnPositionFirst {
			at = 0
		} else if moves {
			if at = slotCalled(a.slots, s.position.RelativeColumn.Name.O) + 1; at == 0 {
				return errNotUnderstood
			}
		}
		a.slots = slices.Insert(a.slots, at, s)
	}
	if i := slices.IndexFunc(a.slots, func(s *slot) bool { return s.Base == "timestamp" }); i >= 0 {
		a.promote(a.slots[i])
	}
	a.d.Columns, a.d.origins = nil, nil
	for i, s := range a.slots {
		if slotCalled(a.slots, s.Name) != i || a.converts && s.Charset != "" && (slices.Contains(a.placed, s) || !a.convert(&s.Column)) {
			return errNotUnderstood
		}
		a.d.Columns, a.d.origins = append(a.d.Columns, s.Column), append(a.d.origins, s.origin)
	}
	return required(len(a.slots) > 0)
}

// followColumns makes indexes, foreign keys and formulas point at where the old columns have gone.
func (a *alterer) followColumns(old *source.Table) {
	renamed := func(names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			if origin := old.Column(name); origin >= 0 && slices.Contains(a.d.origins, origin) {
				names[i] = a.d.Columns[slices.Index(a.d.origins, origin)].Name
			}
		}
		return names
	}
	a.followIndexes(old)
	for i := range a.d.ForeignKeys {
		a.d.ForeignKeys[i].Columns = renamed(a.d.ForeignKeys[i].Columns)
	}
	a.eachReference(a.at, func(_ *draft, key *sqltext.ForeignKey) { key.ParentColumns = renamed(key.ParentColumns) })
	for i, s := range a.slots {
		defined, changed := slices.Contains(a.placed, s), false
		formula := sqltext.Lex(s.Formula, 0)
		for j, t := range formula {
			name := t.Text
			if !defined {
				name = renamed([]string{name})[0]
			}
			// The catalog quotes the names in a formula, and [source.Table.ComputedFrom] relies on that.
			if t.IsName() && a.d.Column(name) >= 0 && (defined || name != t.Text) {
				formula[j], changed = t.AsName(name), true
			}
		}
		if changed {
			a.d.Columns[i].Formula = formula.String()
		}
	}
}
