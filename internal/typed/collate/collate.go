// Package collate compares text as the collations of MySQL and MariaDB do.
//
// A collation gives each character a list of weights, and texts compare by those.
// A [Key] holds a text's weights in bytes that sort alike. Conditions and indexes
// both go by keys, so they cannot disagree.
package collate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// version rises with any change to a table or to the form of keys. It is part of
// [Collation.ID], so the indexes that hold the old keys are built again.
const version = 1

// Collation is one way to compare text. Each name has one, so == compares them.
type Collation struct {
	name string
	*rules
}

// rules is what the names of one collation share.
type rules struct {
	id string
	// pads is PAD SPACE: the shorter text compares as if it went on with spaces.
	pads bool
	// table is nil if the weights are the bytes of UTF-8.
	table func() *table
}

var all = sync.OnceValue(func() (all []*Collation) {
	add := func(pads, tabled bool, names ...string) {
		r := &rules{id: names[0], pads: pads}
		if tabled {
			r.table = sync.OnceValue(func() *table { return load(r.id) })
		}
		for _, name := range names {
			all = append(all, &Collation{name, r})
		}
	}
	add(false, true, "utf8mb4_0900_ai_ci")
	add(false, false, "utf8mb4_0900_bin")
	add(true, true, "utf8mb4_general_ci", "utf8mb3_general_ci", "utf8_general_ci")
	add(true, true, "utf8mb4_unicode_ci", "utf8mb3_unicode_ci", "utf8_unicode_ci")
	add(true, true, "utf8mb4_unicode_520_ci", "utf8mb3_unicode_520_ci", "utf8_unicode_520_ci")
	add(true, true, "utf8mb4_uca1400_ai_ci", "utf8mb3_uca1400_ai_ci")
	add(true, false, "utf8mb4_bin", "utf8mb3_bin", "utf8_bin", "ascii_bin")
	for _, name := range []string{"ascii_general_ci", "latin1_swedish_ci", "latin1_bin", "gbk_chinese_ci", "gbk_bin"} {
		add(true, true, name)
	}
	return all
})

// Named returns the collation that MySQL or MariaDB knows by that name. Its table
// is read when it first compares.
func Named(name string) (*Collation, error) {
	var names []string
	for _, c := range all() {
		if strings.EqualFold(c.name, name) {
			return c, nil
		}
		names = append(names, c.name)
	}
	return nil, fmt.Errorf("the collation %q is not supported; leave it out to compare bytes, or use one of %s", name, strings.Join(names, ", "))
}

// String returns the collation's name, or nothing for nil.
func (c *Collation) String() string {
	if c == nil {
		return ""
	}
	return c.name
}

// ID is the same for two collations only if their keys are, in any release.
func (c *Collation) ID() string { return fmt.Sprintf("%s/%d", c.id, version) }

// Key sorts bytewise as its text does, and no key is the beginning of another. It
// is the weights, of two bytes each or of one in a binary collation, and an end.
//
// Without padding, the end is the weight zero. With it, the end stands for endless
// spaces, so it is a space; and each space is followed by a byte that says whether
// the next other weight is lower, absent or higher.
type Key []byte

const (
	thenLower = iota
	thenNothing
	thenHigher
)

// AppendKey appends the key of text, which is UTF-8.
func (c *Collation) AppendKey(dst []byte, text string) Key {
	var buffer [64]weight
	dst = c.appendWeights(dst, c.weigh(buffer[:0], text))
	if !c.pads {
		return c.appendWeight(dst, 0)
	}
	return append(c.appendWeight(dst, c.space()), thenNothing)
}

// KeyLength returns the length of the key that b starts with, if it holds all of it.
func (c *Collation) KeyLength(b []byte) (n int, ok bool) {
	end := c.AppendKey(nil, "")
	width := len(c.appendWeight(nil, 0))
	for n < len(b) {
		if bytes.HasPrefix(b[n:], end) {
			return n + len(end), true
		}
		if bytes.HasPrefix(b[n:], end[:width]) {
			n++
		}
		n += width
	}
	return 0, false
}

// Fold replaces each character by the first one that LIKE takes for the same. LIKE
// goes character by character and pads nothing, so "ß" is not like "ss" even where
// the two are equal.
func (c *Collation) Fold(text string) string {
	if c == nil || c.table == nil {
		return text
	}
	return strings.Map(c.table().fold, text)
}

// KeyPrefix returns bytes that begin the key of every text which, folded, starts
// with the folded prefix. Other keys may begin with them too.
func (c *Collation) KeyPrefix(prefix string) Key {
	if c.table == nil {
		return c.appendWeights(nil, c.weigh(nil, prefix))
	}
	return c.appendWeights(nil, c.table().leadingWeights(prefix))
}

func (c *Collation) weigh(dst []weight, text string) []weight {
	if c.table != nil {
		return c.table().weigh(dst, text)
	}
	for i := range len(text) {
		dst = append(dst, weight(text[i])+1) // zero is the end, and UTF-8 has no FF
	}
	return dst
}

func (c *Collation) space() weight {
	if c.table == nil {
		return ' ' + 1
	}
	return c.table().space
}

// appendWeights leaves out the spaces at the end, if the collation pads.
func (c *Collation) appendWeights(dst []byte, weights []weight) []byte {
	space, spaces := c.space(), 0
	dst = slices.Grow(dst, 2*len(weights)+3)
	for _, w := range weights {
		if c.pads && w == space {
			spaces++
			continue
		}
		then := byte(thenHigher)
		if w < space {
			then = thenLower
		}
		for ; spaces > 0; spaces-- {
			dst = append(c.appendWeight(dst, space), then)
		}
		dst = c.appendWeight(dst, w)
	}
	return dst
}

func (c *Collation) appendWeight(dst []byte, w weight) []byte {
	if c.table == nil {
		return append(dst, byte(w))
	}
	return append(dst, byte(w>>8), byte(w))
}
