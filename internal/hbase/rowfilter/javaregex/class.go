package javaregex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/widerow/widerow/filter"
)

var shorthands = map[rune]set{
	'd': spans("09"),
	'w': spans("09AZ__az"),
	's': spans("\t\r  "),
	'h': spans("\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"),
	'v': spans("\n\r\u0085\u0085\u2028\u2029"),
}

var posixClasses = map[string]set{
	"Lower": spans("az"), "Upper": spans("AZ"), "ASCII": spans("\x00\x7f"), "Alpha": spans("AZaz"),
	"Digit": spans("09"), "Alnum": spans("09AZaz"), "Punct": spans("!/:@[`{~"), "Graph": spans("!~"),
	"Print": spans(" ~"), "Blank": spans("\t\t  "), "Cntrl": spans("\x00\x1f\x7f\x7f"),
	"XDigit": spans("09AFaf"), "Space": spans("\t\r  "),
}

var controlEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1B}

// class reads what follows a "[": unions, nested classes and && intersections.
func (t *translator) class() set {
	t.descend()
	negate := t.take("^")
	result, operand := set{}.negated(), set(nil)
	for first := true; ; first = false {
		switch {
		case t.peek() == endOfText:
			t.failf(`a "[" is not closed; write \[ for the character`)
			return nil
		case !first && t.take("]"):
			t.depth--
			if result = result.intersect(operand); negate {
				return result.negated()
			}
			return result
		case t.take("&&"):
			if first || t.peek() == ']' || t.peek() == '&' {
				t.failf("&& needs a class on each side")
			}
			result, operand = result.intersect(operand), nil
		case t.take("["):
			operand = append(operand, t.class()...)
		default:
			operand = append(operand, t.classItem()...)
		}
		if len(operand) > maxPattern {
			t.failf("a character class is too large")
		}
	}
}

func (t *translator) classItem() set {
	low := t.next()
	if low == '\\' {
		if s, ok := t.namedClass(); ok {
			return s
		}
		low = t.escapedRune()
	}
	high := low
	if t.peek() == '-' && !strings.HasPrefix(t.rest, "-]") && !strings.HasPrefix(t.rest, "-[") {
		t.next()
		if high = t.next(); high == '\\' {
			high = t.escapedRune()
		}
		if high < low {
			t.failf("a range in a class runs backwards from %q", low)
			return nil
		}
	}
	return t.folded(span(low, high))
}

// namedClass reads what follows a backslash, if that is a class such as \d or \p{L}.
func (t *translator) namedClass() (set, bool) {
	if t.rest == "" {
		return nil, false
	}
	letter := rune(t.rest[0])
	s, ok := shorthands[unicode.ToLower(letter)]
	if !ok && letter != 'p' && letter != 'P' {
		return nil, false
	}
	t.next()
	switch {
	case ok:
	case t.take("{"):
		s = t.property(t.until("}"))
	default:
		s = t.property(string(t.next()))
	}
	if unicode.IsUpper(letter) {
		return s.negated(), true
	}
	return s, true
}

var propertyName = regexp.MustCompile(`^(Is|sc=|script=|gc=|general_category=)?(.*)$`)

func (t *translator) property(name string) set {
	ignoreCase := t.has(filter.CaseInsensitive)
	if s, ok := posixClasses[name]; ok {
		if ignoreCase && (name == "Lower" || name == "Upper") {
			return posixClasses["Alpha"]
		}
		return s
	}
	if strings.EqualFold(strings.ReplaceAll(name, "_", ""), "InCJKUnifiedIdeographs") {
		return span(0x4E00, 0x9FFF)
	}
	if parts := propertyName.FindStringSubmatch(name); parts != nil {
		prefix, bare := parts[1], parts[2]
		if ignoreCase && (bare == "Lu" || bare == "Ll" || bare == "Lt") {
			bare = "LC"
		}
		if table := unicode.Categories[bare]; table != nil {
			return setOf(table)
		}
		for script, table := range unicode.Scripts {
			if prefix != "" && strings.EqualFold(script, bare) {
				return setOf(table)
			}
		}
	}
	t.failf(`\p{%s} is not supported; use a category such as \p{L}, a script such as \p{IsHan}, or a range`, name)
	return nil
}

var (
	octalDigits = regexp.MustCompile(`^(?:[0-3][0-7]{2}|[0-7]{1,2})`)
	lowEscape   = regexp.MustCompile(`^\\u[dD][c-fC-F]`)
)

// escapedRune reads what follows a backslash, which must stand for one character.
func (t *translator) escapedRune() rune {
	r := t.next()
	switch {
	case controlEscapes[r] != 0:
		return controlEscapes[r]
	case r == '0':
		return t.number(t.digits(len(octalDigits.FindString(t.rest))), 8)
	case r == 'x' && t.take("{"):
		return t.number(t.until("}"), 16)
	case r == 'x':
		return t.number(t.digits(2), 16)
	case r == 'u':
		if r = t.number(t.digits(4), 16); utf16.IsSurrogate(r) && lowEscape.MatchString(t.rest) {
			t.take(`\u`)
			return utf16.DecodeRune(r, t.number(t.digits(4), 16))
		}
	case r == 'c' && t.rest != "":
		return t.next() ^ 64
	case r == endOfText:
		t.failf(`it ends with a backslash; write \\ for the character`)
		return 0
	case r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		t.failf(`the escape \%c is not supported here`, r)
	}
	return r
}

func (t *translator) digits(n int) (digits string) {
	if n <= len(t.rest) {
		digits, t.rest = t.rest[:n], t.rest[n:]
	}
	return digits
}

func (t *translator) number(digits string, base int) rune {
	n, err := strconv.ParseUint(digits, base, 31)
	if err != nil || n > unicode.MaxRune {
		t.failf(`an escape has the bad character code %q; write it like \x7F, \u4E2D or \017`, digits)
		return 0
	}
	return rune(n)
}

// folded adds the other letter cases of one range, if the flags ask for that.
// Without UnicodeCase, Java folds only ASCII.
func (t *translator) folded(s set) set {
	if !t.has(filter.CaseInsensitive) {
		return s
	}
	limit := rune(unicode.MaxASCII)
	if t.has(filter.UnicodeCase) {
		limit = unicode.MaxRune
	}
	low, high := s[0].low, min(s[0].high, limit)
	for _, cased := range unicode.CaseRanges {
		for r := max(low, rune(cased.Lo)); r <= min(high, rune(cased.Hi)); r++ {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other <= limit && (other < low || other > high) {
					s = append(s, interval{other, other})
				}
			}
		}
	}
	return s
}
