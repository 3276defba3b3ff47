package main

import (
	"context"
	"fmt"

	"github.com/widerow/widerow/migrate"
)

type migratePlanCmd struct {
	sourceFlag
	Tables   []string `arg:"" optional:"" name:"table" help:"Take only these source tables."`
	Exclude  []string `placeholder:"TABLE" help:"Leave these source tables out."`
	Salt     []string `placeholder:"TABLE" help:"Salt these tables' keys, however small they are."`
	OneToOne bool     `help:"Fold, merge and salt nothing: one wide table for each source table, with a plain key."`
	Encoding string   `enum:"text,java" default:"text" help:"How numbers are stored: text, or java for Bytes.toBytes."`
}

func (c *migratePlanCmd) Run(ctx context.Context, std *stdio) error {
	return c.withLogin(ctx, std, func(from migrate.Source) error {
		proposal, err := migrate.Plan(ctx, from, migrate.PlanOptions{Tables: c.Tables, Exclude: c.Exclude, Salt: c.Salt, OneToOne: c.OneToOne, Java: c.Encoding == "java"})
		if err != nil {
			return err
		}
		if _, err := std.Out.Write(proposal.Schema); err != nil {
			return err
		}
		for _, warning := range proposal.Warnings {
			fmt.Fprintln(std.Err, "warning:", warning)
		}
		for _, problem := range proposal.Problems {
			fmt.Fprintln(std.Err, "problem:", problem)
		}
		if len(proposal.Problems) > 0 {
			return errReported
		}
		return nil
	})
}
