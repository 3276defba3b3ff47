package backupfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/widerow/widerow/store"
)

// Records get a valid checksum here, or the fuzzer would never reach their parser.
func FuzzRecords(f *testing.F) {
	f.Add(byte(kindRow), []byte("\x01k\x01\x01f\x01q\x05\x04\x00\x01v"))
	f.Add(byte(kindTable), []byte("\x01t\x00\x00\x01\x01f\x00\x00\x01\x01s"))
	f.Add(byte(kindNamespace), []byte("\x01n\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		var file bytes.Buffer
		w, err := NewWriter(&file)
		if err := errors.Join(err, w.Table(Table{Table: store.NewTable("t", "f")}), w.record(kind, body), w.Finish()); err != nil {
			t.Fatal(err)
		}
		entries := 0
		err = Read(&file, func(Entry) error {
			entries++
			return nil
		})
		if err == nil && entries != 2 || err != nil && !errors.Is(err, ErrDamaged) {
			t.Errorf("read %d entries, with error %v", entries, err)
		}
	})
}

func FuzzAlteredFileIsRefusedOrReadsTheSame(f *testing.F) {
	original, err := os.ReadFile("../../testdata/format1.backup")
	if err != nil {
		f.Fatal(err)
	}
	read := func(file []byte) (text string, err error) {
		err = Read(bytes.NewReader(file), func(e Entry) error {
			text += fmt.Sprintln(e.Namespace, e.Table, e.Row)
			return nil
		})
		return text, err
	}
	want, err := read(original)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(original)
	f.Add(original[:len(original)/2])
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, err := read(file); err == nil && got != want || err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, store.ErrUnsupported) {
			t.Errorf("read %s, with error %v", got, err)
		}
	})
}
