package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// openJSON reads an object a line, so that a bad line spoils no other. An array of
// objects, or objects that span lines, are read as one stream.
func (r *Reader) openJSON(text io.Reader, sample []byte) {
	objects := jsonObjects{reader: r, columns: map[string]int{}}
	first, _, _ := bytes.Cut(bytes.TrimSpace(sample), []byte("\n"))
	if first = bytes.TrimSpace(first); first[0] == '[' || string(first) == "{" {
		objects.stream(text, first[0] == '[')
	} else {
		objects.lines(text)
	}
}

type jsonObjects struct {
	reader  *Reader
	columns map[string]int
	line    int
}

func (j *jsonObjects) lines(text io.Reader) {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxRowBytes)
	j.reader.next = func() (Row, error) {
		for lines.Scan() {
			j.line++
			if source := strings.Trim(lines.Text(), " \t\r,\ufeff"); source != "" {
				return j.row(j.line, source)
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return Row{}, fmt.Errorf("line %d is longer than the limit of %d MiB", j.line+1, MaxRowBytes>>20)
		}
		return Row{}, cmp.Or(lines.Err(), io.EOF)
	}
}

var errOpenArray = errors.New("the array is not closed, so the file may be cut short")

func (j *jsonObjects) stream(text io.Reader, inArray bool) {
	tape := &tape{in: text}
	decoder := json.NewDecoder(tape)
	if inArray {
		_, _ = decoder.Token() // the bracket that the sample showed
	}
	j.reader.next = func() (Row, error) {
		var object json.RawMessage
		var err error
		if inArray && !decoder.More() {
			if _, err = decoder.Token(); err != nil {
				err = errOpenArray
			}
			inArray = false
		}
		if err == nil {
			err = decoder.Decode(&object)
		}
		if errors.Is(err, io.EOF) {
			if !inArray {
				return Row{}, err
			}
			err = errOpenArray
		}
		j.line += strings.Count(tape.cut(decoder.InputOffset()), "\n")
		if err != nil {
			return Row{}, fmt.Errorf("after line %d, the file is not JSON: %w", j.line+1, err)
		}
		return j.row(j.line+1-bytes.Count(object, []byte("\n")), string(object))
	}
}

func (j *jsonObjects) row(line int, source string) (Row, error) {
	row := Row{Line: line, Source: source}
	if err := json.Unmarshal([]byte(source), new(json.RawMessage)); err != nil || source[0] != '{' {
		row.Fault = fmt.Errorf("it is not a JSON object: %w", cmp.Or(err, errors.New("it does not start with {")))
		return row, nil
	}
	// Tokens show a name that is given twice, which a map would hide.
	decoder := json.NewDecoder(strings.NewReader(source))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var name string
		var value json.RawMessage
		if name, value, err = member(decoder); err != nil {
			break
		}
		i, err := j.column(name)
		if err != nil {
			return row, fmt.Errorf("line %d: %w", line, err)
		}
		row.Values = append(row.Values, make([]Value, max(0, i+1-len(row.Values)))...)
		if row.Values[i].Kind != Absent {
			row.Fault = fmt.Errorf("it gives %q twice", name)
		}
		row.Values[i] = JSONValue(value)
	}
	return row, err
}

func member(decoder *json.Decoder) (name string, value json.RawMessage, err error) {
	token, err := decoder.Token()
	if err == nil {
		err = decoder.Decode(&value)
	}
	name, _ = token.(string)
	return name, value, err
}

func (j *jsonObjects) column(name string) (int, error) {
	i, ok := j.columns[name]
	if !ok {
		if i = len(j.columns); i == MaxColumns {
			return 0, fmt.Errorf("the file has more than %d different names", MaxColumns)
		}
		j.columns[name], j.reader.Columns = i, append(j.reader.Columns, name)
	}
	return i, nil
}

// JSONValue returns the value that valid JSON stands for.
func JSONValue(raw json.RawMessage) Value {
	var text string
	switch {
	case string(raw) == "null":
		return Value{Kind: Null}
	case raw[0] == '"' && json.Unmarshal(raw, &text) == nil:
		return Value{Kind: Exact, Text: text}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // it is valid
	return Value{Kind: Literal, Text: compact.String()}
}
