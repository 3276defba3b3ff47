package intake

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"
)

// Spelling is how a file writes what files write in different ways. What is left
// empty is learnt from the whole file, where its values leave no doubt.
type Spelling struct {
	DateOrder string // "dmy" or "mdy", for dates that end with the year
	Decimal   string // "." or ","
	Null      string // the one text that means NULL
}

// evidence is what a file's values have shown of its spelling.
type evidence struct {
	dayFirst, monthFirst bool
	point, comma         bool
	pointGroups          bool
	mysqlNull            bool
	// The first values that could be read two ways, as "line 7: 01/02/2024".
	doubtfulDate, doubtfulComma, doubtfulPoint, backslash string
}

var (
	yearLast = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4})\b,?(.*)$`)
	clock12  = regexp.MustCompile(`(?i)(\d\d?)((?::\d\d)+(?:\.\d+)?) ?([ap])m$`)
	// Digits in groups of three, with the other mark before the fraction.
	groupedByComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	groupedByPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	groupedBySpace = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([ ']\d{3})+([.,]\d+)?$`)
	fraction       = regexp.MustCompile(`^[-+]?\d*([.,])\d+([eE][-+]?\d+)?$`)

	wordyDates = []string{"2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "2-Jan-2006"}
	lookalikes = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2212", "-", "\u200b", "", "’", "'")
)

// tidy removes what keyboards and word processors do to digits.
func tidy(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		text = lookalikes.Replace(width.Fold.String(text))
	}
	return strings.TrimSpace(text)
}

func place(line int, text string) string { return fmt.Sprintf("line %d: %.60q", line, text) }

func (e *evidence) seeDate(line int, text string) {
	parts := yearLast.FindStringSubmatch(text)
	if parts == nil {
		return
	}
	first, _ := strconv.Atoi(parts[1])
	second, _ := strconv.Atoi(parts[3])
	switch {
	case first > 12 && second <= 12:
		e.dayFirst = true
	case second > 12 && first <= 12:
		e.monthFirst = true
	case first != second && first <= 12:
		// Points suggest the day first, which holds unless another date disproves it.
		if e.dayFirst = e.dayFirst || parts[2] == "."; e.doubtfulDate == "" {
			e.doubtfulDate = place(line, text)
		}
	}
}

func (e *evidence) seeNumber(line int, text string) {
	if !strings.ContainsAny(text, ".,") || e.point && !strings.Contains(text, ",") {
		return
	}
	mark := ""
	if parts := fraction.FindStringSubmatch(text); parts != nil {
		mark = parts[1]
	}
	switch byComma, byPoint := groupedByComma.MatchString(text), groupedByPoint.MatchString(text); {
	case byComma && mark == ",":
		e.doubtfulComma = cmp.Or(e.doubtfulComma, place(line, text))
	case byPoint && mark == ".":
		e.doubtfulPoint = cmp.Or(e.doubtfulPoint, place(line, text))
	case byComma || mark == ".":
		e.point = true
	case byPoint || mark == ",":
		e.comma, e.pointGroups = true, e.pointGroups || byPoint
	}
}

func (e *evidence) seeText(line int, text string) {
	if text == mysqlNull {
		e.mysqlNull = true
	} else if e.backslash == "" && strings.Contains(text, `\`) {
		e.backslash = place(line, text)
	}
}

// settle fills in a spelling, or says which value is in doubt.
func (e *evidence) settle(s Spelling, separator rune) (Spelling, error) {
	if s.DateOrder == "" {
		if e.doubtfulDate != "" && e.dayFirst == e.monthFirst {
			return s, fmt.Errorf("%s could have the day or the month first; pass --date-order dmy or --date-order mdy", e.doubtfulDate)
		}
		if s.DateOrder = "dmy"; e.monthFirst && !e.dayFirst {
			s.DateOrder = "mdy"
		}
	}
	if s.Decimal == "" {
		if doubt := e.doubtfulNumber(separator); doubt != "" {
			return s, fmt.Errorf("%s could be a fraction or thousands; name the file's decimal mark with --decimal . or --decimal ,", doubt)
		}
		if s.Decimal = "."; e.comma && !e.point {
			s.Decimal = ","
		}
	}
	if s.Null == "" && e.mysqlNull {
		if e.backslash != "" {
			return s, fmt.Errorf(`%s has a backslash, in a file with MySQL's \N; pass --format mysql if it escapes, or --null '\N' if it is text`, e.backslash)
		}
		s.Null = mysqlNull
	}
	return s, nil
}

// doubtfulNumber returns a number that the file's others do not explain. One stray
// "1,5" is not enough to make thousands of every "1.234", and where semicolons part
// the columns, a point may well group them.
func (e *evidence) doubtfulNumber(separator rune) string {
	pointInDoubt := e.comma && (e.point || !e.pointGroups) || separator == ';' && !e.point && !e.comma
	switch {
	case pointInDoubt && e.doubtfulPoint != "":
		return e.doubtfulPoint
	case e.point == e.comma:
		return e.doubtfulComma
	}
	return ""
}

// number rewrites a number with a point and no groups. What it does not recognise
// it leaves for the type to refuse.
func (s Spelling) number(text string) string {
	if !strings.ContainsAny(text, ", '") && (s.Decimal == "." || !strings.Contains(text, ".")) {
		return text
	}
	if groupedBySpace.MatchString(text) {
		text = strings.NewReplacer(" ", "", "'", "").Replace(text)
	}
	switch {
	case s.Decimal == "." && groupedByComma.MatchString(text):
		return strings.ReplaceAll(text, ",", "")
	case s.Decimal == "," && groupedByPoint.MatchString(text):
		text = strings.ReplaceAll(text, ".", "")
	}
	return strings.Replace(text, s.Decimal, ".", 1)
}

// date rewrites a date with the year first and a 24-hour clock.
func (s Spelling) date(text string) string {
	if len(text) > 4 && text[4] == '-' && text[len(text)-1] <= '9' {
		return text
	}
	if parts := clock12.FindStringSubmatch(text); parts != nil {
		if hour, _ := strconv.Atoi(parts[1]); hour <= 12 {
			if hour %= 12; strings.EqualFold(parts[3], "p") {
				hour += 12
			}
			text = fmt.Sprintf("%s%02d%s", strings.TrimSuffix(text, parts[0]), hour, parts[2])
		}
	}
	if parts := yearLast.FindStringSubmatch(text); parts != nil {
		day, month := parts[1], parts[3]
		if s.DateOrder == "mdy" {
			day, month = month, day
		}
		return parts[4] + "-" + month + "-" + day + parts[5]
	}
	for _, layout := range wordyDates {
		for _, clock := range []string{"", " 15:04", " 15:04:05"} {
			if t, err := time.Parse(layout+clock, text); err == nil {
				return t.Format(time.DateOnly + clock)
			}
		}
	}
	return text
}
