package backupfile

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// Writer writes a backup. Until Finish, what it wrote reads as damaged.
type Writer struct {
	out        *zstd.Encoder
	sum        hash.Hash
	head, body []byte
}

// NewWriter begins a backup on w.
func NewWriter(w io.Writer) (*Writer, error) {
	if _, err := fmt.Fprintf(w, header, version); err != nil {
		return nil, err
	}
	out, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowSize), zstd.WithEncoderConcurrency(1))
	return &Writer{out: out, sum: sha256.New()}, err
}

// Namespace writes a namespace.
func (w *Writer) Namespace(ns store.Namespace) error {
	return w.record(kindNamespace, appendMap(appendBytes(w.body[:0], ns.Name), ns.Properties))
}

// Table writes a table, to which the rows that follow belong.
func (w *Writer) Table(t Table) error {
	b := appendMap(appendMap(appendBytes(w.body[:0], t.Name), t.Attributes), t.Configuration)
	b = appendNumber(b, len(t.Families))
	for _, f := range t.Families {
		b = appendMap(appendMap(appendBytes(b, f.Name), f.Attributes), f.Configuration)
	}
	b = appendNumber(b, len(t.Splits))
	for _, split := range t.Splits {
		b = appendBytes(b, split)
	}
	return w.record(kindTable, b)
}

// Row writes a row, or a piece of one.
func (w *Writer) Row(row cell.Row) error {
	b := appendNumber(appendBytes(w.body[:0], row.Key), len(row.Cells))
	for i := range row.Cells {
		c := &row.Cells[i]
		b = appendNumber(appendBytes(appendBytes(b, c.Family), c.Qualifier), c.Timestamp)
		b = appendBytes(appendNumber(appendNumber(b, int(c.Kind)), c.TTL.Milliseconds()), c.Value)
	}
	return w.record(kindRow, b)
}

// Finish writes the checksum and all that is buffered.
func (w *Writer) Finish() error {
	return errors.Join(w.record(kindEnd, w.sum.Sum(nil)), w.out.Close())
}

func (w *Writer) record(kind byte, body []byte) error {
	if len(body) > maxRecord {
		return store.Invalidf("a piece of %d bytes exceeds a backup's limit of %d", len(body), maxRecord)
	}
	w.head, w.body = appendNumber(append(w.head[:0], kind), len(body)), body
	for _, part := range [][]byte{w.head, body} {
		w.sum.Write(part)
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func appendNumber[N int | int64](b []byte, n N) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendBytes[S string | []byte](b []byte, s S) []byte {
	return append(appendNumber(b, len(s)), s...)
}

func appendMap(b []byte, m map[string]string) []byte {
	b = appendNumber(b, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		b = appendBytes(appendBytes(b, key), m[key])
	}
	return b
}
