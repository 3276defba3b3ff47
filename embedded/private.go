package embedded

import (
	"io/fs"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// privateFS keeps what it creates from other users, which Pebble leaves to the umask.
// The store's subfolders are private first, so a new file is never exposed. A file
// system without permissions, such as FAT, refuses the changes and is used as it is.
type privateFS struct{ vfs.FS }

const privateFile = 0o600

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := p.FS.Create(name, category)
	restrict(name, privateFile, err)
	return file, err
}

func (p privateFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := p.FS.OpenReadWrite(name, category, opts...)
	restrict(name, privateFile, err)
	return file, err
}

// MkdirAll also restricts a folder that exists, as one does that was unpacked or copied.
func (p privateFS) MkdirAll(dir string, _ fs.FileMode) error {
	err := p.FS.MkdirAll(dir, ownerOnly)
	restrict(dir, ownerOnly, err)
	return err
}

func (p privateFS) Unwrap() vfs.FS { return p.FS }

func restrict(path string, mode fs.FileMode, createErr error) {
	if createErr == nil {
		_ = os.Chmod(path, mode)
	}
}
