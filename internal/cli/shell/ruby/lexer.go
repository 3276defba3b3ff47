package ruby

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

type tokenKind uint8

const (
	tokenEnd     tokenKind = iota
	tokenNewline           // or a semicolon
	tokenName
	tokenLabel // name: in a hash
	tokenSymbol
	tokenNumber
	tokenQuote // an opening quote; the parser reads the rest
	tokenWords // %w
	tokenOperator
)

type token struct {
	kind tokenKind
	text string
	pos  Position
	// Spaces tell "puts -1" from "x - 1" and "puts [1]" from "x[1]".
	spaceBefore, spaceAfter bool
}

// operators has the longer ones first.
var operators = strings.Fields(`... <=> ||= ** == != <= >= => =~ && || << >> += -= *= /= %= .. ::
	+ - * / % = < > ! ? : , . ( ) [ ] { } | & ^`)

var (
	numberPattern = regexp.MustCompile(`^(0[xX][\da-fA-F_]+|0[bB][01_]+|\d[\d_]*(\.\d[\d_]*)?([eE][-+]?\d+)?)`)
	// promptPattern matches what comes along when a line is copied from a tutorial.
	promptPattern = regexp.MustCompile(`^\s*(hbase|widerow)(\(main\))?(:\d+:\d+[>*]|> )`)
)

const (
	byteOrderMark = '\uFEFF'
	// TypographicQuotes are what word processors and Chinese input methods put in
	// place of straight quotes.
	TypographicQuotes = "‘’“”„‚＇＂「」『』´"
)

// lexer cuts lines into tokens. It reports a fault by panicking with an
// [*Error], which [Parser.Next] recovers.
type lexer struct {
	readLine func() (string, error)
	rest     string // of the current line, with its line feed
	pos      Position
	ended    bool

	bytes, tokens int // in the current statement
}

func fail(pos Position, format string, args ...any) {
	panic(&Error{pos, fmt.Errorf(format, args...)})
}

// more makes sure that there is something to read, if the input has it.
func (l *lexer) more() bool {
	if l.rest != "" || l.ended {
		return l.rest != ""
	}
	line, err := l.readLine()
	if errors.Is(err, io.EOF) {
		l.ended = true
		return false
	}
	l.pos = Position{l.pos.Line + 1, 1}
	if err != nil {
		fail(l.pos, "%w", err)
	}
	if l.bytes += len(line); l.bytes > MaxString {
		fail(l.pos, "a statement takes at most %d MiB", MaxString>>20)
	}
	if l.pos.Line == 1 && (strings.HasPrefix(line, "\xFF\xFE") || strings.HasPrefix(line, "\xFE\xFF")) {
		fail(l.pos, "the script is in UTF-16; save it as UTF-8")
	}
	l.rest = strings.TrimSuffix(strings.TrimPrefix(line, string(byteOrderMark)), "\r") + "\n"
	return true
}

func (l *lexer) take(n int) string {
	text := l.rest[:n]
	l.rest = l.rest[n:]
	l.pos.Column += utf8.RuneCountInString(text)
	return text
}

func (l *lexer) takePrefix(prefix string) bool {
	found := strings.HasPrefix(l.rest, prefix)
	if found {
		l.take(len(prefix))
	}
	return found
}

// peek returns the next character, which must exist.
func (l *lexer) peek() (rune, int) {
	r, size := utf8.DecodeRuneInString(l.rest)
	if r == utf8.RuneError && size == 1 {
		fail(l.pos, `the byte \x%02X is not UTF-8; save the script as UTF-8 (it may be GBK), or write bytes as "\xNN"`, l.rest[0])
	}
	return r, size
}

// skipBlanks passes over spaces, comments and continued lines.
func (l *lexer) skipBlanks() (skipped bool) {
	for ; l.more(); skipped = true {
		if l.pos.Column == 1 && l.skipLineStart() {
			continue
		}
		switch r, size := l.peek(); {
		case r == '#':
			l.take(strings.IndexAny(l.rest, "\r\n"))
		case r == '\\' && strings.TrimSpace(l.rest[1:]) == "":
			pos := l.pos
			if l.rest = ""; !l.more() {
				fail(pos, "%w after a backslash", ErrIncomplete)
			}
		case r != '\n' && r != '\r' && unicode.IsSpace(r), r == '\u200B':
			l.take(size)
		default:
			return skipped
		}
	}
	return skipped
}

// skipLineStart passes over a pasted prompt or a block comment.
func (l *lexer) skipLineStart() bool {
	if !strings.HasPrefix(l.rest, "=begin") {
		return l.take(len(promptPattern.FindString(l.rest))) != ""
	}
	for start := l.pos; !strings.HasPrefix(l.rest, "=end"); {
		if l.rest = ""; !l.more() {
			fail(start, "%w before the =end of this comment", ErrIncomplete)
		}
	}
	l.take(len(l.rest) - 1)
	return true
}

func (l *lexer) next() token {
	t := token{spaceBefore: l.skipBlanks(), pos: l.pos}
	if l.rest == "" {
		return t
	}
	if l.tokens++; l.tokens > maxTokens {
		fail(t.pos, "a statement has at most %d parts", maxTokens)
	}
	t.kind, t.text = l.scan()
	t.spaceAfter = l.rest == "" || unicode.IsSpace(rune(l.rest[0]))
	return t
}

func (l *lexer) scan() (tokenKind, string) {
	switch r, _ := l.peek(); {
	case r == '\n' || r == '\r' || r == ';':
		return tokenNewline, l.take(1)
	case r == '\'' || r == '"':
		return tokenQuote, l.take(1)
	case '0' <= r && r <= '9':
		return tokenNumber, l.take(len(numberPattern.FindString(l.rest)))
	case nameLength(l.rest) > 0:
		name := l.take(nameLength(l.rest))
		if !strings.HasPrefix(l.rest, "::") && l.takePrefix(":") {
			return tokenLabel, name
		}
		return tokenName, name
	case r == ':' && nameLength(l.rest[1:]) > 0:
		return tokenSymbol, l.take(1 + nameLength(l.rest[1:]))[1:]
	case strings.HasPrefix(l.rest, "//") || strings.HasPrefix(l.rest, "/*") || strings.HasPrefix(l.rest, "-- "):
		fail(l.pos, "%s does not start a comment here; use #", l.rest[:2])
	case strings.HasPrefix(l.rest, "%w(") || strings.HasPrefix(l.rest, "%w["):
		return tokenWords, l.take(3)
	}
	for _, op := range operators {
		if l.takePrefix(op) {
			return tokenOperator, op
		}
	}
	r, _ := l.peek()
	panic(&Error{l.pos, strayCharacter(r)})
}

// nameLength returns the length of the name that text starts with, or zero.
func nameLength(text string) int {
	n := strings.IndexFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if n <= 0 || unicode.IsDigit(rune(text[0])) {
		return 0
	}
	if (text[n] == '?' || text[n] == '!') && !strings.HasPrefix(text[n+1:], "=") {
		n++
	}
	return n
}

func strayCharacter(r rune) error {
	narrow := width.LookupRune(r).Narrow()
	switch {
	case strings.ContainsRune(TypographicQuotes, r):
		return fmt.Errorf(`%c is a typographic quote; type a straight one, ' or "`, r)
	case narrow > ' ' && narrow <= '~':
		return fmt.Errorf("%c is a full-width character; type %c instead", r, narrow)
	case r == 0:
		return errors.New("the script holds a zero byte, so it may be in UTF-16; save it as UTF-8")
	case r == '`':
		return errors.New("backquotes are not supported; quote text with ' or \"")
	case r == '$' || r == '@':
		return fmt.Errorf("variables that start with %c are not supported; use a plain name, or ENV['NAME']", r)
	}
	return fmt.Errorf("unexpected character %q", r)
}
