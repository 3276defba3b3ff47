package binlog

import (
	"bytes"
	"testing"
)

func FuzzMarkZeroTimes(f *testing.F) {
	f.Add([]byte("\x0f\x0b\x08\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x02\x01\x00\x11\x00\x0f\x07\x00\x0c\x08\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x02\x02\x00\x0a\x00\x02\x00\x00\x02\x00\x00")) // an array that holds itself twice
	f.Add([]byte("\x01\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, document []byte) {
		marked := bytes.Clone(document)
		markZeroTimes(marked, highestFraction)
		for i := range document {
			if marked[i] != document[i] && document[i] != 0 {
				t.Fatalf("%x became %x, though only zeros may change", document, marked)
			}
		}
	})
}
