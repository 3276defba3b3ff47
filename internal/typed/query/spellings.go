package query

import (
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// maxSpellings bounds the seeks that precede a Distinct over collated fields.
const maxSpellings = 1024

// checkSpellings lets Distinct, which groups by the key's bytes, take fields with a
// collation. That is right as long as no value of theirs is stored in two spellings.
func (r *Result) checkSpellings() error {
	t, last := r.layout, -1
	if r.group == nil {
		return nil
	}
	distinct, _ := t.Field(r.query.Distinct)
	for i, c := range t.KeyFields[:distinct.Position+1] {
		if c.Collation != nil {
			last = i
		}
	}
	if last < 0 {
		return nil
	}
	refuse := func(why string, args ...any) error {
		return store.Invalidf("table %q: Distinct goes by the key's bytes, but %s has a collation, and "+why, append([]any{t.Name, t.Fields[last].Name}, args...)...)
	}
	cut, seen := t.Recipe.Group(last), map[string]bool{}
	if cut == nil {
		return refuse("its values do not lie together")
	}
	scan := store.Scan{Limit: 1, Select: store.Select{Filter: filter.And{filter.FirstKeyOnly{}, filter.KeyOnly{}}}}
	for range maxSpellings + 1 {
		var key []byte
		for row, err := range r.view.Scan(r.ctx, t.Name, scan) {
			if key = row.Key; err != nil {
				return err
			}
		}
		if key == nil {
			return nil
		}
		if values := t.NewRecord(); t.Recipe.Decode(values, key) == nil { // reading will report any other key
			var weights []byte
			for i, f := range t.Fields[:last+1] {
				weights = f.Type.AppendOrdered(weights, values[i])
			}
			if seen[string(weights)] {
				return refuse("%q is stored in another spelling too", values[last])
			}
			seen[string(weights)] = true
		}
		if scan.Start = cell.PrefixEnd(cut(key)); scan.Start == nil {
			return nil
		}
	}
	return refuse("more than %d values", maxSpellings)
}
