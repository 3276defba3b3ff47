package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/encoding/unicode"

	"github.com/widerow/widerow/internal/escape"
	"github.com/widerow/widerow/internal/layout"
)

const (
	maxSampleRows = 1_000_000
	maxFaultLines = 20
)

type schemaCheckCmd struct {
	storeFlag `hidden:""` // not needed, but harmless where every command is given one
	File      string      `arg:"" help:"Schema file."`
	Sample    string      `help:"CSV file of rows in their order of arrival, with a header that names the key's fields." placeholder:"FILE"`
	Table     string      `help:"Table to check; needed with --sample if the file has several."`
}

func (c *schemaCheckCmd) Run(_ context.Context, std *stdio) error {
	file, err := readSchemaFile(c.File)
	if err != nil {
		return err
	}
	tables := file.Tables
	if c.Table != "" {
		if tables = []*layout.Table{file.Table(c.Table)}; tables[0] == nil {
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
			if faults, err = c.readSample(t, sample, std.Out); err != nil {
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
		return fmt.Errorf("%d of the sample's rows collide or do not fit the key", faults)
	}
	return nil
}

func (c *schemaCheckCmd) readSample(t *layout.Table, sample *layout.Sample, out io.Writer) (faults int, _ error) {
	file, err := os.Open(c.Sample)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	rows := csv.NewReader(unicode.UTF8BOM.NewDecoder().Reader(file))
	header, err := rows.Read()
	if err != nil {
		return 0, fmt.Errorf("reading the header: %w", err)
	}
	columns, err := keyColumns(t, header)
	for n := 0; n < maxSampleRows && err == nil; n++ {
		var row []string
		if row, err = rows.Read(); err != nil {
			break
		}
		line, _ := rows.FieldPos(0)
		if fault := addSampleRow(t, sample, line, columns, row); fault != nil {
			if faults++; faults <= maxFaultLines {
				fmt.Fprintf(out, "  line %d: %v\n", line, fault)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return faults, err
}

// keyColumns returns the place in the header of each of the key's fields.
func keyColumns(t *layout.Table, header []string) (columns []int, _ error) {
	for _, key := range t.KeyFields {
		i := slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), key.Name) })
		if i < 0 {
			return nil, fmt.Errorf("its first line has no column %q; give comma-separated UTF-8 with the key's fields in the header", key.Name)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

func addSampleRow(t *layout.Table, sample *layout.Sample, line int, columns []int, row []string) (err error) {
	values := make([]any, len(columns))
	for i, key := range t.KeyFields {
		if values[i], err = key.Type.Parse(row[columns[i]]); err != nil {
			return fmt.Errorf("%s: %w", key.Name, err)
		}
	}
	return sample.Add(line, values)
}

func printSpread(out io.Writer, t *layout.Table, sample *layout.Sample) {
	const barWidth = 40
	fmt.Fprintf(out, "  rows: %d, longest key: %d bytes\n", sample.Rows, sample.Longest)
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
