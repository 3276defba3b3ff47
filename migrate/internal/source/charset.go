package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// toUTF8 returns the decoder of a character set, by MySQL's name for it.
func (s *Server) toUTF8(charset string) func(string) (string, error) {
	switch charset {
	case "", "binary", "ascii", "utf8", "utf8mb3", "utf8mb4":
		return unchanged
	case "ucs2", "utf16":
		return decodeWith(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM))
	case "utf16le":
		return decodeWith(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))
	case "utf32":
		return decodeWith(utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM))
	}
	page, _ := s.codePages.LoadOrStore(charset, &codePage{server: s, name: charset, runes: map[string]rune{}})
	return page.(*codePage).decode
}

// StatementText returns a logged statement in UTF-8, given the number of its client's
// collation. One that is not all text in that character set is returned as it is.
func (s *Server) StatementText(ctx context.Context, collation uint16, raw string) (string, error) {
	if isASCII(raw) {
		return raw, nil
	}
	charset, known := s.charsets.Load(collation)
	if !known {
		rows, err := queryText(ctx, s.db, fmt.Sprintf("SELECT MAX(character_set_name) FROM information_schema.collations WHERE id = %d", collation))
		if err != nil {
			return "", fmt.Errorf("look up collation %d: %w", collation, err)
		}
		charset, _ = s.charsets.LoadOrStore(collation, rows[0][0])
	}
	text, err := s.toUTF8(charset.(string))(raw)
	if err != nil && !Transient(err) {
		return raw, nil
	}
	return text, err
}

func unchanged(text string) (string, error) { return text, nil }

func decodeWith(e encoding.Encoding) func(string) (string, error) {
	return func(raw string) (string, error) {
		text, err := e.NewDecoder().String(raw)
		if err == nil && strings.ContainsRune(text, utf8.RuneError) {
			// The decoder substitutes that character, but the text may also hold it.
			if back, _ := e.NewEncoder().String(text); back != raw {
				return "", fmt.Errorf("the text holds bytes that have no character in %v", e)
			}
		}
		return text, err
	}
}

// codePage decodes a character set that is not Unicode, asking the server about
// each character once. MySQL's tables are its own: latin1, cp932 and others differ
// from the standard ones, and the application has seen MySQL's.
type codePage struct {
	server *Server
	name   string

	mu    sync.RWMutex
	runes map[string]rune
}

// width returns how many bytes the first character of raw takes.
func (p *codePage) width(raw string) int {
	lead, n := raw[0], 1
	switch p.name {
	case "gbk", "gb2312", "big5", "euckr", "gb18030", "ujis", "eucjpms":
		if lead > 0x80 {
			n = 2
		}
		if n == 2 && p.name == "gb18030" && len(raw) > 1 && raw[1] <= '9' {
			n = 4
		} else if lead == 0x8F && (p.name == "ujis" || p.name == "eucjpms") {
			n = 3
		}
	case "sjis", "cp932":
		if 0x81 <= lead && lead <= 0x9F || lead >= 0xE0 {
			n = 2
		}
	}
	return min(n, len(raw))
}

func (p *codePage) decode(raw string) (string, error) {
	text, unknown := p.lookUp(raw)
	if len(unknown) == 0 {
		return text, nil
	}
	if err := p.learn(slices.Collect(maps.Keys(unknown))); err != nil {
		return "", err
	}
	text, _ = p.lookUp(raw)
	return text, nil
}

func (p *codePage) lookUp(raw string) (_ string, unknown map[string]bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	var text strings.Builder
	text.Grow(len(raw) + len(raw)/2)
	for raw != "" {
		character := raw[:p.width(raw)]
		if r, ok := p.runes[character]; ok {
			text.WriteRune(r)
		} else if unknown == nil {
			unknown = map[string]bool{character: true}
		} else {
			unknown[character] = true
		}
		raw = raw[len(character):]
	}
	return text.String(), unknown
}

func (p *codePage) learn(characters []string) error {
	var converted []byte
	query := fmt.Sprintf("SELECT CONVERT(CONVERT(x'%x' USING %s) USING utf8mb4)", strings.Join(characters, ""), sqltext.Quote(p.name))
	if err := p.server.db.QueryRow(query).Scan(&converted); err != nil {
		return fmt.Errorf("convert from %s: %w", p.name, err)
	}
	runes := []rune(string(converted))
	if len(runes) != len(characters) {
		return fmt.Errorf("the text is not valid %s", p.name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, character := range characters {
		if runes[i] == '?' && character != "?" {
			return fmt.Errorf("the bytes %X of %s have no Unicode character; correct the value", character, p.name)
		}
		p.runes[strings.Clone(character)] = runes[i]
	}
	return nil
}
