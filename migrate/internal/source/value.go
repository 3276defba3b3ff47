package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Row holds a value for each column of a table, whichever way it was read:
//
//	nil        NULL, or a column that was not asked for
//	int64      signed integers and YEAR
//	uint64     unsigned integers and BIT
//	float32    FLOAT
//	float64    DOUBLE
//	[]byte     binary strings and geometry
//	string     all else, in UTF-8 as MySQL prints it, with TIMESTAMP in UTC
type Row []any

// Projection is the columns of a table that a migration reads.
type Projection struct {
	*Table
	// Used lists positions. The key's are among them.
	Used []int
	// Numbered says that rows are told apart by an [Ordinal], for want of a key.
	Numbered bool
	// Masks holds, by position, what replaces a column's values as they are read.
	Masks    []func(any) any
	decoders []decoder // one for each of Used
}

type decoder struct {
	*Column
	kind   Kind
	mask   uint64
	labels []string
	toUTF8 func(string) (string, error)
	json   func(string) (string, error)
}

// Project prepares to read some columns of a table.
func (s *Server) Project(t *Table, used []int) (*Projection, error) {
	p := &Projection{Table: t, Used: used}
	for _, i := range used {
		c := &t.Columns[i]
		if err := c.Check(); err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		p.decoders = append(p.decoders, decoder{c, c.Kind(), 1<<c.Bits() - 1, c.Labels(), s.toUTF8(c.Charset), s.jsonNormalizer()})
	}
	return p, nil
}

// Check reports whether the column's values can be read.
func (c *Column) Check() error {
	if c.Kind() == Unsupported {
		return fmt.Errorf("column %s has the type %s, which is not supported; convert it or leave it out", c.Name, c.Type)
	}
	return nil
}

// FromLog converts a row image, as go-mysql decodes it. The labels, by position,
// are those of the event, if it has any.
func (p *Projection) FromLog(image []any, labels map[int][]string) (Row, error) {
	return p.convert(make(Row, len(p.Columns)), func(n int, d *decoder) (any, error) { return d.fromLog(image[p.Used[n]], labels[p.Used[n]]) })
}

// convert goes on after a failure, so that the error can name the row's key.
func (p *Projection) convert(row Row, value func(int, *decoder) (any, error)) (Row, error) {
	var failure error
	for n, i := range p.Used {
		var err error
		if row[i], err = value(n, &p.decoders[n]); p.Masks != nil && p.Masks[i] != nil {
			if row[i] != nil {
				row[i] = p.Masks[i](row[i])
			}
			if err != nil {
				err = errors.New("a masked value cannot be read") // the cause may quote it
			}
		}
		if err != nil {
			failure = fmt.Errorf("column %s: %w", p.Columns[i].Name, err)
		}
	}
	if failure != nil {
		return nil, fmt.Errorf("%s: %w", p.Describe(row), failure)
	}
	return row, nil
}

// fromQuery converts a value of a prepared statement's result, whose text is in
// the column's own character set.
func (d *decoder) fromQuery(v any) (any, error) {
	switch raw := v.(type) {
	case int64:
		if d.kind == Uint {
			return uint64(raw), nil
		}
	case []byte:
		return d.fromQueryBytes(raw)
	}
	return v, nil
}

func (d *decoder) fromQueryBytes(raw []byte) (any, error) {
	switch d.kind {
	case Binary:
		return append([]byte{}, raw...), nil
	case Uint:
		return strconv.ParseUint(string(raw), 10, 64)
	case Bit:
		return binary.BigEndian.Uint64(append(make([]byte, 8), raw...)[len(raw):]), nil
	case Decimal:
		for len(raw) > 1 && raw[0] == '0' && raw[1] != '.' {
			raw = raw[1:] // ZEROFILL
		}
	case Text, Enum, Set:
		return d.toUTF8(string(raw))
	case JSON:
		return d.json(string(raw))
	}
	return string(raw), nil
}

func (d *decoder) fromLog(v any, labels []string) (any, error) {
	switch raw := v.(type) {
	case nil, float32, float64:
		return v, nil
	case string:
		return d.fromLogText(raw)
	case []byte:
		return d.fromLogText(string(raw))
	}
	n, ok := integer(v)
	switch {
	case ok && d.kind == Int:
		return n, nil
	case ok && d.kind == Uint:
		return uint64(n) & d.mask, nil
	case ok && d.kind == Bit:
		return uint64(n), nil
	case ok && (d.kind == Enum || d.kind == Set):
		return d.label(uint64(n), labels)
	}
	return nil, fmt.Errorf("the log holds a %T, which does not fit the type %s", v, d.Type)
}

func integer(v any) (int64, bool) {
	switch n := v.(type) {
	case int8:
		return int64(n), true
	case int16:
		return int64(n), true
	case int32:
		return int64(n), true
	case int64:
		return n, true
	case int:
		return int64(n), true
	case uint8:
		return int64(n), true
	case uint16:
		return int64(n), true
	case uint32:
		return int64(n), true
	case uint64:
		return int64(n), true
	}
	return 0, false
}

func (d *decoder) fromLogText(raw string) (any, error) {
	switch d.kind {
	case Text:
		return d.toUTF8(raw)
	case Binary:
		return padded(raw, d.Width), nil
	case JSON:
		return d.json(raw)
	case Time:
		if d.Scale > 0 && !strings.Contains(raw, ".") {
			raw += "." + strings.Repeat("0", d.Scale)
		}
	case UUID:
		b := padded(raw, 16)
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
	case IPAddress:
		return spellAddress(padded(raw, map[string]int{"inet4": 4, "inet6": 16}[d.Base])), nil
	}
	return raw, nil
}

// padded restores the trailing zero bytes that the log leaves out.
func padded(raw string, width int) []byte {
	return append([]byte(raw), bytes.Repeat([]byte{0}, max(0, width-len(raw)))...)
}

// label spells out an ENUM's ordinal or a SET's mask.
func (d *decoder) label(n uint64, logged []string) (any, error) {
	labels, toUTF8 := d.labels, unchanged
	if logged != nil {
		labels, toUTF8 = logged, d.toUTF8
	} else if d.DoubtfulLabels() {
		return nil, fmt.Errorf("the labels of %s cannot be read exactly; SET GLOBAL binlog_row_metadata = FULL", d.Type)
	}
	switch {
	case n == 0:
		return "", nil
	case d.kind == Enum && n <= uint64(len(labels)):
		return toUTF8(labels[n-1])
	case d.kind == Enum || n>>len(labels) != 0:
		return nil, fmt.Errorf("the log holds %d, which is beyond %s", n, d.Type)
	}
	var members []string
	for i, label := range labels {
		if n>>i&1 == 0 {
			continue
		}
		member, err := toUTF8(label)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return strings.Join(members, ","), nil
}
