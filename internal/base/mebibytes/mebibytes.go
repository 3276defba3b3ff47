// Package mebibytes rounds sizes for the places where HBase reports whole mebibytes.
package mebibytes

// Of rounds a size in bytes as HBase does: down, but never from something to
// nothing, since programs take a size of 0 to mean "empty".
func Of(size int64) int64 {
	if size <= 0 {
		return 0
	}
	return max(size>>20, 1)
}
