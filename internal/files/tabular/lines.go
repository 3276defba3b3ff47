package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

var errRowTooLong = fmt.Errorf("a row is longer than the limit of %d MiB; look for a quote that is not closed", MaxRowBytes>>20)

// lines reads text a line at a time, each with its ending.
type lines struct {
	scanner *bufio.Scanner
	number  int
}

// newLines lets a carriage return alone end a line only if one ends the sample's first.
func newLines(text io.Reader, sample string) *lines {
	endings := "\n"
	if end := strings.IndexAny(sample, "\r\n"); end >= 0 && !strings.HasPrefix(strings.TrimLeft(sample[end:], "\r"), "\n") {
		endings = "\r\n"
	}
	scanner, searched := bufio.NewScanner(text), 0
	scanner.Buffer(nil, MaxRowBytes)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		size := len(data)
		if i := bytes.IndexAny(data[searched:], endings); i >= 0 {
			size = searched + i + 1
		} else if !atEOF || size == 0 {
			searched = size
			return 0, nil, nil
		}
		searched = 0
		return size, data[:size], nil
	})
	return &lines{scanner: scanner}
}

func (l *lines) next() (string, error) {
	l.number++
	if l.scanner.Scan() {
		return l.scanner.Text(), nil
	}
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return "", fmt.Errorf("line %d is longer than the limit of %d MiB", l.number, MaxRowBytes>>20)
	}
	return "", cmp.Or(l.scanner.Err(), io.EOF)
}
