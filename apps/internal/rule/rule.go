// Package rule has the errors with which an application says no. Their text is
// for the person who asked; any other error is a fault, and goes to the log.
package rule

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrForbidden reports that something belongs to another user, or needs a role.
var ErrForbidden = errors.New("forbidden")

// Broken is a sentence that tells a user what was wrong and what to do.
type Broken string

func (b Broken) Error() string { return string(b) }

// Brokenf formats a [Broken].
func Brokenf(format string, args ...any) error { return Broken(fmt.Sprintf(format, args...)) }

// Text checks that s is text of a length, in characters.
func Text(label, s string, least, most int) error {
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	switch n := utf8.RuneCountInString(s); {
	case !utf8.ValidString(s) || strings.ContainsFunc(s, control):
		return Brokenf("%s has characters that cannot be shown. Type it again.", label)
	case n < least:
		return Brokenf("%s cannot be empty.", label)
	case n > most:
		return Brokenf("%s has %d characters; the limit is %d.", label, n, most)
	}
	return nil
}

// Between checks that n is in a range.
func Between(label string, n, least, most int) error {
	if n < least || n > most {
		return Brokenf("%s must be a whole number from %d to %d.", label, least, most)
	}
	return nil
}

// Require checks a rule that has a sentence of its own.
func Require(holds bool, otherwise Broken) error {
	if !holds {
		return otherwise
	}
	return nil
}

// Edit is a field of a form: what it showed, and what it was sent with.
type Edit struct{ Was, Now string }

// Apply changes a stored value only if the user did, so that a form that has been open
// for long undoes nothing. If somebody else has changed it too, it says so, for [Unless].
func (e Edit) Apply(label string, stored *string) (clash string) {
	switch current := strings.TrimSpace(*stored); {
	case e.Now == e.Was || e.Now == current:
	case e.Was == current:
		*stored = e.Now
	case current == "":
		return label + " is now empty. "
	default:
		return label + " is now “" + current + "”. "
	}
	return ""
}

// Unless refuses a form if any of its edits clash.
func Unless(clashes ...string) error {
	all := strings.Join(clashes, "")
	return Require(all == "", Broken("Nothing was saved, since this has changed while your page was open. "+all+"Save again to put yours in its place."))
}
