package javaregex

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/widerow/widerow/filter"
)

const (
	knownFlags = filter.UnicodeCase<<1 - 1
	endOfText  = rune(-1)
	word       = `[\p{L}\p{Nd}_]` // for \b only; \w is ASCII
	lineBreak  = `[\n\r\u0085\u2028\u2029]`
	notInCRLF  = `(?!(?<=\r)\n)`
)

var inlineFlags = map[rune]filter.RegexFlags{
	'd': filter.UnixLines, 'i': filter.CaseInsensitive, 'x': filter.Comments,
	'm': filter.Multiline, 's': filter.DotAll, 'u': filter.UnicodeCase,
}

// translator reads a Java pattern by recursive descent. Its first error empties
// the rest of the input, so that every loop ends.
type translator struct {
	rest          string
	flags         filter.RegexFlags
	groups, depth int
	names         map[string]int
	size          int
	err           error
}

func translate(pattern string, flags filter.RegexFlags) (string, error) {
	if flags&^knownFlags != 0 {
		return "", fmt.Errorf("the flags CANON_EQ and UNICODE_CHARACTER_CLASS are not supported (got %d); name classes such as \\p{L} instead", flags)
	}
	t := translator{flags: flags, names: map[string]int{}, rest: expandQuotes(pattern)}
	if t.has(filter.Literal) {
		t.rest = quote(pattern)
	}
	out := t.alternatives()
	if t.rest != "" {
		t.failf(`a ")" closes no group; write \) for the character`)
	}
	return out, t.err
}

var escapeOrQuoted = regexp.MustCompile(`(?s)\\Q(.*?)(?:\\E|$)|\\.`)

// expandQuotes replaces each \Q...\E with an escape for each character.
func expandQuotes(pattern string) string {
	return escapeOrQuoted.ReplaceAllStringFunc(pattern, func(match string) string {
		if text, ok := strings.CutPrefix(match, `\Q`); ok {
			return quote(strings.TrimSuffix(text, `\E`))
		}
		return match
	})
}

func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		fmt.Fprintf(&out, `\x{%X}`, r)
	}
	return out.String()
}

func (t *translator) failf(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	t.rest = ""
}

func (t *translator) has(flag filter.RegexFlags) bool { return t.flags&flag != 0 }

func (t *translator) next() rune {
	if t.rest == "" {
		return endOfText
	}
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

// peek returns the next byte that is not part of a comment.
func (t *translator) peek() rune {
	for t.has(filter.Comments) {
		if t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r"); !strings.HasPrefix(t.rest, "#") {
			break
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
	if t.rest == "" {
		return endOfText
	}
	return rune(t.rest[0])
}

func (t *translator) take(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

// until consumes the text before a closing character, and that character.
func (t *translator) until(closing string) string {
	text, rest, ok := strings.Cut(t.rest, closing)
	if t.rest = rest; !ok {
		t.failf("a closing %q is missing", closing)
	}
	return text
}

func (t *translator) descend() {
	if t.depth++; t.depth > maxNesting {
		t.failf("it is nested more than %d deep", maxNesting)
	}
}

func (t *translator) alternatives() string {
	var out strings.Builder
	for t.peek() != endOfText && t.peek() != ')' {
		if t.take("|") {
			out.WriteByte('|')
		} else if atom := t.atom(); atom != "" {
			out.WriteString(t.repeated(atom))
		}
	}
	return out.String()
}

var quantifier = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})`)

func (t *translator) repeated(atom string) string {
	if !strings.ContainsRune("*+?{", t.peek()) {
		return atom
	}
	count := quantifier.FindString(t.rest)
	if !t.take(count) || count == "" {
		t.failf(`a "{" starts no count such as {2,5}; write \{ for the character`)
	}
	switch t.peek(); {
	case t.take("?"):
		return atom + count + "?"
	case t.take("+"):
		return "(?>" + atom + count + ")"
	}
	return atom + count
}

// atom returns a translation to which a quantifier can be added, or nothing if it
// only changed the flags.
func (t *translator) atom() string {
	switch r := t.next(); r {
	case '(':
		return t.group()
	case '[':
		return t.emit(t.class())
	case '.':
		return t.emit(t.dot())
	case '^':
		return t.lineStart()
	case '$':
		return t.lineEnd(t.has(filter.Multiline))
	case '\\':
		return t.escape()
	case '*', '+', '?', '{':
		t.failf(`%q repeats nothing; write \%c for the character, or .* for any text`, r, r)
		return ""
	default:
		return t.emit(t.folded(span(r, r)))
	}
}

func (t *translator) emit(s set) string {
	out := s.String()
	if t.size += len(out); t.size > maxTranslation {
		t.failf("it has too many large character classes")
	}
	return out
}

func (t *translator) dot() set {
	switch {
	case t.has(filter.DotAll):
		return set{}.negated()
	case t.has(filter.UnixLines):
		return spans("\n\n").negated()
	}
	return spans("\n\n\r\r\u0085\u0085\u2028\u2029").negated()
}

func (t *translator) lineStart() string {
	switch {
	case !t.has(filter.Multiline):
		return `(?:\A)`
	case t.has(filter.UnixLines):
		return `(?:(?:\A|(?<=\n))(?!\z))`
	}
	return `(?:(?:\A|(?<=` + lineBreak + `))` + notInCRLF + `(?!\z))`
}

func (t *translator) lineEnd(anyLine bool) string {
	breaks, guard := `(?:\r\n|`+lineBreak+`)`, notInCRLF
	if t.has(filter.UnixLines) {
		breaks, guard = `\n`, ""
	}
	if anyLine {
		return `(?:` + guard + `(?=` + breaks + `|\z))`
	}
	return `(?:` + guard + `(?=` + breaks + `?\z))`
}

func (t *translator) group() string {
	outer, open := t.flags, "("
	switch {
	case !t.take("?"):
		t.groups++
	case t.take("="):
		open = "(?="
	case t.take("!"):
		open = "(?!"
	case t.take(">"):
		open = "(?>"
	case t.take("<="):
		open = "(?<="
	case t.take("<!"):
		open = "(?<!"
	case t.take("<"):
		// The engine would number named groups after the others.
		t.groups++
		t.names[t.until(">")] = t.groups
	default:
		if t.readFlags() == ')' {
			return ""
		}
		open = "(?:"
	}
	t.descend()
	body := t.alternatives()
	if !t.take(")") {
		t.failf(`a "(" is not closed; write \( for the character`)
	}
	t.flags = outer
	t.depth--
	return open + body + ")"
}

// readFlags applies inline flags and returns the character that ends them.
func (t *translator) readFlags() rune {
	for on := true; ; {
		r := t.next()
		flag, known := inlineFlags[r]
		switch {
		case r == ')' || r == ':':
			return r
		case r == '-' && on:
			on = false
		case !known:
			t.failf("the group or flag (?%c is not supported; the flags are i, d, m, s, u and x", r)
			return ')'
		case on:
			t.flags |= flag
		default:
			t.flags &^= flag
		}
	}
}

func (t *translator) escape() string {
	switch {
	case t.take("A"), t.take("G"):
		return `(?:\A)`
	case t.take("z"):
		return `(?:\z)`
	case t.take("Z"):
		return t.lineEnd(false)
	case t.take("b"):
		return `(?:(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`
	case t.take("B"):
		return `(?:(?<=` + word + `)(?=` + word + `)|(?<!` + word + `)(?!` + word + `))`
	case t.take("R"):
		return `(?:\r\n|` + shorthands['v'].String() + `)`
	case t.take("k<"):
		name := t.until(">")
		if t.names[name] == 0 {
			t.failf("no earlier group is named %q", name)
		}
		return t.backReference(t.names[name])
	case t.rest != "" && '1' <= t.rest[0] && t.rest[0] <= '9':
		n := int(t.next() - '0')
		for t.rest != "" && unicode.IsDigit(rune(t.rest[0])) && 10*n+int(t.rest[0]-'0') <= t.groups {
			n = 10*n + int(t.next()-'0')
		}
		return t.backReference(n)
	}
	if s, ok := t.namedClass(); ok {
		return t.emit(s)
	}
	r := t.escapedRune()
	return t.emit(t.folded(span(r, r)))
}

func (t *translator) backReference(group int) string {
	if group > t.groups {
		t.failf(`\%d refers to no earlier group`, group)
	}
	if t.has(filter.CaseInsensitive) {
		return `(?i:\k<` + strconv.Itoa(group) + `>)`
	}
	return `\k<` + strconv.Itoa(group) + `>`
}
