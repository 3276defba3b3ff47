package backupfile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"math"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// Read calls visit with each record, which is valid only during the call. Damage
// may come to light only at the end, so nothing is certain until Read returns nil.
func Read(in io.Reader, visit func(Entry) error) error {
	buffered := bufio.NewReaderSize(in, 64<<10)
	if err := readHeader(buffered); err != nil {
		return err
	}
	stream, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(windowSize), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer stream.Close()
	r := &reader{in: bufio.NewReaderSize(stream, 64<<10), sum: sha256.New()}
	for {
		entry, done, err := r.next()
		if err != nil {
			return damage(err)
		}
		if done {
			return nil
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
}

func damage(err error) error {
	if _, failedRead := errors.AsType[*fs.PathError](err); failedRead {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it ends too early")
	}
	return fmt.Errorf("%w: %w; use another copy of it", ErrDamaged, err)
}

func readHeader(in *bufio.Reader) error {
	line, err := in.ReadSlice('\n')
	if _, failedRead := errors.AsType[*fs.PathError](err); failedRead {
		return err
	}
	var found int
	if _, err := fmt.Sscanf(string(line), header, &found); err != nil {
		return fmt.Errorf("%w, or is not a widerow backup: it lacks the first line of one", ErrDamaged)
	}
	if found != version {
		return fmt.Errorf("the backup has format %d, which is %w by this release (format %d); use a newer widerow", found, store.ErrUnsupported, version)
	}
	return nil
}

type reader struct {
	in       *bufio.Reader
	sum      hash.Hash
	body     bytes.Buffer
	cells    []cell.Cell
	hasTable bool
}

func (r *reader) next() (entry Entry, done bool, err error) {
	kind, err := r.in.ReadByte()
	if err != nil {
		return entry, false, err
	}
	length, err := binary.ReadUvarint(r.in)
	if err != nil {
		return entry, false, err
	}
	if length > maxRecord {
		return entry, false, errors.New("a record is too long")
	}
	// The buffer grows only as bytes arrive, whatever the length claims.
	r.body.Reset()
	if _, err := io.CopyN(&r.body, r.in, int64(length)); err != nil {
		return entry, false, err
	}
	if kind == kindEnd {
		return entry, true, r.checkEnd()
	}
	r.sum.Write(binary.AppendUvarint([]byte{kind}, length))
	r.sum.Write(r.body.Bytes())

	f := &fields{rest: r.body.Bytes()}
	switch {
	case kind == kindNamespace:
		entry.Namespace = &store.Namespace{Name: f.text(), Properties: f.textMap()}
	case kind == kindTable:
		entry.Table, r.hasTable = f.table(), true
	case kind == kindRow && r.hasTable:
		entry.Row = f.row(r.cells[:0])
		r.cells = entry.Row.Cells
	default:
		f.bad = true
	}
	if f.bad || len(f.rest) > 0 {
		return entry, false, errors.New("a record is malformed")
	}
	return entry, false, nil
}

func (r *reader) checkEnd() error {
	if !bytes.Equal(r.body.Bytes(), r.sum.Sum(nil)) {
		return errors.New("its checksum does not match")
	}
	_, err := r.in.ReadByte()
	switch {
	case err == nil:
		return errors.New("something follows its end")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// fields takes a record's body apart. After a fault, it returns zero values.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) number(limit int64) int64 {
	n, size := binary.Uvarint(f.rest)
	if f.bad = f.bad || size <= 0 || n > uint64(limit); f.bad {
		return 0
	}
	f.rest = f.rest[size:]
	return int64(n)
}

// length reads a count of things that each take at least a byte.
func (f *fields) length() int {
	n := int(f.number(maxRecord))
	if f.bad = f.bad || n > len(f.rest); f.bad {
		return 0
	}
	return n
}

func (f *fields) bytes() []byte {
	n := f.length()
	b := f.rest[:n:n]
	f.rest = f.rest[n:]
	return b
}

func (f *fields) text() string { return string(f.bytes()) }

func (f *fields) textMap() map[string]string {
	m := map[string]string{}
	for n := f.length(); n > 0 && !f.bad; n-- {
		key := f.text()
		m[key] = f.text()
	}
	return m
}

func (f *fields) table() *Table {
	t := &Table{Table: store.Table{Name: f.text(), Attributes: f.textMap(), Configuration: f.textMap()}}
	for n := f.length(); n > 0 && !f.bad; n-- {
		t.Families = append(t.Families, store.Family{Name: f.text(), Attributes: f.textMap(), Configuration: f.textMap()})
	}
	for n := f.length(); n > 0 && !f.bad; n-- {
		t.Splits = append(t.Splits, bytes.Clone(f.bytes()))
	}
	return t
}

func (f *fields) row(cells []cell.Cell) cell.Row {
	key := f.bytes()
	var c cell.Cell
	for n := f.length(); n > 0 && !f.bad; n-- {
		if family := f.bytes(); string(family) != c.Family {
			c.Family = string(family)
		}
		c.Qualifier, c.Timestamp, c.Kind = f.bytes(), f.number(cell.Latest), cell.Kind(f.number(math.MaxUint8))
		c.TTL = time.Duration(f.number(math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
		c.Value = f.bytes()
		f.bad = f.bad || c.Kind != cell.Put && !c.Kind.IsMarker()
		cells = append(cells, c)
	}
	return cell.Row{Key: key, Cells: cells}
}
