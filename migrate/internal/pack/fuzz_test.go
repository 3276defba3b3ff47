package pack

import (
	"bytes"
	"testing"
)

func FuzzWhatIsReadIsWrittenAlike(f *testing.F) {
	f.Add([]byte("\x05\x01a\x01\x04\x01\x01f\x01q\x01v"))
	repack := func(b []byte) ([]byte, error) {
		r := NewReader(b)
		return Cells(Value(nil, r.Value()), r.Cells(nil)), r.Err()
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		once, err := repack(b)
		if err != nil {
			return
		}
		if twice, err := repack(once); err != nil || !bytes.Equal(twice, once) {
			t.Errorf("%q became %q, then %q (%v)", b, once, twice, err)
		}
		if _, err := repack(once[:len(once)-1]); err == nil {
			t.Errorf("%q passes for whole without its last byte", once)
		}
	})
}
