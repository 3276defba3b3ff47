package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/output"
	"github.com/widerow/widerow/internal/typed/query"
)

type queryCmd struct {
	typedTableArg
	Where   string   `help:"Condition, such as \"price < 100 and name like 'A%'\"." placeholder:"EXPR"`
	Fields  []string `help:"Fields or families to print; by default, all." placeholder:"NAME"`
	Index   string   `help:"Read through this index, in its order." placeholder:"NAME"`
	Reverse bool     `help:"Read in the opposite order."`
	Limit   int      `help:"Most rows to print; if there are more, their cursor goes to standard error." placeholder:"N"`
	After   string   `help:"Go on from a cursor." placeholder:"CURSOR"`
	Count   bool     `help:"Print only the number of rows."`
	Explain bool     `help:"Print the plan and the rows read and returned, instead of the rows."`
	Format  string   `help:"Output format: table, csv or jsonl." enum:"table,csv,jsonl" default:"table"`
	BOM     bool     `help:"Start CSV with a byte order mark, which Excel needs to read UTF-8."`

	NoFormulaGuard bool `help:"Write CSV text unchanged, with no apostrophe before what a spreadsheet would run as a formula."`
}

func (c *queryCmd) Run(ctx context.Context, std *stdio) error {
	if c.BOM && c.Format != "csv" {
		return errors.New("--bom goes with --format csv")
	}
	return c.with(ctx, std, func(table *typed.Table) error {
		result, err := query.Plan(ctx, table, query.Query{Where: c.Where, Fields: c.Fields, Index: c.Index, Reverse: c.Reverse, Limit: c.Limit, After: c.After})
		if err != nil {
			return err
		}
		defer result.Close()
		if c.Explain {
			plan, err := result.Explain()
			if err == nil {
				fmt.Fprintln(std.Out, plan)
			}
			return err
		}
		for _, name := range result.Stale() {
			fmt.Fprintf(std.Err, "index %s is stale and not used; run widerow index rebuild %s\n", name, c.Table)
		}
		if result.FullScan() && c.Where != "" {
			fmt.Fprintln(std.Err, "full scan: neither the key nor an index narrows this condition")
		}
		if err := c.print(result, std); err != nil {
			return err
		}
		if next := result.Next(); next != "" {
			fmt.Fprintln(std.Err, "more rows: --after", next)
		}
		return nil
	})
}

func (c *queryCmd) print(result *query.Result, std *stdio) error {
	if c.Count {
		n, err := result.Count()
		if err == nil {
			fmt.Fprintln(std.Out, n)
		}
		return err
	}
	if c.BOM {
		fmt.Fprint(std.Out, "\uFEFF")
	}
	if c.Format != "csv" {
		return writeRecords(output.NewWriter(std.Out, c.Format, result.Fields), result)
	}
	guarded := 0
	err := writeRecords(output.NewCSVWriter(std.Out, result.Fields, func(text string) string {
		if safe := output.Defuse(text); safe != text && !c.NoFormulaGuard {
			guarded++
			return safe
		}
		return text
	}), result)
	if guarded > 0 {
		fmt.Fprintf(std.Err, "an apostrophe was put before %s that a spreadsheet would run as a formula; --no-formula-guard writes them unchanged\n", plural.Of(guarded, "value"))
	}
	return err
}

func writeRecords(w output.Writer, result *query.Result) error {
	for record, err := range result.Records() {
		if err == nil {
			err = w.Write(record)
		}
		if err != nil {
			_ = w.Close() // the rows so far are right, and err says more
			return err
		}
	}
	return w.Close()
}
