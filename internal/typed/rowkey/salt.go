package rowkey

// SaltLength returns how many bytes at the start of each key only spread the rows.
// What follows them still tells rows apart, and gives their order.
func (r *Recipe) SaltLength() int {
	if first := r.parts[0]; first.bucketed() {
		return len(r.lead) + len(first.appendBucket(nil, 0)) + len(first.tail)
	}
	return 0
}
