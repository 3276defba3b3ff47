package java

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// datePattern is a pattern of SimpleDateFormat. Go's layouts cannot stand in for it:
// they have no way to quote text, and they are strict where Java is lenient.
type datePattern []datePart

// datePart is a run of one pattern letter or, if letter is zero, literal text.
type datePart struct {
	letter byte
	text   string
}

const (
	numberLetters = "yMdHhmsS"
	zoneLetters   = "ZX"
	// Before this year, Java's calendar and its time zones part from Go's.
	firstYear = 1901
	lastYear  = 9999
)

var (
	errYear = fmt.Errorf("the year must be from %d to %d", firstYear, lastYear)

	dateToken  = regexp.MustCompile(`^(?:''|'(?:[^']|'')+'|[^'A-Za-z]+|y+|M+|d+|H+|h+|m+|s+|S+|Z+|X+)`)
	zoneOffset = regexp.MustCompile(`^(?:Z|UTC|(?:GMT)?([+-])(\d\d):?(\d\d)?|GMT)`)
)

func compileDatePattern(text string) (pattern datePattern, err error) {
	for rest := text; rest != ""; {
		token := dateToken.FindString(rest)
		part := datePart{text: token}
		switch {
		case token == "" && rest[0] == '\'':
			return nil, fmt.Errorf("the pattern %q has an unclosed quote", text)
		case token == "", strings.HasPrefix(token, "MMM"), strings.HasPrefix(token, "XXXX"):
			return nil, fmt.Errorf("%q in the pattern %q is not available; this shell has yyyy, MM, dd, HH, hh, mm, ss, SSS, Z and X", cmp.Or(token, rest[:1]), text)
		case token == "''":
			part.text = "'"
		case token[0] == '\'':
			part.text = strings.ReplaceAll(token[1:len(token)-1], "''", "'")
		case strings.IndexByte(numberLetters+zoneLetters, token[0]) >= 0:
			part.letter = token[0]
		}
		pattern, rest = append(pattern, part), rest[len(token):]
	}
	return pattern, nil
}

func (p datePart) isNumber() bool { return strings.IndexByte(numberLetters, p.letter) >= 0 }

// parse is as lenient as Java: a thirteenth month runs into the next year, and text
// after the date is ignored.
func (p datePattern) parse(text string, zone *time.Location) (time.Time, error) {
	fields := map[byte]int{'y': 1970, 'M': 1, 'd': 1}
	rest := text
	for i, part := range p {
		ok := false
		switch {
		case part.letter == 0:
			rest, ok = strings.CutPrefix(rest, part.text)
		case part.isNumber():
			abuts := i+1 < len(p) && p[i+1].isNumber()
			rest, ok = part.readNumber(strings.TrimLeft(rest, " \t"), abuts, fields)
		default:
			rest = strings.TrimLeft(rest, " \t")
			if parts := zoneOffset.FindStringSubmatch(rest); parts != nil {
				zone, rest, ok = time.FixedZone("", offsetSeconds(parts[1], parts[2], parts[3])), rest[len(parts[0]):], true
			}
		}
		if !ok {
			return time.Time{}, fmt.Errorf("cannot read the date %q: expected %q at %q", text, part.text, rest)
		}
	}
	wall := time.Date(fields['y'], time.Month(fields['M']), fields['d'], fields['H'], fields['m'], fields['s'], 0, time.UTC).
		Add(time.Duration(fields['S']) * time.Millisecond)
	if wall.Year() < firstYear || wall.Year() > lastYear {
		return time.Time{}, errYear
	}
	return inZone(wall, zone), nil
}

// readNumber takes all the digits, or as many as the part has letters if another number abuts it.
func (p datePart) readNumber(text string, abuts bool, fields map[byte]int) (rest string, ok bool) {
	digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	if abuts {
		digits = min(digits, len(p.text))
	}
	n, err := strconv.ParseInt(text[:digits], 10, 32)
	if err != nil {
		return text, false
	}
	switch value := int(n); {
	case p.letter == 'y' && len(p.text) <= 2 && digits == 2:
		earliest := time.Now().Year() - 80
		fields['y'] = earliest + (value-earliest%100+100)%100
	case p.letter == 'h' && value == 12:
		fields['H'] = 0
	case p.letter == 'h':
		fields['H'] = value
	default:
		fields[p.letter] = value
	}
	return text[digits:], true
}

// inZone places a clock reading as Java does. Where the clocks change, it takes the later
// of a reading that comes twice, and moves one that is skipped forward.
func inZone(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	if after := offsetAt(wall.AddDate(0, 0, 1)); offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-offsetAt(wall.AddDate(0, 0, -1)))
}

func (p datePattern) format(t time.Time) (string, error) {
	if t.Year() < firstYear || t.Year() > lastYear {
		return "", errYear
	}
	fields := map[byte]int{
		'y': t.Year(), 'M': int(t.Month()), 'd': t.Day(), 'H': t.Hour(), 'h': (t.Hour()+11)%12 + 1,
		'm': t.Minute(), 's': t.Second(), 'S': t.Nanosecond() / 1e6,
	}
	var out strings.Builder
	for _, part := range p {
		switch {
		case part.letter == 0:
			out.WriteString(part.text)
		case part.letter == 'Z':
			out.WriteString(t.Format("-0700"))
		case part.letter == 'X':
			out.WriteString(t.Format([]string{"Z07", "Z0700", "Z07:00"}[len(part.text)-1]))
		case part.text == "yy":
			out.WriteString(t.Format("06"))
		default:
			number := strconv.Itoa(fields[part.letter])
			out.WriteString(strings.Repeat("0", max(len(part.text)-len(number), 0)) + number)
		}
	}
	return out.String(), nil
}
