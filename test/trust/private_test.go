//go:build unix

package trust_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/widerow/widerow/internal/base/extsort"
	"github.com/widerow/widerow/internal/testing/peers"
)

func TestBackupsAndSortSpillsArePrivateWhateverTheUmask(t *testing.T) {
	binary, dir, backup := peers.Widerow(t), unpackFolder(t, "testdata/format1"), filepath.Join(t.TempDir(), "backup")
	defer syscall.Umask(syscall.Umask(0))
	// A backup that replaces a public file must not inherit its mode.
	ok(t, os.WriteFile(backup, nil, 0o666))
	peers.Output(t, exec.Command(binary, "backup", "--overwrite", "--store", dir, backup))
	spill := must(extsort.TempFile())
	spillInfo, err := spill.(*os.File).Stat()
	ok(t, errors.Join(err, spill.Close()))
	for _, info := range []fs.FileInfo{must(os.Stat(backup)), spillInfo} {
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
}
