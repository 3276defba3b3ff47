// Package meter lets a server refuse a read while the store is still gathering
// it. The meter travels in the context, so no interface in between knows of it.
package meter

import "context"

// Step is how many bytes a read gathers between two calls of its meter, and so
// how large it gets without any.
const Step = 16 << 10

// Meter hears of the memory that a read takes.
type Meter interface {
	// Reading announces more bytes of memory, with which the present row, or piece
	// of one, has rowBytes of cells. An error ends the read.
	Reading(rowBytes, more int) error
}

// Key is the context key of a [Meter].
type Key struct{}

// From returns the context's meter, or nil.
func From(ctx context.Context) Meter {
	m, _ := ctx.Value(Key{}).(Meter)
	return m
}
