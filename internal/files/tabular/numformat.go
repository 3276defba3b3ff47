package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

type styleSheet struct {
	Formats []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Styles []struct {
		Format int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

// numberFormats shows number cells as a spreadsheet does, and tells which are dates.
type numberFormats struct {
	styles   styleSheet
	from1904 bool
	known    map[int]numberFormat // by id
	display  *excelize.File       // a workbook of one cell, in which a number is shown
}

type numberFormat struct {
	style int // in the display
	dated bool
}

func newNumberFormats(styles styleSheet, from1904 bool) *numberFormats {
	return &numberFormats{styles: styles, from1904: from1904, known: map[int]numberFormat{}}
}

// builtInDate reports whether a format that needs no code is a date or a time. Those
// from 27 to 36 and 50 to 58 are East Asian, and those from 71 are Thai.
func builtInDate(id int) bool {
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
}

// thaiDates stand in for the formats that excelize cannot show.
var thaiDates = map[int]string{
	71: "yyyy-mm-dd", 72: "yyyy-mm-dd", 73: "d-mmm", 74: "mmm-yy", 75: "h:mm", 76: "h:mm:ss",
	77: "yyyy-mm-dd hh:mm", 78: "mm:ss", 79: "[h]:mm:ss", 80: "mm:ss.0", 81: "yyyy-mm-dd",
}

func showsDate(code string) bool {
	parser := nfp.NumberFormatParser()
	return slices.ContainsFunc(parser.Parse(code), func(section nfp.Section) bool {
		return slices.ContainsFunc(section.Items, func(t nfp.Token) bool {
			return t.TType == nfp.TokenTypeDateTimes || t.TType == nfp.TokenTypeElapsedDateTimes
		})
	})
}

func (f *numberFormats) format(id int) (format numberFormat, err error) {
	if format, ok := f.known[id]; ok {
		return format, nil
	}
	if f.display == nil {
		// A workbook does not say which East Asian language its built-in formats are in.
		f.display = excelize.NewFile(excelize.Options{ShortDatePattern: "yyyy-mm-dd", CultureInfo: excelize.CultureNameZhCN})
		if err := f.display.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &f.from1904}); err != nil {
			return format, err
		}
	}
	code := thaiDates[id]
	for _, custom := range f.styles.Formats {
		if custom.ID == id {
			code = custom.Code
		}
	}
	style := &excelize.Style{NumFmt: id}
	if format.dated = builtInDate(id); code != "" {
		style, format.dated = &excelize.Style{CustomNumFmt: &code}, showsDate(code)
	}
	format.style, err = f.display.NewStyle(style)
	f.known[id] = format
	return format, err
}

func (f *numberFormats) value(stored string, style int) (Value, error) {
	n, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return Value{Kind: Typed, Text: stored}, nil
	}
	// Past 15 digits, a fraction is the noise of Excel's arithmetic. A whole number
	// that long is an identifier, which some program wrote in full.
	digits := stored
	if strings.ContainsAny(stored, ".eE") {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64)
		digits = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	v := Value{Kind: Number, Text: digits, Stored: digits}
	if style < 0 || style >= len(f.styles.Styles) || f.styles.Styles[style].Format == 0 {
		return v, nil
	}
	format, err := f.format(f.styles.Styles[style].Format)
	if err != nil {
		return v, err
	}
	if format.dated {
		v.Kind, v.Stored = Date, stored
		if f.from1904 {
			v.Stored += from1904
		}
	}
	const sheet, place = "Sheet1", "A1"
	if err = cmp.Or(f.display.SetCellDefault(sheet, place, stored), f.display.SetCellStyle(sheet, place, place, format.style)); err == nil {
		v.Text, err = f.display.GetCellValue(sheet, place)
	}
	if err != nil {
		return v, fmt.Errorf("showing %s: %w", stored, err)
	}
	// A format may hide a number, which is there all the same.
	v.Text = cmp.Or(strings.TrimSpace(v.Text), digits)
	return v, nil
}

// from1904 follows the stored number of a date in a workbook that counts days from 1904.
const from1904 = " 1904"

const lastExcelDay = 2958465

func (v Value) days() float64 {
	days, _ := strconv.ParseFloat(strings.TrimSuffix(v.Stored, from1904), 64) // it was parsed before
	return days
}

func durationOf(days float64) time.Duration {
	return time.Duration(days * float64(24*time.Hour)).Round(time.Millisecond)
}

// Elapsed returns a [Date] as a time of day or a duration, to the millisecond.
func (v Value) Elapsed() (_ time.Duration, ok bool) {
	const longest = 10_000 // days
	return durationOf(v.days()), math.Abs(v.days()) < longest
}

// Moment returns a [Date] to the millisecond, if it is on the calendar.
func (v Value) Moment() (_ time.Time, ok bool) {
	const missingLeapDay = 60 // Excel counts a 29 February 1900
	days, fraction := math.Modf(v.days())
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case days < 1 || days > lastExcelDay:
		return time.Time{}, false
	case strings.HasSuffix(v.Stored, from1904):
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days == missingLeapDay:
		return time.Time{}, false
	case days < missingLeapDay:
		days++
	}
	return epoch.AddDate(0, 0, int(days)).Add(durationOf(fraction)), true
}
