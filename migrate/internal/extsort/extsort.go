// Package extsort sorts more pairs of key and value than fit in memory.
package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
)

const (
	spanBytes       = 24
	readBufferBytes = 32 << 10
)

// Sorter collects pairs and then returns them by key. Add is safe for concurrent use.
type Sorter struct {
	limit int

	mu    sync.Mutex
	data  []byte
	spans []span
	file  *os.File
	ends  []int64 // of the sorted runs in file
}

// span locates a key, and the value that follows it, in data.
type span struct{ key, value, end int }

// New returns a sorter that holds about limit bytes in memory, and the rest in a
// temporary file.
func New(limit int) *Sorter { return &Sorter{limit: limit} }

// Add copies a pair in.
func (s *Sorter) Add(key, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := len(s.data)
	s.data = append(append(s.data, key...), value...)
	s.spans = append(s.spans, span{start, start + len(key), len(s.data)})
	if len(s.data)+len(s.spans)*spanBytes < s.limit {
		return nil
	}
	return s.spill()
}

func (s *Sorter) sort() {
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.data[a.key:a.value], s.data[b.key:b.value]) })
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "widerow-sort-"); err != nil {
			return fmt.Errorf("sort: %w; TMPDIR names the folder to use", err)
		}
		_ = os.Remove(s.file.Name()) // where that works, a killed process leaves nothing behind
	}
	s.sort()
	w := bufio.NewWriterSize(s.file, 1<<20)
	for _, sp := range s.spans {
		lengths := binary.AppendUvarint(binary.AppendUvarint(w.AvailableBuffer(), uint64(sp.value-sp.key)), uint64(sp.end-sp.value))
		_, _ = w.Write(lengths) // Flush reports any failure
		_, _ = w.Write(s.data[sp.key:sp.end])
	}
	if err := w.Flush(); err != nil {
		return fmt.Errorf("sort: %w; TMPDIR names the folder to use", err)
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends, s.data, s.spans = append(s.ends, end), s.data[:0], s.spans[:0]
	return err
}

// Each calls f for the pairs in key order, until f fails. Equal keys come in any
// order. The slices are valid only during the call.
func (s *Sorter) Each(f func(key, value []byte) error) error {
	if s.file != nil {
		if err := s.spill(); err != nil {
			return err
		}
		s.data, s.spans = nil, nil
		return s.merge(f)
	}
	s.sort()
	for _, sp := range s.spans {
		if err := f(s.data[sp.key:sp.value], s.data[sp.value:sp.end]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) merge(f func(key, value []byte) error) error {
	var runs runHeap
	var start int64
	for _, end := range s.ends {
		r := &run{in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), readBufferBytes)}
		if more, err := r.advance(); err != nil {
			return err
		} else if more {
			heap.Push(&runs, r)
		}
		start = end
	}
	for len(runs) > 0 {
		if err := f(runs[0].key, runs[0].value); err != nil {
			return err
		}
		switch more, err := runs[0].advance(); {
		case err != nil:
			return err
		case more:
			heap.Fix(&runs, 0)
		default:
			heap.Pop(&runs)
		}
	}
	return nil
}

// Close removes the temporary file.
func (s *Sorter) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

type run struct {
	in              *bufio.Reader
	buf, key, value []byte
}

func (r *run) advance() (more bool, err error) {
	keyLen, err := binary.ReadUvarint(r.in)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	valueLen, err2 := binary.ReadUvarint(r.in)
	if err := errors.Join(err, err2); err != nil {
		return false, err
	}
	r.buf = slices.Grow(r.buf[:0], int(keyLen+valueLen))[:keyLen+valueLen]
	r.key, r.value = r.buf[:keyLen], r.buf[keyLen:]
	_, err = io.ReadFull(r.in, r.buf)
	return true, err
}

type runHeap []*run

func (h *runHeap) Len() int           { return len(*h) }
func (h *runHeap) Less(i, j int) bool { return bytes.Compare((*h)[i].key, (*h)[j].key) < 0 }
func (h *runHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *runHeap) Push(r any)         { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
