package location

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/store"
)

func TestFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for location, want := range map[string]string{
		"data": "data", "./localhost:2181": "./localhost:2181", `C:\data`: `C:\data`, "C://data": "C://data",
		"数据": "数据", "hbase": "hbase", "~/data": filepath.Join(home, "data"),
		"hbase://zk1,zk2": "", " HBASE://zk1\r\n": "",
	} {
		if got, err := Folder(location); got != want || err != nil {
			t.Errorf("Folder(%q) = %q, %v; want %q", location, got, err, want)
		}
	}
}

func TestAnAddressDoesNotBecomeAFolder(t *testing.T) {
	for _, location := range []string{
		"", " ", "localhost:2181", "zk1,zk2:2181/hbase", "[::1]:2181", "hbase:/zk1", "hbase:zk1", "mysql://root:secret@db/shop",
	} {
		if _, err := Folder(location); !errors.Is(err, store.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("Folder(%q): %v; want ErrInvalid, without a password", location, err)
		}
	}
}

func FuzzFolder(f *testing.F) {
	for _, seed := range []string{"data", "hbase://a", "a:1", "~/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, location string) {
		if folder, err := Folder(location); folder == "" && err == nil && !strings.Contains(strings.ToLower(location), "hbase://") {
			t.Errorf("%q is taken for a cluster", location)
		}
	})
}
