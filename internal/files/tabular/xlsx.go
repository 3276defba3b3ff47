package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// MaxWorkbookBytes bounds an xlsx file, which is held in memory while it is packed.
// A sheet of Excel's million rows is well below it.
const MaxWorkbookBytes = 512 << 20

const maxUnpackedBytes = 8 << 30

// date1904 follows the stored number of a workbook that counts days from 1904.
const date1904 = " 1904"

func (r *Reader) openWorkbook(file io.Reader) error {
	packed := &io.LimitedReader{R: file, N: MaxWorkbookBytes}
	book, err := excelize.OpenReader(packed, excelize.Options{UnzipSizeLimit: maxUnpackedBytes, ShortDatePattern: "yyyy-mm-dd"})
	if packed.N == 0 {
		return fmt.Errorf("the workbook is larger than the limit of %d MiB; save it as CSV", MaxWorkbookBytes>>20)
	} else if err != nil {
		return fmt.Errorf("it is not a whole xlsx workbook (%w); save it again, or as CSV", err)
	}
	s, header, err := r.chooseSheet(book)
	if err == nil {
		err = r.readSheet(s, header)
	}
	if err != nil {
		return errors.Join(err, book.Close())
	}
	r.close = func() error { return errors.Join(s.close(), book.Close()) }
	return nil
}

// chooseSheet opens the one sheet whose header fits best.
func (r *Reader) chooseSheet(book *excelize.File) (_ *sheet, header int, _ error) {
	var best []string
	bestFit := 1
	for _, name := range book.GetSheetList() {
		if r.opts.Sheet != "" && !strings.EqualFold(name, r.opts.Sheet) {
			continue
		}
		rows, err := firstRows(book, name)
		if err != nil {
			return nil, 0, err
		}
		index, fit := r.opts.findHeader(rows)
		if r.opts.Columns != nil {
			index, fit = -1, min(len(rows), 1)
		} else if r.opts.Known == nil {
			fit = min(fit, 2)
		}
		if fit > bestFit {
			best, bestFit = nil, fit
		}
		if fit == bestFit {
			best, header = append(best, name), index
		}
	}
	switch {
	case len(best) > 1:
		return nil, 0, fmt.Errorf("the sheets %q all hold such rows; choose one with --sheet", best)
	case len(best) == 0 && r.opts.Sheet != "" && !slices.Contains(book.GetSheetList(), r.opts.Sheet):
		return nil, 0, fmt.Errorf("there is no sheet %q with such rows; the workbook has %q", r.opts.Sheet, book.GetSheetList())
	case len(best) == 0:
		return nil, 0, errNoHeader
	}
	s, err := openSheet(book, best[0])
	return s, header, err
}

func firstRows(book *excelize.File, name string) (rows [][]string, _ error) {
	s, err := openSheet(book, name)
	if err != nil {
		return nil, err
	}
	for len(rows) < sampleRows && err == nil {
		var values []Value
		if values, err = s.next(); err == nil {
			rows = append(rows, texts(values))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, errors.Join(err, s.close())
}

func (r *Reader) readSheet(s *sheet, header int) error {
	names := r.opts.Columns
	for i := 0; i <= header; i++ {
		values, err := s.next()
		if err != nil {
			return err
		}
		if names = texts(values); i < header && !isBlank(names) {
			r.Skipped++
		}
	}
	g, err := r.newGrid(names)
	r.next = func() (Row, error) {
		for {
			values, err := s.next()
			if err != nil {
				return Row{}, err
			}
			source := strings.Join(texts(values), "\t")
			for len(values) < len(names) {
				values = append(values, Value{Kind: Typed})
			}
			if row, ok := g.row(s.line, values, source); ok {
				return row, nil
			}
		}
	}
	return err
}

// sheet reads a sheet twice over, since text wants a cell as it is shown, and a
// number or a date as it is stored.
type sheet struct {
	shown, stored *excelize.Rows
	epoch         string
	line          int
}

func openSheet(book *excelize.File, name string) (*sheet, error) {
	properties, err := book.GetWorkbookProps()
	shown, shownErr := book.Rows(name)
	stored, storedErr := book.Rows(name)
	s := &sheet{shown: shown, stored: stored}
	if properties.Date1904 != nil && *properties.Date1904 {
		s.epoch = date1904
	}
	return s, cmp.Or(err, shownErr, storedErr)
}

func (s *sheet) close() error { return errors.Join(s.shown.Close(), s.stored.Close()) }

func (s *sheet) next() ([]Value, error) {
	if !s.shown.Next() || !s.stored.Next() {
		return nil, cmp.Or(s.shown.Error(), s.stored.Error(), io.EOF)
	}
	s.line++
	shown, shownErr := s.shown.Columns()
	stored, storedErr := s.stored.Columns(excelize.Options{RawCellValue: true})
	values := make([]Value, len(stored))
	for i, raw := range stored {
		text := raw
		if i < len(shown) {
			text = shown[i]
		}
		values[i] = s.value(text, raw)
	}
	return values, cmp.Or(shownErr, storedErr)
}

func (s *sheet) value(shown, stored string) Value {
	n, err := strconv.ParseFloat(stored, 64)
	switch {
	case err == nil && shown == stored && strings.Contains(stored, "."):
		// A number is stored with a point, whatever mark the sheet's text cells use.
		return Value{Kind: Exact, Text: shown}
	case err != nil, shown == stored, shown == "TRUE", shown == "FALSE":
		return Value{Kind: Typed, Text: shown}
	}
	// Past 15 digits, a fraction is the noise of Excel's arithmetic. A whole number
	// that long is an identifier, which some program wrote in full.
	if strings.ContainsAny(stored, ".eE") {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64)
		stored = strconv.FormatFloat(n, 'f', -1, 64)
	}
	return Value{Kind: Number, Text: shown, Stored: stored + s.epoch}
}

// Digits returns a [Number] in plain decimal notation.
func (v Value) Digits() string { return strings.TrimSuffix(v.Stored, date1904) }

// Elapsed returns a [Number] as a time of day or a duration, to the millisecond.
func (v Value) Elapsed() time.Duration {
	days, _ := strconv.ParseFloat(v.Digits(), 64)
	return time.Duration(days * float64(24*time.Hour)).Round(time.Millisecond)
}

// Date returns a [Number] as a date and time, if it is within the calendar and is
// not shown as the quantity that it is.
func (v Value) Date() (time.Time, bool) {
	const lastDay = 2958465
	days, _ := strconv.ParseFloat(v.Digits(), 64)
	if shown, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(v.Text), ",", ""), 64); err == nil && math.Abs(shown-days) < 1 {
		return time.Time{}, false
	}
	date, err := excelize.ExcelDateToTime(days, strings.HasSuffix(v.Stored, date1904))
	return date.Round(time.Millisecond), err == nil && days >= 1 && days < lastDay+1
}
