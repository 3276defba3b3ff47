package intake

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	yearLast = regexp.MustCompile(`^(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4})\b,?(.*)$`)
	// Year first, as Chinese and Korean write it, or with spaces. A weekday may follow.
	yearFirst = regexp.MustCompile(`^(\d{4}) ?[-/.年년 ] ?(\d\d?) ?[-/.月월 ] ?(\d\d?) ?[日号號일]?(?: ?(?:星期|周|週)[一二三四五六日天])?([ T].*|\b\d\d?:.*|)$`)
	clock12   = regexp.MustCompile(`(?i)(\d\d?)((?::\d\d)+(?:\.\d+)?) ?([ap])\.?m\.?$`)
	// A Chinese time of day, with its half of the day before it.
	halfDay      = regexp.MustCompile(`([上下])午 ?(\d\d?:[\d:.]+)$`)
	chineseClock = regexp.MustCompile(`(\d\d?)[时時点](?:(\d\d?)分(?:(\d\d?)秒)?)?$`)

	wordyDates = []string{"2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006"}
)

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

// date rewrites a date with the year first and a 24-hour clock. What it does not
// recognise it leaves for the type to refuse.
func (s Spelling) date(text string) string {
	if len(text) > 7 && text[4] == '-' && text[7] == '-' && text[len(text)-1] <= '9' && !strings.ContainsAny(text, "午mM") {
		return text
	}
	text = clock24(text)
	if parts := yearLast.FindStringSubmatch(text); parts != nil {
		day, month := parts[1], parts[3]
		if s.DateOrder == "mdy" {
			day, month = month, day
		}
		return parts[4] + "-" + month + "-" + day + parts[5]
	}
	if parts := yearFirst.FindStringSubmatch(text); parts != nil {
		return strings.TrimSpace(parts[1] + "-" + parts[2] + "-" + parts[3] + " " + parts[4])
	}
	for _, layout := range wordyDates {
		for _, clock := range []string{"", " 15:04", " 15:04:05.999999999"} {
			if t, err := time.Parse(layout+clock, text); err == nil {
				return t.Format(time.DateOnly + clock)
			}
		}
	}
	return text
}

// clock24 rewrites the time of day that ends a text, as in 14:30:00.
func clock24(text string) string {
	if parts := chineseClock.FindStringSubmatch(text); parts != nil {
		text = fmt.Sprintf("%s %s:%02s:%02s", strings.TrimSuffix(text, parts[0]), parts[1], parts[2], parts[3])
	}
	if parts := halfDay.FindStringSubmatch(text); parts != nil {
		text = strings.TrimSuffix(text, parts[0]) + " " + parts[2] + map[string]string{"上": "am", "下": "pm"}[parts[1]]
	}
	if parts := clock12.FindStringSubmatch(text); parts != nil {
		if hour, _ := strconv.Atoi(parts[1]); hour <= 12 {
			if hour %= 12; strings.EqualFold(parts[3], "p") {
				hour += 12
			}
			text = fmt.Sprintf("%s%02d%s", strings.TrimSuffix(text, parts[0]), hour, parts[2])
		}
	}
	return strings.TrimSpace(text)
}
