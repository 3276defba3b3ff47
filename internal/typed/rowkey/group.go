package rowkey

import "slices"

// Group returns a function that cuts a key after a field, so that the keys which
// agree up to that field are those with that prefix. It returns nil if they do not
// lie together, because of a salt or a hash of later fields, or if the field is the last.
func (r *Recipe) Group(field int) func(key []byte) []byte {
	end := slices.IndexFunc(r.parts, func(p *part) bool { return !p.derived() && p.fields[0] == field })
	if end < 0 || field == len(r.Fields)-1 {
		return nil
	}
	parts := r.parts[:end+1]
	if slices.ContainsFunc(parts, func(p *part) bool { return p.bucketed() || slices.Max(p.fields) > field }) {
		return nil
	}
	return func(key []byte) []byte {
		n := min(len(r.lead), len(key))
		for _, p := range parts {
			size, ok := p.length(key[n:])
			if !ok { // a foreign key is a group of its own
				return key
			}
			n += size
		}
		return key[:n]
	}
}
