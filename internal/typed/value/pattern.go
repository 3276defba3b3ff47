package value

import (
	"fmt"
	"slices"
	"strings"
)

// Pattern lays out a dated value in a fixed width, in the letters of Java's
// SimpleDateFormat: yyyy, MM, dd, HH, mm, ss, and SSS or SSSSSS.
type Pattern struct {
	source   string
	template string // the layout of the zero date
	digits   []int  // for each byte, its place in momentTemplate, or -1
	omitted  []int  // the places of the other digits
}

// unwritten has the digits that a pattern implies by leaving them out: a month or a
// day is the first.
const unwritten = "0000-01-01 00:00:00.000000"

var patternLetters = []string{"yyyy", "MM", "dd", "HH", "mm", "ss", "SSSSSS"}

// ParsePattern reads a pattern such as "yyyyMMdd".
func ParsePattern(source string) (*Pattern, error) {
	p := &Pattern{source: source}
	var template []byte
	for rest := strings.ReplaceAll(source, "'T'", "T"); rest != ""; {
		c := rest[0]
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter || c == 'T' {
			template, p.digits, rest = append(template, c), append(p.digits, -1), rest[1:]
			continue
		}
		run := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
		place := slices.Index(patternLetters, run)
		if run == "SSS" {
			place = microsecond
		}
		if place < 0 || slices.Contains(p.digits, momentPlaces[place][0]) {
			return nil, fmt.Errorf("date pattern %q: %q is unknown or repeated; use yyyy, MM, dd, HH, mm, ss and SSS", source, run)
		}
		for i := range len(run) {
			template, p.digits = append(template, '0'), append(p.digits, momentPlaces[place][0]+i)
		}
		rest = rest[len(run):]
	}
	p.template = string(template)
	for place := range len(momentTemplate) {
		if momentTemplate[place] == '0' && !slices.Contains(p.digits, place) {
			p.omitted = append(p.omitted, place)
		}
	}
	if !slices.Contains(p.digits, 0) || p.has(minute) && !p.has(hour) {
		return nil, fmt.Errorf("date pattern %q needs yyyy; MM is the month and mm the minute", source)
	}
	return p, nil
}

func (p *Pattern) has(place int) bool { return slices.Contains(p.digits, momentPlaces[place][0]) }

// Width returns the length of every value in the pattern.
func (p *Pattern) Width() int { return len(p.template) }

// Type returns the narrowest type that holds all of the pattern.
func (p *Pattern) Type() Type {
	if !p.has(hour) {
		return Type{Kind: Date}
	}
	return Type{Kind: DateTime, Scale: max(0, slices.Max(p.digits)+1-momentPlaces[microsecond][0])}
}

// Ordered reports whether the text sorts as the dates do.
func (p *Pattern) Ordered() bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(p.digits), func(i int) bool { return i < 0 }))
}

// Append lays v out, unless the pattern would lose part of it.
func (p *Pattern) Append(dst []byte, v any) ([]byte, error) {
	text, start := v.(string), len(dst)
	dst = append(dst, p.template...)
	for i, place := range p.digits {
		if place >= 0 && place < len(text) {
			dst[start+i] = text[place]
		}
	}
	for _, place := range p.omitted {
		if place < len(text) && text[place] != unwritten[place] {
			return nil, fmt.Errorf("%q does not fit the pattern %s without loss", text, p.source)
		}
	}
	return dst, nil
}

func (p *Pattern) read(b []byte) moment {
	text := []byte(unwritten)
	for i, place := range p.digits {
		if place >= 0 {
			text[place] = b[i]
		}
	}
	return momentOf(string(text))
}

// Decode is the inverse of [Pattern.Append].
func (p *Pattern) Decode(t Type, b []byte) (any, error) {
	fits := len(b) == len(p.template)
	for i := 0; fits && i < len(b); i++ {
		fits = p.digits[i] >= 0 && b[i]-'0' <= 9 || b[i] == p.template[i]
	}
	if !fits {
		return nil, t.refuse(string(b), "it does not match the pattern "+p.source)
	}
	return t.holdMoment(p.read(b))
}
