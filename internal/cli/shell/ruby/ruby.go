// Package ruby runs the part of Ruby that HBase shell scripts use: literals,
// variables, arithmetic, conditions, loops, blocks, and common methods of
// numbers, strings, arrays, hashes and ranges. Anything else is an [Error] that
// says where.
//
// A [Parser] pulls lines only as a statement needs them, so a script streams and
// a command can read its answer from the next line. An [Interpreter] leaves every
// name that it does not know to its [Host].
package ruby

import (
	"context"
	"errors"
	"fmt"
)

// Limits on a script. They are far above what real scripts need.
const (
	// MaxNesting bounds brackets, blocks and interpolations inside one another.
	MaxNesting = 100
	// MaxString bounds a string, a statement's text, and the text in one array.
	MaxString = 128 << 20
	// MaxElements bounds an array or a hash. A loop over a range has no bound.
	MaxElements = 1_000_000

	maxTokens = 4 * MaxElements // in one statement
	maxChain  = 10_000          // operators and calls applied to one another
)

// Position is a place in a script. Both numbers start at 1; columns count characters.
type Position struct{ Line, Column int }

// Error is a failure at a place in a script.
type Error struct {
	Position
	Err error
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// ErrIncomplete reports input that ends in the middle of a statement.
var ErrIncomplete = errors.New("the input ends")

// at gives err a position, unless it has a more exact one.
func at(pos Position, err error) error {
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	return &Error{pos, err}
}

// Host supplies the commands and constants of a script.
type Host interface {
	// Call runs a method that has no receiver.
	Call(ctx context.Context, call Call) (Value, error)
	Constant(name string) (Value, bool)
}

// Object is a value that the host defines.
type Object interface {
	fmt.Stringer
	// Call runs a method, or returns [NoMethod].
	Call(ctx context.Context, call Call) (Value, error)
}

// Call is a method call with its evaluated arguments.
type Call struct {
	Name string
	Args Args
	// InLoop is set inside a loop or a block.
	InLoop bool
}

// NoMethod reports that a value lacks a method.
func NoMethod(receiver Value, name string) error {
	return fmt.Errorf("%s has no method %q in this shell", Describe(receiver), name)
}
