package intake

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/files/tabular"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
)

const (
	// A key is sought among this many leading columns, in this many rows.
	keyColumns = 6
	keyRows    = 100_000
)

// guesses are tried in this order. A column gets the first that holds all its values.
var guesses = []value.Type{
	{Kind: value.Int64}, {Kind: value.Decimal}, {Kind: value.Double}, {Kind: value.Bool},
	{Kind: value.Date}, {Kind: value.DateTime}, {Kind: value.DateTime, Scale: 6}, {Kind: value.Timestamp, Scale: 6},
}

// code matches digits that are no quantity: a number would lose their leading zeros or plus.
var code = regexp.MustCompile(`^(0\d|\+)|^\d{16,}$`)

// profile is what a column's values have in common.
type profile struct {
	possible []value.Type
	values   int64
	nested   bool // all are JSON arrays or objects
	negative bool
}

// Propose reads a file and returns a schema that would take it.
func Propose(ctx context.Context, source io.ReadSeeker, table string, opts Options) (*layout.File, error) {
	var profiles []*profile
	var rows int64
	keys := newKeyFinder()
	r, err := walk(ctx, source, opts.Options, func(r *tabular.Reader, row tabular.Row) error {
		for len(profiles) < len(r.Columns) {
			profiles = append(profiles, &profile{possible: slices.Clone(guesses), nested: true})
		}
		if row.Fault == nil {
			for i, v := range row.Values {
				profiles[i].see(v, opts.Spelling)
			}
			if rows++; rows <= keyRows {
				keys.see(row.Values)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if rows == 0 {
		return nil, errors.New("the file has no rows to propose a schema from")
	}
	usable := func(i int) bool {
		return i < len(profiles) && profiles[i].values == rows && !profiles[i].nested && !opts.ignores(r.Columns[i])
	}
	key, unique := keys.choose(usable)
	t := &layout.Table{Name: table, Families: []*layout.Family{{Name: "d"}}}
	t.Comment = fmt.Sprintf("Proposed from %s. Check the types, and put first in the key what you will search by.", plural.Of(rows, "row"))
	if !unique {
		t.Comment += "\nNo leading columns tell all rows apart: choose the key yourself, or repeats will be rejected."
	}
	var recipe []string
	taken := map[string]bool{}
	for i, p := range profiles {
		if opts.ignores(r.Columns[i]) || p.values == 0 && r.Columns[i] == fmt.Sprint("column ", i+1) {
			continue
		}
		c := &layout.Column{Name: fieldName(r.Columns[i]), Type: p.bestType()}
		if taken[fold(c.Name)] {
			return nil, fmt.Errorf("two columns are named %q; rename one", r.Columns[i])
		}
		taken[fold(c.Name)] = true
		if slices.Contains(key, i) {
			t.KeyFields, recipe = append(t.KeyFields, c), append(recipe, "{"+c.Name+p.keyStep()+"}")
		} else {
			t.Families[0].Columns = append(t.Families[0].Columns, c)
		}
	}
	t.Key = strings.Join(recipe, ":")
	file := &layout.File{Tables: []*layout.Table{t}}
	return file, file.Compile()
}

func (p *profile) see(v tabular.Value, s Spelling) {
	if s.isNull(v, false) || v.Text == mysqlNull {
		return
	}
	p.values++
	p.nested = p.nested && v.Kind == tabular.Literal && strings.ContainsAny(v.Text[:1], "[{")
	p.negative = p.negative || strings.HasPrefix(v.Text, "-")
	text := tidy(v.Text)
	// A spreadsheet's dates are numbers, and only their look says otherwise.
	looksDated := strings.ContainsAny(strings.TrimPrefix(text, "-"), "-/:年") || v.Kind != tabular.Number && strings.Count(text, ".") == 2
	p.possible = slices.DeleteFunc(p.possible, func(t value.Type) bool {
		if t.Numeric() && (code.MatchString(text) && v.Kind != tabular.Literal || v.Kind == tabular.Number && looksDated) || t.Dated() && v.Kind == tabular.Number && !looksDated {
			return true
		}
		return !slices.ContainsFunc([]Spelling{{"dmy", ".", s.Null}, {"mdy", ",", s.Null}}, func(s Spelling) bool {
			_, err := s.convert(t, v)
			// A column of 1.0 and 2.0 is meant for fractions.
			return err == nil && (!t.Integer() || !strings.Contains(text, "."))
		})
	})
}

func (p *profile) bestType() value.Type {
	switch {
	case p.values > 0 && p.nested:
		return value.Type{Kind: value.JSON}
	case p.values > 0 && len(p.possible) > 0:
		return p.possible[0]
	}
	return value.Type{Kind: value.String}
}

// keyStep makes a key's bytes sort as its values do.
func (p *profile) keyStep() string {
	switch t := p.bestType(); {
	case t.Integer() && !p.negative:
		return "|pad 19"
	case t.Numeric():
		return "|ordered"
	}
	return ""
}

func fieldName(column string) string {
	words := strings.FieldsFunc(column, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := strings.Join(words, "_")
	if name == "" || unicode.IsDigit([]rune(name)[0]) {
		return "_" + name
	}
	return name
}

// keyFinder learns which leading runs of columns have no repeats.
type keyFinder struct {
	seen [keyColumns]map[uint64]bool // by the run's last column; nil once it has repeated
	seed maphash.Seed
}

func newKeyFinder() *keyFinder {
	k := &keyFinder{seed: maphash.MakeSeed()}
	for i := range k.seen {
		k.seen[i] = map[uint64]bool{}
	}
	return k
}

func (k *keyFinder) see(values []tabular.Value) {
	var hash uint64
	for i := range min(len(values), keyColumns) {
		hash = maphash.Comparable(k.seed, [2]uint64{hash, maphash.String(k.seed, values[i].Text)})
		if k.seen[i] != nil && !k.seen[i][hash] {
			k.seen[i][hash] = true
		} else {
			k.seen[i] = nil
		}
	}
}

// choose returns the shortest run that is unique, or else the first usable column.
func (k *keyFinder) choose(usable func(column int) bool) (key []int, unique bool) {
	for i := 0; i < keyColumns && usable(i); i++ {
		if key = append(key, i); k.seen[i] != nil {
			return key, true
		}
	}
	for i := range tabular.MaxColumns {
		if usable(i) {
			return []int{i}, false
		}
	}
	return []int{0}, false
}
