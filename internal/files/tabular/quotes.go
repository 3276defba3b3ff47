package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The values of [Options.Quotes].
const (
	QuotesEnclose = "enclose"
	QuotesAreText = "text"
)

// alwaysEncloses reports whether a separator is CSV's, where a standard says what
// quotes mean. With any other, spreadsheets enclose values in them, while
// databases and Hadoop write them as text.
func alwaysEncloses(separator string) bool {
	return separator == "," || separator == ";" || separator == "，"
}

// reading is what comes of splitting a whole file one way.
type reading struct {
	quoteUse
	fits, misfits int  // rows that match the header, and the others
	cutShort      bool // by a quote that is not closed
}

func (r *Reader) tryReading(quotes string, header []string) (result reading, _ error) {
	text, err := r.rewind()
	if err != nil {
		return result, err
	}
	g := newGrid(header)
	s := r.newCSVSplitter(text, r.Separator, quotes)
	for {
		row, err := s.next()
		_, open := errors.AsType[openQuoteError](err)
		switch result.quoteUse = s.seen; {
		case open || errors.Is(err, errRowTooLong):
			result.cutShort = true
			return result, nil
		case errors.Is(err, io.EOF):
			return result, nil
		case err != nil:
			return result, err
		case row.Fault == nil && g.fits(row.Values):
			result.fits++
		default:
			result.misfits++
		}
	}
}

// settleQuotes reads the file both ways, and takes the one that gives whole rows.
// It leaves a note if the other way would have done too.
func (r *Reader) settleQuotes(header []string) error {
	r.Quotes = QuotesEnclose
	// Nobody names a column with quotes, so a header that has them shows the writer's habit.
	plainRows := r.firstRecords(r.Separator, QuotesAreText)
	if i, fit := r.opts.fit(plainRows); fit > 0 && i >= 0 && slices.ContainsFunc(plainRows[i], func(name string) bool { return strings.HasPrefix(name, `"`) }) {
		return nil
	}
	enclosed, err := r.tryReading(QuotesEnclose, header)
	if err != nil || enclosed.firstOpened == 0 {
		return err
	}
	plain, err := r.tryReading(QuotesAreText, header)
	if err != nil {
		return err
	}
	line := enclosed.firstOpened
	swallows := enclosed.cutShort || plain.fits > enclosed.fits
	switch {
	case swallows && (enclosed.doubled || plain.misfits > enclosed.misfits || len(header) == 1 && !enclosed.cutShort):
		return fmt.Errorf("from line %d on, quotes could enclose values or be part of them; pass --quotes enclose or --quotes text", line)
	case !swallows && (plain.fits < enclosed.fits || plain.misfits > enclosed.misfits):
	case swallows || enclosed.stray && !enclosed.doubled:
		r.Quotes = QuotesAreText
		r.Notes = append(r.Notes, fmt.Sprintf("quotes were kept as part of the values, first on line %d; if they enclose values, pass --quotes enclose", line))
	default:
		r.Notes = append(r.Notes, fmt.Sprintf("quotes around values were removed, first on line %d; if they are part of the values, pass --quotes text", line))
	}
	return nil
}

// hasQuote reports whether the file has a quote anywhere, which most do not.
func (r *Reader) hasQuote() (bool, error) {
	text, err := r.rewind()
	if err != nil {
		return false, err
	}
	for all := newLines(text, r.sample); ; {
		line, err := all.next()
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		if err != nil || strings.Contains(line, `"`) {
			return true, err
		}
	}
}
