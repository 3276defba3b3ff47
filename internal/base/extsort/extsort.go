// Package extsort sorts more key-value pairs than fit in memory.
//
// Full buffers are sorted and appended to one spill file as runs, so the number
// of open files does not grow with the input.
package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// File is where runs are spilled. Closing it should remove it.
type File interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// Sorter collects pairs. It is not safe for concurrent use.
type Sorter struct {
	budget int
	create func() (File, error)

	data    []byte
	entries []entry
	spare   []entry // for sorting
	file    File
	runEnds []int64
}

type entry struct{ offset, keyLen, valueLen uint32 }

// entrySize counts an entry and its spare.
const entrySize = 2 * 12

// New returns a sorter that holds about budget bytes, and calls create if it
// needs more.
func New(budget int, create func() (File, error)) *Sorter {
	return &Sorter{budget: budget, create: create}
}

// Add copies a pair.
func (s *Sorter) Add(key, value []byte) error {
	if len(s.entries) > 0 && len(s.data)+len(key)+len(value)+len(s.entries)*entrySize > s.budget {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if size := len(key) + len(value); size > cap(s.data)-len(s.data) {
		// Append alone would grow in small steps, and copy the buffer five times over.
		s.data = append(make([]byte, 0, max(len(s.data)+size, min(4*len(s.data), s.budget))), s.data...)
	}
	s.entries = append(s.entries, entry{uint32(len(s.data)), uint32(len(key)), uint32(len(value))})
	s.data = append(append(s.data, key...), value...)
	return nil
}

// Drain passes on the pairs in key order, those with equal keys in the order
// added, and empties the sorter. The bytes are valid only during the call.
func (s *Sorter) Drain(yield func(key, value []byte) error) error {
	if s.file == nil {
		return s.drainBuffer(yield)
	}
	err := s.spill()
	if err == nil {
		err = s.merge(yield)
	}
	return errors.Join(err, s.Close())
}

// Close discards all pairs. The sorter can be used again.
func (s *Sorter) Close() error {
	file := s.file
	*s = Sorter{budget: s.budget, create: s.create}
	if file == nil {
		return nil
	}
	return file.Close()
}

func (s *Sorter) key(e entry) []byte { return s.data[e.offset : e.offset+e.keyLen] }

func (s *Sorter) drainBuffer(yield func(key, value []byte) error) error {
	defer func() { s.data, s.entries = s.data[:0], s.entries[:0] }()
	s.sort(s.entries, 0, 0)
	for _, e := range s.entries {
		if err := yield(s.key(e), s.data[e.offset+e.keyLen:][:e.valueLen]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = s.create(); err != nil {
			s.file = nil
			return err
		}
	}
	var end int64
	if len(s.runEnds) > 0 {
		end = s.runEnds[len(s.runEnds)-1]
	}
	w := bufio.NewWriterSize(s.file, 256<<10)
	err = s.drainBuffer(func(key, value []byte) error {
		record := binary.AppendUvarint(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(key))), uint64(len(value)))
		n, err := w.Write(append(append(record, key...), value...))
		end += int64(n)
		return err
	})
	s.runEnds = append(s.runEnds, end)
	return errors.Join(err, w.Flush())
}

func (s *Sorter) merge(yield func(key, value []byte) error) error {
	s.data, s.entries, s.spare = nil, nil, nil
	bufferSize := min(max(s.budget/len(s.runEnds), 4<<10), 256<<10)
	var open runs
	var start int64
	for i, end := range s.runEnds {
		r := &run{order: i, in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), bufferSize)}
		if more, err := r.advance(); err != nil {
			return err
		} else if more {
			open = append(open, r)
		}
		start = end
	}
	for heap.Init(&open); len(open) > 0; {
		r := open[0]
		if err := yield(r.key, r.value); err != nil {
			return err
		}
		switch more, err := r.advance(); {
		case err != nil:
			return err
		case more:
			heap.Fix(&open, 0)
		default:
			heap.Pop(&open)
		}
	}
	return nil
}

type run struct {
	order              int
	in                 *bufio.Reader
	record, key, value []byte
}

func (r *run) advance() (bool, error) {
	keyLen, err := binary.ReadUvarint(r.in)
	if errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	valueLen, err := binary.ReadUvarint(r.in)
	if err != nil {
		return false, err
	}
	r.record = slices.Grow(r.record[:0], int(keyLen+valueLen))[:keyLen+valueLen]
	r.key, r.value = r.record[:keyLen], r.record[keyLen:]
	_, err = io.ReadFull(r.in, r.record)
	return err == nil, err
}

type runs []*run

func (h runs) Len() int      { return len(h) }
func (h runs) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(x any)   { *h = append(*h, x.(*run)) }

func (h runs) Less(i, j int) bool {
	c := bytes.Compare(h[i].key, h[j].key)
	return c < 0 || c == 0 && h[i].order < h[j].order
}

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
