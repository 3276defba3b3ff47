// Package idl holds the messages, client and processor that are generated from
// hbase.thrift.
package idl

import (
	"iter"
	"maps"
	"slices"
)

//go:generate ./generate.sh

// inOrder is how the generated code walks a map that it writes. HBase sends a
// row's columns sorted, and Python's dictionaries show users that order.
func inOrder[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
