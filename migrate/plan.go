package migrate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/plan"
	"github.com/widerow/widerow/migrate/internal/source"
)

// PlanOptions adjust [Plan].
type PlanOptions struct {
	// Tables, unless empty, lists the only source tables to take.
	Tables []string
	// Exclude lists source tables to leave out.
	Exclude []string
	// Salt lists source tables whose keys get a salt, however small they are.
	Salt []string
	// OneToOne gives each source table a wide table of its own with a plain key:
	// nothing is folded, merged or salted.
	OneToOne bool
	// Java stores numbers as Bytes.toBytes does, not as text.
	Java bool
}

// Proposal is a schema for a database, and what was noticed on the way.
type Proposal struct {
	// Schema is a schema file that gives the reason for each choice.
	Schema []byte
	// Problems would stop a run, or kept a table or column out of the schema. Each
	// names its remedy.
	Problems []string
	// Warnings do not stand in the way.
	Warnings []string
}

// Plan reads a database's definitions, settings and some of its rows, and proposes a schema.
func Plan(ctx context.Context, from Source, opts PlanOptions) (Proposal, error) {
	if opts.OneToOne && len(opts.Salt) > 0 {
		return Proposal{}, errors.New("--one-to-one salts nothing; give that or --salt")
	}
	server, err := from.connect(ctx)
	if err != nil {
		return Proposal{}, err
	}
	defer server.Close()
	var doubts []string
	if !opts.OneToOne {
		if doubts, err = plan.FollowSiblings(ctx, server); err != nil {
			return Proposal{}, err
		}
	}
	tables, err := server.Tables(ctx)
	if err != nil {
		return Proposal{}, err
	}
	view, err := server.View(ctx, 1)
	if err != nil {
		return Proposal{}, err
	}
	defer view.Close()
	p := plan.Planner{Server: server, Reader: view.Readers[0], Tables: opts.Tables, Exclude: opts.Exclude, Salt: opts.Salt, OneToOne: opts.OneToOne, Encoding: value.Text, Warnings: doubts}
	if opts.Java {
		p.Encoding = value.Java
	}
	file, err := p.Plan(ctx, tables)
	if err != nil {
		return Proposal{}, errors.Join(append(p.Problems, fmt.Errorf("%s: %w", server.Address, err))...)
	}
	problems, warnings := append(p.Problems, checkServer(ctx, server)...), p.Warnings
	if model, err := mapping.Bind(file, server, tables, "plan"); err != nil {
		problems = append(problems, err)
	} else {
		more, risks := checkModel(server, model)
		problems, warnings = append(problems, more...), append(warnings, risks...)
	}
	if !server.Logs() {
		warnings = append(warnings, "the source's binary log is off, so a run can copy but not follow; stop the writes first, or start the server with --log-bin")
	}
	proposal := Proposal{Warnings: warnings}
	file.TakeNew = layout.TakeNew{Tables: len(opts.Tables) == 0, Columns: true}
	file.Comment = fmt.Sprintf("Planned by widerow migrate plan for %s (server version %s).\nIt runs as it is. After an edit, the next run copies only what that needs.", server.Address, server.Version())
	for _, problem := range problems {
		proposal.Problems = append(proposal.Problems, problem.Error())
		file.Comment += "\nProblem: " + problem.Error()
	}
	listing, err := listObjects(ctx, server)
	if err != nil {
		return Proposal{}, err
	}
	file.Comment += listing
	proposal.Schema, err = file.Marshal()
	return proposal, err
}

// listObjects returns the lines of a comment on the views, triggers, routines and events.
func listObjects(ctx context.Context, server *source.Server) (lines string, _ error) {
	objects, doubts, err := server.Objects(ctx, nil)
	if len(objects) > 0 {
		lines = "\nThese are not migrated, so the application must do their work after the cut-over:"
	}
	for _, o := range objects {
		lines += "\n  " + escape.Text([]byte(strings.TrimSpace(fmt.Sprintf("%-9s  %s  %s", o.Kind, o.Name, o.Detail))))
	}
	for _, doubt := range doubts {
		lines += "\nNot listed: " + doubt + "."
	}
	return lines, err
}
