// Package figures sums up the runs of a comparison and prints them as Markdown.
package figures

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Runs holds one measurement from each run.
type Runs []float64

// Median returns the middle run, or the mean of the middle two.
func (r Runs) Median() float64 {
	sorted := slices.Sorted(slices.Values(r))
	return (sorted[(len(r)-1)/2] + sorted[len(r)/2]) / 2
}

// String gives the median and, for several runs, the lowest and highest.
func (r Runs) String() string {
	if len(r) == 1 {
		return Number(r[0])
	}
	return fmt.Sprintf("%s (%s–%s)", Number(r.Median()), Number(slices.Min(r)), Number(slices.Max(r)))
}

// Number rounds to three significant digits, and separates thousands.
func Number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	for i := len(text) - 3; i > 0 && math.Abs(rounded) >= 1000; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Verdict sets a ratio beside the least that its target asks for.
func Verdict(ratio, target float64) string {
	if ratio < target {
		return fmt.Sprintf("%s× | %s×, **missed**", Number(ratio), Number(target))
	}
	return fmt.Sprintf("%s× | %s×", Number(ratio), Number(target))
}

// Header begins a table.
func Header(w io.Writer, columns ...string) {
	fmt.Fprintln(w)
	Row(w, columns...)
	fmt.Fprintln(w, "|"+strings.Repeat("---|", len(columns)))
}

// Row writes one line of a table.
func Row(w io.Writer, cells ...string) { fmt.Fprintln(w, "| "+strings.Join(cells, " | ")+" |") }
