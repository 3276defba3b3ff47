package history

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/widerow/widerow/store"
)

// Subject is a store that holds an empty table made from [Generator.Table].
type Subject struct {
	Name  string
	Data  store.Data
	Table string
}

// Difference reports that a subject answered otherwise than the judge.
type Difference struct {
	Seed           uint64
	Step           int
	Op             Op
	Judge, Subject string
	Want, Got      Answer
}

func (d *Difference) Error() string {
	want, got, same := d.Want.Text, d.Got.Text, 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	same = strings.LastIndexAny(want[:same], " \n") + 1
	row, _, _ := strings.Cut(want[strings.LastIndexByte(want[:same], '\n')+1:same], " ")
	return fmt.Sprintf("seed %d, step %d:\n%v\nboth answer (last in row %s) %s\nthen %s (error: %v) has %.200s\nbut %s (error: %v) has %.200s",
		d.Seed, d.Step, d.Op, row, readable(want[max(0, same-200):same]),
		d.Judge, d.Want.Err, readable(want[same:]), d.Subject, d.Got.Err, readable(got[same:]))
}

func readable(text string) string { return strings.ReplaceAll(text, "\n", " | ") }

// Tally counts what the judge was asked, and what it answered.
type Tally struct{ Ops, Reads, Cells, Errors int }

// Add adds another tally to t.
func (t *Tally) Add(other Tally) {
	*t = Tally{t.Ops + other.Ops, t.Reads + other.Reads, t.Cells + other.Cells, t.Errors + other.Errors}
}

// maxDifferences is how many reads may differ before a comparison gives up.
const maxDifferences = 3

// Compare sends the generator's next ops to the judge and to each subject. Its error
// joins the first few differences, each a [*Difference]; one in a write is the last.
func Compare(ctx context.Context, g *Generator, ops int, judge Subject, subjects ...Subject) (Tally, error) {
	var tally Tally
	var differences []error
	for tally.Ops < ops && len(differences) < maxDifferences {
		op := g.Next()
		reads := op.Scan != nil || op.Gets != nil
		want := op.Do(ctx, judge.Data, judge.Table)
		tally.Add(Tally{Ops: 1, Cells: want.Cells})
		if reads {
			tally.Reads++
		}
		if want.Err != nil {
			tally.Errors++
		}
		for _, s := range subjects {
			if got := op.Do(ctx, s.Data, s.Table); got.Text != want.Text {
				differences = append(differences, &Difference{Seed: g.seed, Step: g.step, Op: op, Judge: judge.Name, Subject: s.Name, Want: want, Got: got})
				if !reads {
					return tally, errors.Join(differences...)
				}
				break
			}
		}
	}
	return tally, errors.Join(differences...)
}
