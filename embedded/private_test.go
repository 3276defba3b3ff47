//go:build unix

package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/widerow/widerow/store"
)

func TestDataIsPrivateWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	ctx, made, unpacked := t.Context(), filepath.Join(t.TempDir(), "new"), t.TempDir()
	ok(t, must(Open(unpacked, Options{})).Close())
	ok(t, errors.Join(os.Chmod(unpacked, 0o755), os.Chmod(filepath.Join(unpacked, dbFolder), 0o755)))
	for dir, mode := range map[string]fs.FileMode{made: 0o700, unpacked: 0o755} {
		s := must(Open(dir, Options{}))
		ok(t, s.CreateTable(ctx, ledgerTable))
		for _, c := range chores[:5] {
			ok(t, c.do(ctx, s))
		}
		spill := must(s.createSpillFile())
		ok(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			ok(t, err)
			info, err := entry.Info()
			if errors.Is(err, fs.ErrNotExist) || entry.Name() == lockFile {
				return nil
			}
			if got := info.Mode().Perm(); path == dir && got != mode || path != dir && got&0o077 != 0 {
				t.Errorf("%s has mode %v", path, got)
			}
			return nil
		}))
		ok(t, errors.Join(spill.Close(), s.Close()))
	}
}

func TestNoNameBecomesAPath(t *testing.T) {
	ctx, outside := t.Context(), t.TempDir()
	dir := filepath.Join(outside, "a", "b", "data")
	s := must(Open(dir, Options{}))
	defer s.Close()
	ok(t, errors.Join(s.CreateTable(ctx, store.NewTable("t", "a")), s.TakeSnapshot(ctx, "s", "t")))
	accepted := 0
	for _, name := range []string{
		"probe", "probe..", "default:probe", ".", "..", "../probe", "../../probe", `..\probe`, "default:../probe", "..:probe",
		filepath.Join(outside, "probe"), "probe/../../probe", "probe\x00", "%2e%2e%2fprobe", "．．／probe",
	} {
		for _, err := range []error{
			s.CreateNamespace(ctx, store.Namespace{Name: name}),
			s.CreateTable(ctx, store.NewTable(name, "a")),
			s.AlterTable(ctx, store.NewTable("t", "a", name)),
			s.TakeSnapshot(ctx, name, "t"),
			s.CloneSnapshot(ctx, "s", name+"2"),
			s.CloneSnapshot(ctx, name, "clone"),
		} {
			if err == nil {
				accepted++
			}
		}
		ok(t, filepath.WalkDir(outside, func(path string, _ fs.DirEntry, err error) error {
			if !strings.HasPrefix(path, dir) && !strings.HasPrefix(dir, path) || strings.Contains(path, "probe") {
				t.Errorf("after the name %q there is %s", name, path)
			}
			return err
		}))
		if err := s.DeleteSnapshot(ctx, name); err != nil && !errors.Is(err, store.ErrNoSnapshot) {
			t.Errorf("deleting the snapshot %q gave %v", name, err)
		}
	}
	if accepted == 0 {
		t.Error("no name was accepted")
	}
	ok(t, s.CloneSnapshot(ctx, "s", "survivor"))
}
