package typed

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/rowkey"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// path is the way to a query's rows: by their key, or through an index.
type path struct {
	search *rowkey.Search
	index  *layout.Index
	stale  []string // better indexes that could not be used
}

// rank orders paths: whole keys, then unique values, then the most that is known.
func (p path) rank() int {
	const wholeKey, uniqueValue = 2000, 1000
	switch {
	case p.search.Complete() && p.index == nil:
		return wholeKey
	case p.search.Complete() && p.index.Unique:
		return uniqueValue
	}
	return p.search.Strength
}

func (r *Result) pathBy(x *layout.Index, recipe *rowkey.Recipe, fields []*layout.Field) path {
	sets := make([]value.Set, len(fields))
	for i, f := range fields {
		sets[i] = r.condition.Allows(f)
	}
	return path{search: recipe.Search(sets), index: x}
}

func (r *Result) choosePath(pinned []byte) error {
	t := r.table.layout
	r.path = r.pathBy(nil, t.Recipe, t.Fields[:len(t.KeyFields)])
	if r.group != nil || r.after != nil && len(pinned) == 0 && r.query.Index == "" {
		return nil
	}
	v, err := r.table.view(r.ctx)
	if err != nil {
		return err
	}
	forced := r.query.Index != "" || len(pinned) > 0
	candidates := r.indexPaths(v, pinned, forced)
	switch {
	case len(candidates) > 0:
	case r.query.Index != "" && v.Index(r.query.Index) == nil:
		return store.Invalidf("table %q has no index %q; widerow schema show lists its indexes", t.Name, r.query.Index)
	case r.after != nil:
		return store.Invalidf("table %q: the cursor is from another index, or from one that has changed; start again without it", t.Name)
	case forced:
		return store.Invalidf("table %q: the fields of index %q have changed since it was opened; open it again", t.Name, r.query.Index)
	default:
		return nil
	}
	ready, err := r.table.ready(r.ctx, v)
	if err != nil {
		return err
	}
	for _, p := range candidates {
		if ready[p.index.Name] {
			r.search, r.index = p.search, p.index
			return nil
		}
		r.stale = append(r.stale, p.index.Name)
	}
	if forced {
		return fmt.Errorf("table %q, index %q: %w", t.Name, r.stale[0], ErrStale)
	}
	return nil
}

// indexPaths returns the index that was asked for, or else those that are better
// than the key, best first.
func (r *Result) indexPaths(v *view, pinned []byte, forced bool) (paths []path) {
	for _, x := range v.Indexes {
		if v.Table != r.table.layout {
			x = r.table.layout.Adopt(x)
		}
		if x == nil || r.query.Index != "" && x.Name != r.query.Index || r.after != nil && !bytes.Equal(x.ID, pinned) {
			continue
		}
		// Rows whose first field is NULL have no entry.
		covers := x.Fields[0].Family == nil || !r.condition.Allows(x.Fields[0]).Null
		if p := r.pathBy(x, x.Recipe, x.Fields); forced || covers && p.rank() > r.rank() {
			paths = append(paths, p)
		}
	}
	slices.SortStableFunc(paths, func(a, b path) int { return b.rank() - a.rank() })
	return paths
}

// FullScan reports whether nothing narrows the rows that the query reads.
func (r *Result) FullScan() bool { return len(r.search.Narrowed) == 0 && r.group == nil }

// Stale names the indexes that would have served the query if they were ready.
func (r *Result) Stale() []string { return r.stale }

// Plan says in a few lines how the query finds its rows.
func (r *Result) Plan() string {
	source, narrowed := "table "+r.table.name, strings.Join(r.search.Narrowed, ", ")
	if r.index != nil {
		source = "index " + r.index.Name
	}
	var lines []string
	switch {
	case r.FullScan():
		lines = append(lines, "full scan of "+source)
	case len(r.search.Narrowed) == 0:
		lines = append(lines, "scan of "+source)
	case r.search.Complete() && r.index == nil:
		lines = append(lines, fmt.Sprintf("get from %s by %s", source, narrowed))
	case len(r.search.Skipped) > 0:
		lines = append(lines, fmt.Sprintf("skip scan of %s by %s, for each stored %s", source, narrowed, strings.Join(r.search.Skipped, ", ")))
	default:
		lines = append(lines, fmt.Sprintf("key ranges of %s by %s", source, narrowed))
	}
	if n := len(r.search.Buckets()); n > 1 {
		lines = append(lines, fmt.Sprintf("merge of %d salt buckets", n))
	}
	if r.group != nil {
		lines = append(lines, "a seek to the next "+r.query.Distinct+" after each row")
	}
	if r.index != nil {
		lines = append(lines, "get of each entry's row from table "+r.table.name)
	}
	if _, tested := r.selection(); len(tested) > 0 {
		lines = append(lines, "the store filters by "+strings.Join(tested, ", "))
	}
	for _, name := range r.stale {
		lines = append(lines, fmt.Sprintf("index %s is stale and not used; run widerow index rebuild %s", name, r.table.name))
	}
	return strings.Join(lines, "\n")
}

// Explain reads the result to its end, and adds what that took to the plan.
func (r *Result) Explain() (string, error) {
	if _, err := r.Count(); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s\nrows read: %d, returned: %d", r.Plan(), r.Read, r.Returned), nil
}

// selection says what to read of a data row, and which fields the store tests.
// The store may let more through: the whole condition is checked afterwards.
func (r *Result) selection() (s store.Select, tested []string) {
	t := r.table.layout
	var filters filter.And
	witnessed := false // a row that passes has a cell in a wanted family
	for _, f := range t.Fields {
		if !r.wanted[f.Position] || f.Family == nil || f.Dynamic() {
			continue
		}
		set := r.condition.Allows(f)
		witnessed = witnessed || !set.Null
		if tests := pushDown(f, set, r.query.Reverse); len(tests) > 0 && r.index == nil && !r.search.Complete() {
			filters, tested = append(filters, tests...), append(tested, f.Name)
		}
	}
	if witnessed {
		s.Families = familiesOf(t, r.wanted)
	} else if f := valuesOnlyOf(t, r.wanted); f != nil {
		filters = append(filters, f)
	}
	if len(filters) > 0 {
		s.Filter = filters
	}
	return s, tested
}

// pushDown returns filters for a column whose bytes compare as its values do.
// Numbers and dates as text do not, and other writers spell them in many ways.
func pushDown(f *layout.Field, set value.Set, reverse bool) (tests []filter.Filter) {
	codec := f.Column.Codec
	if set.Null || len(set.Intervals) == 0 || set.Collated() || !f.Type.Verbatim() && (!codec.Binary() || !f.Type.Integer()) {
		return nil
	}
	low, high := set.Intervals[0].Low, set.Intervals[len(set.Intervals)-1].High
	// Java's negative numbers sort after all others.
	if f.Type.Signed() && (low == nil || low.(int64) < 0 && (high == nil || high.(int64) >= 0)) {
		return nil
	}
	for i, bound := range []any{low, high} {
		if bound != nil {
			operand, _ := codec.Append(nil, bound) // these codecs hold any value
			tests = append(tests, filter.SingleColumnValue{
				Family: f.Family.Name, Qualifier: f.Column.Stored,
				Op: []filter.Op{filter.GreaterOrEqual, filter.LessOrEqual}[i], Comparator: filter.Binary{Value: operand},
				DropIfMissing: !reverse, // HBase refuses it in a reversed scan of several families
			})
		}
	}
	return tests
}

// familiesOf returns the families that hold the wanted fields.
func familiesOf(t *layout.Table, wanted []bool) (families []string) {
	for _, f := range t.Fields {
		if wanted[f.Position] && f.Family != nil {
			if families = append(families, f.Family.Name); f.Dynamic() && !t.Plain {
				families = append(families, layout.Reserved)
			}
		}
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// valuesOnlyOf returns a filter that empties the cells of families that hold no
// wanted field. Leaving them out would hide a row whose wanted fields are NULL.
func valuesOnlyOf(t *layout.Table, wanted []bool) filter.Filter {
	if wanted == nil {
		return nil
	}
	var kept filter.Or
	var emptied filter.And
	families := slices.DeleteFunc(familiesOf(t, wanted), func(name string) bool { return name == layout.Reserved })
	for _, name := range families {
		kept = append(kept, filter.Family{Op: filter.Equal, Comparator: filter.Binary{Value: []byte(name)}})
		emptied = append(emptied, filter.Family{Op: filter.NotEqual, Comparator: filter.Binary{Value: []byte(name)}})
	}
	switch len(families) {
	case len(t.Families):
		return nil
	case 0:
		return filter.KeyOnly{}
	}
	return append(kept, append(emptied, filter.KeyOnly{}))
}
