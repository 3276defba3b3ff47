package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// A table file ends with its version, in four bytes, and a magic number in eight.
	versionFromEnd = 12
	// columnarVersion is the oldest that any release wrote.
	columnarVersion = 5
)

// footerFS refuses a table file whose version is damaged. No checksum covers that
// number, and Pebble would read the file's blocks in the wrong layout.
type footerFS struct{ vfs.FS }

func (fs footerFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(name, opts...)
	if err != nil || path.Ext(name) != ".sst" {
		return file, err
	}
	if err := checkVersion(file); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), file.Close())
	}
	return file, nil
}

func (fs footerFS) Unwrap() vfs.FS { return fs.FS }

func checkVersion(file vfs.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() < versionFromEnd {
		return err
	}
	var version [4]byte
	if _, err := file.ReadAt(version[:], info.Size()-versionFromEnd); err != nil {
		return err
	}
	if binary.LittleEndian.Uint32(version[:]) < columnarVersion {
		return fmt.Errorf("%w: its footer is damaged", pebble.ErrCorruption)
	}
	return nil
}
