package ruby

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	simpleEscapes = map[byte]string{
		'n': "\n", 't': "\t", 'r': "\r", 's': " ", 'a': "\a", 'b': "\b", 'e': "\x1b", 'f': "\f", 'v': "\v", '\n': "",
	}
	hexEscape     = regexp.MustCompile(`^x([\da-fA-F]{1,2})`)
	octalEscape   = regexp.MustCompile(`^[0-7]{1,3}`)
	unicodeEscape = regexp.MustCompile(`^u([\da-fA-F]{4}|\{[\da-fA-F]{1,6}\})`)
)

// text reads one or more adjacent strings, which Ruby joins.
func (p *Parser) text() node {
	n := &textNode{Position: p.token.pos}
	for p.token.kind == tokenQuote {
		n.parts = append(n.parts, p.quoted()...)
		p.advance()
	}
	return n
}

func (p *Parser) quoted() (parts []node) {
	quote, start := p.token.text, p.token.pos
	var text strings.Builder
	flush := func() {
		parts = append(parts, &literalNode{start, text.String()})
		text.Reset()
	}
	for !p.takePrefix(quote) {
		switch {
		case p.rest == "":
			if !p.more() {
				failUnclosed(start, text.String())
			}
		case quote == `"` && p.takePrefix("#{"):
			flush()
			parts = append(parts, p.interpolation())
		case quote == `"` && p.takePrefix(`\`):
			text.WriteString(p.escape())
		case quote == "'" && (strings.HasPrefix(p.rest, `\\`) || strings.HasPrefix(p.rest, `\'`)):
			text.WriteString(p.take(2)[1:])
		default:
			_, size := p.peek()
			text.WriteString(p.take(size))
		}
	}
	flush()
	p.checkClosingQuote(start, parts)
	return parts
}

func failUnclosed(start Position, text string) {
	failOnTypographicQuote(start, text)
	fail(start, "%w before this string's closing quote", ErrIncomplete)
}

// checkClosingQuote explains a string that runs into a word: what closed it was
// meant to open the next one.
func (p *Parser) checkClosingQuote(start Position, parts []node) {
	if word := p.rest[:nameLength(p.rest)]; word != "" && !keywords[word] {
		failOnTypographicQuote(start, parts[len(parts)-1].(*literalNode).value.(string))
		fail(start, "this string runs into the word %q; a quote is missing or needs a backslash", word)
	}
}

func failOnTypographicQuote(start Position, text string) {
	firstLine, _, _ := strings.Cut(text, "\n")
	if i := strings.IndexAny(firstLine, TypographicQuotes); i >= 0 {
		r, _ := utf8.DecodeRuneInString(firstLine[i:])
		fail(start, "this string is not closed: %w", strayCharacter(r))
	}
}

// interpolation stops on the closing brace, because what follows is not code.
func (p *Parser) interpolation() node {
	defer p.enclose()()
	open := p.token
	open.text = "#{"
	p.advance()
	body := p.statements()
	p.require("}", open)
	return body
}

// escape reads what follows a backslash between double quotes.
func (p *Parser) escape() string {
	pos := Position{p.pos.Line, p.pos.Column - 1}
	number := func(pattern *regexp.Regexp, base int) uint64 {
		digits := strings.Trim(p.take(len(pattern.FindString(p.rest))), "xu{}")
		n, err := strconv.ParseUint(digits, base, 32)
		if err != nil || !utf8.ValidRune(rune(n)) {
			fail(pos, `bad escape; write a byte as \xNN, a character as \uNNNN, a backslash as \\`)
		}
		return n
	}
	switch c := p.rest[0]; {
	case c == 'x':
		return string([]byte{byte(number(hexEscape, 16))})
	case '0' <= c && c <= '7':
		return string([]byte{byte(number(octalEscape, 8))})
	case c == 'u':
		return string(rune(number(unicodeEscape, 16)))
	case c == 'c' || c == 'C' || c == 'M':
		fail(pos, `the escape \%c is not supported; write a byte as \xNN, a backslash as \\`, c)
	}
	_, size := p.peek()
	char := p.take(size)
	if text, ok := simpleEscapes[char[0]]; ok {
		return text
	}
	return char
}

// words reads %w[a b c].
func (p *Parser) words() node {
	n := &arrayNode{Position: p.token.pos}
	closer := map[string]string{"%w(": ")", "%w[": "]"}[p.token.text]
	for closed := false; !closed; {
		if !p.more() {
			fail(n.Position, "%w before the %s of this list", ErrIncomplete, closer)
		}
		text, _, _ := strings.Cut(p.rest, closer)
		for word := range strings.FieldsSeq(p.take(len(text))) {
			if len(n.items) == MaxElements {
				fail(n.Position, "%w", errTooMany)
			}
			n.items = append(n.items, &literalNode{n.Position, word})
		}
		closed = p.takePrefix(closer)
	}
	p.advance()
	return n
}

func (p *Parser) number(sign string) node {
	t := p.token
	p.advance()
	if p.token.kind == tokenName && !p.token.spaceBefore && !keywords[p.token.text] {
		fail(t.pos, "%s%s is not a number; if it is text, put it in quotes", t.text, p.token.text)
	}
	if n, err := strconv.ParseInt(sign+t.text, 0, 64); err == nil {
		return &literalNode{t.pos, n}
	}
	f, err := strconv.ParseFloat(sign+t.text, 64)
	if err != nil || !strings.ContainsAny(t.text, ".eE") {
		fail(t.pos, "%.40s is not a 64-bit number (a leading 0 means octal); if it is text, put it in quotes", t.text)
	}
	return &literalNode{t.pos, f}
}
