package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/files/intake"
	"github.com/widerow/widerow/internal/files/tabular"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

const (
	maxSampleRows = 1_000_000
	maxFaultLines = 20
)

type schemaCheckCmd struct {
	storeFlag `hidden:""` // not needed, but harmless where every command is given one
	File      string      `arg:"" help:"Schema file."`
	Sample    string      `help:"Rows in their order of arrival, in any file that import reads." placeholder:"FILE"`
	Table     string      `help:"Table to check; needed with --sample if the file has several."`
	fileFlags
}

func (c *schemaCheckCmd) Run(ctx context.Context, std *stdio) error {
	file, err := readSchemaFile(c.File)
	if err != nil {
		return err
	}
	tables := file.Tables
	if c.Table != "" {
		if tables = []*layout.Table{file.Table(store.CanonicalName(c.Table))}; tables[0] == nil {
			return fmt.Errorf("%s has no table %q", c.File, c.Table)
		}
	}
	if c.Sample != "" && len(tables) > 1 {
		return fmt.Errorf("%s has %d tables; name the sample's with --table", c.File, len(tables))
	}
	faults := 0
	for _, t := range tables {
		fmt.Fprintf(std.Out, "%s: key %s, regions: %d\n", t.Name, t.Key, len(t.SplitKeys())+1)
		warnings := t.Advice()
		if c.Sample != "" {
			sample := t.NewSample()
			if faults, err = c.readSample(ctx, t, sample, std); err != nil {
				return fmt.Errorf("%s: %w", c.Sample, err)
			}
			printSpread(std.Out, t, sample)
			warnings = append(warnings, sample.Advice()...)
		}
		for _, warning := range warnings {
			fmt.Fprintln(std.Out, "  warning:", warning)
		}
	}
	if faults > 0 {
		return fmt.Errorf("the sample has %s whose key collides or does not fit", plural.Of(faults, "row"))
	}
	return nil
}

var errSampleFull = errors.New("the sample has enough rows")

func (c *schemaCheckCmd) readSample(ctx context.Context, t *layout.Table, sample *layout.Sample, std *stdio) (faults int, _ error) {
	source, release, err := openSeekable(c.Sample, std.In)
	if err != nil {
		return 0, err
	}
	defer release()
	file, err := intake.Open(ctx, source, t, intake.Options{
		Options:  tabular.Options{Encoding: c.Encoding, Sheet: c.Sheet, Format: c.Format, Separator: string(c.Separator), Quotes: c.Quotes, Columns: c.Columns},
		Spelling: intake.Spelling{DateOrder: c.DateOrder, Decimal: string(c.Decimal), Null: c.Null, DropZeros: c.DropZeros, NoFormulaGuard: c.NoFormulaGuard},
		Ignore:   c.Ignore, KeysOnly: true,
	})
	if err != nil {
		return 0, err
	}
	for _, note := range file.Notes {
		fmt.Fprintln(std.Err, note)
	}
	err = file.Each(ctx, func(row tabular.Row) error {
		entry, fault := file.Entry(row)
		if fault == nil {
			fault = sample.Add(row.Line, entry.Record[:len(t.KeyFields)])
		}
		if fault != nil {
			if faults++; faults <= maxFaultLines {
				fmt.Fprintf(std.Out, "  line %d: %v\n", row.Line, fault)
			}
		}
		if sample.Rows >= maxSampleRows {
			return errSampleFull
		}
		return nil
	})
	if errors.Is(err, errSampleFull) {
		err = nil
	}
	return faults, err
}

func printSpread(out io.Writer, t *layout.Table, sample *layout.Sample) {
	const barWidth = 40
	fmt.Fprintf(out, "  rows: %d, longest key: %s\n", sample.Rows, plural.Of(sample.Longest, "byte"))
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, rows := range sample.Regions {
		start := "the start"
		if i > 0 {
			start = escape.ASCII(t.SplitKeys()[i-1])
		}
		fmt.Fprintf(w, "  region from %s\t%d\t%s\n", start, rows, strings.Repeat("#", barWidth*rows/max(1, slices.Max(sample.Regions))))
	}
	w.Flush()
}
