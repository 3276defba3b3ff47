package tabular

import (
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
func (r *Reader) openJSON() error {
	text, err := r.rewind()
	if err != nil {
		return err
	}
	objects := jsonObjects{reader: r, columns: map[string]int{}}
	first, _ := newLines(strings.NewReader(strings.TrimSpace(r.sample)), r.sample).next() // the sample is not blank
	if first[0] == '[' || strings.TrimSpace(first) == "{" {
		objects.stream(text, first[0] == '[')
	} else {
		objects.lines(newLines(text, r.sample))
	}
	return nil
}

type jsonObjects struct {
	reader  *Reader
	columns map[string]int
	line    int
}

func (j *jsonObjects) lines(all *lines) {
	j.reader.next = func() (Row, error) {
		for {
			line, err := all.next()
			if err != nil {
				return Row{}, err
			}
			if source := strings.Trim(line, " \t\r\n,\x1a\ufeff"); source != "" {
				return j.row(all.number, source)
			}
		}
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
		// The decoder puts U+FFFD for half of a surrogate pair.
		const replacement = "\ufffd"
		if n := strings.Count(text, replacement); n > 0 && n > bytes.Count(raw, []byte(replacement))+bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`)) {
			return unusable(text, `it has half of a \u surrogate pair, so a character was cut in two`)
		}
		return Value{Kind: Exact, Text: text}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // it is valid
	return Value{Kind: Literal, Text: compact.String()}
}

// tape keeps what a parser has read, so that a row can be quoted as it stood.
type tape struct {
	in     io.Reader
	kept   bytes.Buffer
	offset int64
}

func (t *tape) Read(p []byte) (int, error) {
	if t.kept.Len() > MaxRowBytes {
		return 0, errRowTooLong
	}
	n, err := t.in.Read(p)
	t.kept.Write(p[:n])
	return n, err
}

// cut returns the text from the last cut up to an offset.
func (t *tape) cut(offset int64) string {
	text := string(t.kept.Next(int(offset - t.offset)))
	t.offset = offset
	return text
}
