package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/embedded/internal/cellkey"
	"github.com/widerow/widerow/internal/base/extsort"
)

const (
	// loadMemory is how much a bulk load sorts before it spills to disk.
	loadMemory = 32 << 20
	// stretchBytes ends a stretch, so that a very wide row is not held whole.
	stretchBytes = 256 << 10
)

// cellSorter puts encoded cells in key order, in bounded memory.
//
// Most rows arrive whole and in order, so what it sorts is not cells but stretches:
// ascending cells of one row and family, under the prefix that their keys share.
// Only the cells of a prefix that has several stretches are sorted one by one.
type cellSorter struct {
	stretches, cells *extsort.Sorter

	// The stretch in hand. For each cell it holds the rest of the key, and the
	// value, each after its length.
	prefix, stretch []byte
	last, key       []byte
}

func newCellSorter(create func() (extsort.File, error)) *cellSorter {
	return &cellSorter{stretches: extsort.New(loadMemory, create), cells: extsort.New(loadMemory/4, create)}
}

// add takes cells of one row and family. The timestamp of those that have none is now.
func (s *cellSorter) add(space cellkey.Space, row []byte, cells []cell.Cell, now int64) error {
	s.prefix, s.stretch = space.AppendRow(s.prefix[:0], row), s.stretch[:0]
	for i := range cells {
		c, timestamp := &cells[i], cells[i].Timestamp
		if timestamp == cell.Latest {
			timestamp = now
		}
		s.key = cellkey.AppendCell(s.key[:0], c.Qualifier, timestamp, c.Kind)
		if i > 0 && (bytes.Compare(s.key, s.last) <= 0 || len(s.stretch) >= stretchBytes) {
			if err := s.stretches.Add(s.prefix, s.stretch); err != nil {
				return err
			}
			s.stretch = s.stretch[:0]
		}
		header := cellkey.Header{TTL: c.TTL}.Append(make([]byte, 0, 16))
		b := append(binary.AppendUvarint(s.stretch, uint64(len(s.key))), s.key...)
		b = append(binary.AppendUvarint(b, uint64(len(header)+len(c.Value))), header...)
		s.stretch, s.key, s.last = append(b, c.Value...), s.last, s.key
	}
	return s.stretches.Add(s.prefix, s.stretch)
}

// erase takes the rest of a stored key, whose value comes out empty, as no cell's does.
func (s *cellSorter) erase(space cellkey.Space, row, suffix []byte) error {
	s.stretch = append(append(binary.AppendUvarint(s.stretch[:0], uint64(len(suffix))), suffix...), 0)
	return s.stretches.Add(space.AppendRow(s.prefix[:0], row), s.stretch)
}

// drain passes on the cells in key order, and of those with one key only the last
// added. The bytes are valid only during the call.
func (s *cellSorter) drain(yield func(key, value []byte) error) error {
	emit := func(suffix, value []byte) error {
		s.key = append(s.key[:len(s.prefix)], suffix...)
		return yield(s.key, value)
	}
	// Each stretch is held back until the next shows whether it has its prefix to itself.
	alone := true
	finish := func() error {
		s.key = append(s.key[:0], s.prefix...)
		if alone {
			return eachCell(s.stretch, emit)
		}
		alone = true
		if err := eachCell(s.stretch, s.cells.Add); err != nil {
			return err
		}
		return s.drainCells(emit)
	}
	s.prefix, s.stretch = s.prefix[:0], s.stretch[:0]
	err := s.stretches.Drain(func(prefix, stretch []byte) (err error) {
		if bytes.Equal(prefix, s.prefix) {
			alone, err = false, eachCell(s.stretch, s.cells.Add)
		} else {
			err = finish()
		}
		s.prefix, s.stretch = append(s.prefix[:0], prefix...), append(s.stretch[:0], stretch...)
		return err
	})
	if err != nil {
		return err
	}
	return finish()
}

// drainCells holds each cell back until the next shows that it was not replaced.
func (s *cellSorter) drainCells(emit func(suffix, value []byte) error) error {
	s.last = s.last[:0]
	err := s.cells.Drain(func(suffix, value []byte) (err error) {
		if len(s.last) > 0 && !bytes.Equal(suffix, s.last) {
			err = emit(s.last, s.stretch)
		}
		s.last, s.stretch = append(s.last[:0], suffix...), append(s.stretch[:0], value...)
		return err
	})
	if err != nil {
		return err
	}
	return emit(s.last, s.stretch)
}

func eachCell(stretch []byte, each func(suffix, value []byte) error) error {
	next := func() (field []byte) {
		length, n := binary.Uvarint(stretch)
		field, stretch = stretch[n:][:length], stretch[n:][length:]
		return field
	}
	for len(stretch) > 0 {
		if err := each(next(), next()); err != nil {
			return err
		}
	}
	return nil
}

func (s *cellSorter) close() error { return errors.Join(s.stretches.Close(), s.cells.Close()) }
