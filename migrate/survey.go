package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/migrate/internal/evolve"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/plan"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/state"
	"github.com/widerow/widerow/store"
)

// survey reads the server's definitions. They hold for the migration's position once
// that has reached end, but for the tables that were redefined on the way.
type survey struct {
	*task
	// checking lists the tables that were unchecked when it began.
	checking []string
	tables   []*source.Table
	end      source.Position
	// proposals holds wide tables for new source tables, by the names of those.
	proposals map[string]*layout.Table
	taken     []string
}

func (s *session) startSurvey(ctx context.Context) error {
	v, b := &survey{checking: s.unchecked, proposals: map[string]*layout.Table{}}, s.binding
	s.survey, s.unchecked = v, nil
	v.task = startTask(ctx, func(ctx context.Context) (err error) {
		v.tables, err = s.server.Tables(ctx)
		// A statement is logged a moment before the catalog shows it, and the first reading has waited for that.
		if err == nil && len(b.schema.Differences(v.tables, passOverNone)) > 0 {
			v.tables, err = s.server.Tables(ctx)
		}
		if err == nil {
			err = s.propose(ctx, v, b)
		}
		if err == nil && s.server.Logs() {
			v.end, err = s.server.LogEnd(ctx)
		}
		return err
	}, s.concludeSurvey)
	return nil
}

func passOverNone(string) bool { return false }

// propose plans each new table by itself, in the manner of the file's others.
func (s *session) propose(ctx context.Context, v *survey, b binding) error {
	wanted, err := b.schema.Wanted()
	if err != nil || len(wanted) == 0 {
		return err
	}
	view, err := s.server.View(ctx, 1)
	if err != nil {
		return err
	}
	defer view.Close()
	for _, t := range v.tables {
		if !slices.Contains(wanted, t.Name) {
			continue
		}
		p := plan.Planner{Server: s.server, Reader: view.Readers[0], Encoding: s.given.Tables[0].Encoding}
		p.OneToOne = !slices.ContainsFunc(s.given.Tables, func(t *layout.Table) bool { return strings.Contains(t.Key, "|") })
		file, err := p.Plan(ctx, []*source.Table{t})
		if err == nil {
			_, err = mapping.Bind(file, s.server, v.tables, s.Name)
		}
		switch {
		case source.Transient(err) || ctx.Err() != nil:
			return err
		case err != nil:
			s.Logger.Warn("a new table cannot be taken", "table", t.Name, "cause", err, "problems", p.Problems)
		default:
			v.proposals[t.Name] = file.Tables[0]
		}
	}
	existing, err := s.Target.Tables(ctx)
	for _, t := range existing {
		v.taken = append(v.taken, t.Name)
	}
	if err != nil {
		return err
	}
	others, err := state.All(ctx, s.Target)
	for _, other := range others {
		v.taken = append(v.taken, other.Targets...)
	}
	return err
}

func (s *session) concludeSurvey(ctx context.Context) error {
	v := s.survey
	if s.survey, s.surveyed = nil, v.err == nil; v.err != nil {
		return v.err
	}
	s.estimates = map[string]int64{}
	for _, t := range v.tables {
		s.estimates[t.Name] = t.EstimatedRows
	}
	passOver := func(name string) bool { return slices.Contains(s.unchecked, name) }
	for _, c := range s.schema.Differences(v.tables, passOver) {
		if c.After != nil { // a new table is planned by the next survey
			s.surveyed = false
		}
		if c.Before != nil && s.model.Sources[c.Before.Name] != nil {
			s.Logger.Info("taking a table's definition from the server, since the log does not tell", "table", c.Before.Name)
		}
	}
	step, err := s.schema.Reconcile(v.tables, passOver)
	if err == nil && !sameSchema(step.Schema, s.schema) {
		err = s.take(ctx, step, func(*state.State) {})
	}
	if err != nil {
		return err
	}
	if doubted := s.schema.Doubted(); len(doubted) > 0 && !overlap(doubted, s.unchecked) {
		for _, name := range s.doubted() {
			s.hold(name, fmt.Errorf("the source does not show the definition of %s; GRANT SELECT on it or repair it, and run again", strings.Join(doubted, " or ")))
		}
	}
	wanted, err := s.schema.Wanted()
	var wides []*layout.Table
	for _, name := range wanted {
		if v.proposals[name] != nil && !passOver(name) {
			s.Logger.Info("taking a new table", "table", name)
			wides = append(wides, v.proposals[name])
		}
	}
	if err == nil && len(wides) > 0 {
		if step, err = s.schema.Take(wides, func(name string) bool { return slices.Contains(v.taken, store.CanonicalName(name)) }); err == nil {
			err = s.take(ctx, step, func(*state.State) {})
		}
	}
	return err
}

func sameSchema(a, b evolve.Schema) bool {
	first, _ := json.Marshal([]any{a, a.Tables})
	second, _ := json.Marshal([]any{b, b.Tables})
	return string(first) == string(second)
}
