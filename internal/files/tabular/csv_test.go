package tabular

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func splitAll(text, separator, quotes string) (records [][]string, _ error) {
	for s := (&Reader{sample: text}).newCSVSplitter(strings.NewReader(text), separator, quotes); ; {
		row, err := s.next()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err = errors.Join(err, row.Fault); err != nil {
			return nil, err
		}
		records = append(records, texts(row.Values))
	}
}

func FuzzSplitterAgreesWithEncodingCSV(f *testing.F) {
	for _, seed := range []string{"a,b\n\n\"c\n\"\"\",\n", `"a"b`, `a, "b`, ",\n\"\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := splitAll(text, ",", QuotesEnclose)
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		// It changes carriage returns, and refuses some quotes that we read.
		if want, refused := reference.ReadAll(); refused == nil && !strings.Contains(text, "\r") && (err != nil || !slices.EqualFunc(got, want, slices.Equal)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func FuzzEnclosedValuesComeBackUnchanged(f *testing.F) {
	f.Add("a\r\nb", "\"\r")
	f.Add(" :: ", "\n\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		enclose := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			got, err := splitAll("x"+ending+enclose(a)+"::"+enclose(b)+ending, "::", QuotesEnclose)
			if err != nil || len(got) != 2 || !slices.Equal(got[1], []string{a, b}) {
				t.Errorf("with the ending %q, got %q, %v", ending, got, err)
			}
		}
	})
}
