package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/widerow/widerow/internal/base/extsort"
	"github.com/widerow/widerow/migrate/internal/pack"
)

const numberingBytes = 24 << 20

// Ordinal takes the place of a key: a row is the Nth of so many whose values have
// that digest. A numbered row has it as one more value after its columns'.
type Ordinal struct {
	Digest [16]byte
	N, Of  uint64
}

func (o Ordinal) String() string { return fmt.Sprintf("%x-%d", o.Digest, o.N) }

// Ordinal returns that of a numbered row.
func (r Row) Ordinal() Ordinal { return r[len(r)-1].(Ordinal) }

// Digest returns what equal rows share. It passes over NULLs, so that a new last column changes none.
func (p *Projection) Digest(row Row) [16]byte {
	var packed []byte
	for n, i := range p.Used {
		if row[i] != nil {
			packed = pack.Value(binary.AppendUvarint(packed, uint64(n)), row[i])
		}
	}
	sum := sha256.Sum256(packed)
	return [16]byte(sum[:])
}

// Number returns a copy of the row that has an ordinal.
func (p *Projection) Number(row Row, o Ordinal) Row {
	return append(slices.Clip(row[:len(p.Columns)]), o)
}

// Unpack reads the used values of a row.
func (p *Projection) Unpack(r *pack.Reader) (Row, error) {
	row := make(Row, len(p.Columns))
	for _, c := range p.Used {
		row[c] = r.Value()
	}
	return row, r.Err()
}

// numbering is a table that is sorted by digest, and has been passed on up to after.
// The server cannot page through a table without a key, nor group long values exactly.
type numbering struct {
	table  *Projection
	after  []byte
	sorter *extsort.Sorter
	next   func() (Row, error, bool)
	stop   func()
}

func (snap *Snapshot) endNumbering() {
	if n := snap.numbering; n != nil {
		n.stop()
		_ = n.sorter.Close()
		snap.numbering = nil
	}
}

// beginNumbering reads the whole table, and keeps the rows whose digest is above after.
func (snap *Snapshot) beginNumbering(ctx context.Context, p *Projection, pace Pace, after []byte) error {
	snap.endNumbering()
	n := &numbering{table: p, after: after, sorter: extsort.New(numberingBytes, extsort.TempFile)}
	n.next, n.stop = iter.Pull2(n.distinct)
	snap.numbering = n
	var packed []byte
	return snap.Readers[0].Read(ctx, p, Chunk{}, pace.throttle(ctx, func(row Row) error {
		digest := p.Digest(row)
		if bytes.Compare(digest[:], after) <= 0 {
			return nil
		}
		packed = pack.Values(packed[:0], row, p.Used)
		return n.sorter.Add(digest[:], packed)
	}))
}

// distinct yields the last of each run of equal rows.
func (n *numbering) distinct(yield func(Row, error) bool) {
	var last Ordinal
	var row Row
	stopped := errors.New("no more rows are wanted")
	err := n.sorter.Drain(func(digest, packed []byte) (err error) {
		if row == nil || !bytes.Equal(digest, last.Digest[:]) {
			if row != nil && !yield(n.table.Number(row, last), nil) {
				return stopped
			}
			last = Ordinal{Digest: [16]byte(digest)}
			row, err = n.table.Unpack(pack.NewReader(bytes.Clone(packed)))
		}
		last.N, last.Of = last.N+1, last.Of+1
		return err
	})
	if err == nil && row != nil {
		yield(n.table.Number(row, last), nil)
	} else if err != nil && !errors.Is(err, stopped) {
		yield(nil, err)
	}
}

// scanNumbered is [Snapshot.Scan] in the order of the digests, one of which is its cursor.
func (snap *Snapshot) scanNumbered(ctx context.Context, p *Projection, pace Pace, from Cursor, enough func() bool, each func(Row) error) (Cursor, error) {
	after := slices.Concat(from.After...)
	if n := snap.numbering; n == nil || n.table != p || after == nil || !bytes.Equal(n.after, after) {
		if err := snap.beginNumbering(ctx, p, pace, after); err != nil {
			return Cursor{}, err
		}
	}
	each = pace.throttle(ctx, each)
	for rows := 1; ; rows++ {
		row, err, more := snap.numbering.next()
		if !more || err != nil {
			snap.endNumbering()
			return Cursor{Done: true}, err
		}
		o := row.Ordinal()
		for o.N = 1; o.N <= o.Of && err == nil; o.N++ {
			if row[len(row)-1], err = o, ctx.Err(); err == nil {
				err = each(row)
			}
		}
		if snap.numbering.after = o.Digest[:]; err != nil || rows%pace.ChunkRows == 0 && enough != nil && enough() {
			return Cursor{After: Bound{o.Digest[:]}}, err
		}
	}
}
