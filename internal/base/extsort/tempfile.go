package extsort

import (
	"errors"
	"os"
)

// TempFile creates a spill file in the system's temporary folder.
func TempFile() (File, error) {
	f, err := os.CreateTemp("", "widerow-sort-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	if os.Remove(f.Name()) == nil {
		return f, nil
	}
	return removedOnClose{f}, nil
}

type removedOnClose struct{ *os.File }

func (f removedOnClose) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }
