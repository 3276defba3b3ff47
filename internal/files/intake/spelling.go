package intake

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/widerow/widerow/internal/typed/output"
)

// Spelling is how a file writes what files write in different ways. What is left
// empty is learnt from the whole file, where its values leave no doubt.
type Spelling struct {
	DateOrder string // "dmy" or "mdy", for dates that end with the year
	Decimal   string // "." or ","
	Null      string // the one text that means NULL
	// DropZeros takes 007 for a number, and NoFormulaGuard takes '=1 for text that
	// starts with an apostrophe. Neither is ever learnt.
	DropZeros, NoFormulaGuard bool
}

// evidence is what a file's values have shown of its spelling.
type evidence struct {
	dayFirst, monthFirst bool
	point, comma         bool
	pointGroups          bool
	mysqlNull            bool
	guarded              int // values with an apostrophe before a formula
	// The first values that could be read two ways, as "line 7: 01/02/2024".
	doubtfulDate, doubtfulComma, doubtfulPoint, backslash string
}

var (
	// Digits in groups of three, with the other mark before the fraction.
	groupedByComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	groupedByPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	groupedBySpace = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([ ']\d{3})+([.,]\d+)?$`)
	fraction       = regexp.MustCompile(`^[-+]?\d*([.,])\d+([eE][-+]?\d+)?$`)
	// Accountants' negatives. With no mark inside, (1) is more likely a footnote.
	accounting = regexp.MustCompile(`^(?:\((\d[\d ']*[.,][\d.,]+)\)|(\d[\d ']*[.,][\d.,]+)-)$`)

	lookalikes = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2212", "-", "\u200b", "", "’", "'")
)

// tidy removes what keyboards and word processors do to digits.
func tidy(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		text = lookalikes.Replace(width.Fold.String(text))
	}
	return strings.TrimSpace(text)
}

// minusFirst rewrites (15.25) and 15.25- as -15.25.
func minusFirst(text string) string {
	if strings.HasSuffix(text, ")") || strings.HasSuffix(text, "-") {
		return accounting.ReplaceAllString(text, "-$1$2")
	}
	return text
}

func place(line int, text string) string { return fmt.Sprintf("line %d: %.60q", line, text) }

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
	if output.Undefuse(text) != text {
		e.guarded++
	}
	if text == mysqlNull {
		e.mysqlNull = true
	} else if e.backslash == "" && strings.Contains(text, `\`) {
		e.backslash = place(line, text)
	}
}

// settle fills in a spelling, or says which value is in doubt.
func (e *evidence) settle(s Spelling, separator string) (Spelling, error) {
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
func (e *evidence) doubtfulNumber(separator string) string {
	pointInDoubt := e.comma && (e.point || !e.pointGroups) || separator == ";" && !e.point && !e.comma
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
