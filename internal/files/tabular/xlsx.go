package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

func (r *Reader) openWorkbook(file io.ReadSeeker) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	book, err := readWorkbook(seekingReader{file}, size)
	if err != nil {
		return damaged(err)
	}
	name, header, err := r.chooseSheet(book)
	if err != nil {
		return err
	}
	s, err := book.openSheet(name)
	if err != nil {
		return err
	}
	r.close = s.part.Close
	return r.readSheet(s, header)
}

// seekingReader is an [io.ReaderAt] for one goroutine.
type seekingReader struct{ io.ReadSeeker }

func (r seekingReader) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := r.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(r, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// chooseSheet finds the one sheet whose header fits best.
func (r *Reader) chooseSheet(book *workbook) (name string, header int, _ error) {
	var best []string
	bestFit := 1
	for _, name := range book.sheets {
		if r.opts.Sheet != "" && !strings.EqualFold(name, r.opts.Sheet) {
			continue
		}
		rows, err := firstRows(book, name)
		if err != nil {
			return "", 0, err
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
		return "", 0, fmt.Errorf("the sheets %q all hold such rows; choose one with --sheet", best)
	case len(best) == 0 && r.opts.Sheet != "" && !slices.Contains(book.sheets, r.opts.Sheet):
		return "", 0, fmt.Errorf("there is no sheet %q with such rows; the workbook has %q", r.opts.Sheet, book.sheets)
	case len(best) == 0:
		return "", 0, errNoHeader
	}
	return best[0], header, nil
}

func firstRows(book *workbook, name string) (rows [][]string, _ error) {
	s, err := book.openSheet(name)
	if err != nil {
		return nil, err
	}
	defer s.part.Close()
	for len(rows) < sampleRows {
		values, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, texts(values))
	}
	return rows, nil
}

func (r *Reader) readSheet(s *sheet, header int) error {
	if err := s.findMerges(); err != nil {
		return err
	}
	g, err := r.readHeader(header, func() (Row, error) {
		values, err := s.next()
		return Row{Values: values}, err
	})
	r.next = func() (Row, error) {
		for {
			values, err := s.next()
			if err != nil {
				return Row{}, err
			}
			source := strings.TrimRight(strings.Join(texts(values), "\t"), "\t")
			if row, ok := g.row(s.line, padded(values, len(g.header)), source); ok {
				return row, nil
			}
		}
	}
	return err
}
