package trust_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// smallDisk is a real file system, shared with a neighbour that takes its room.
type smallDisk struct {
	t         *testing.T
	dir       string
	neighbour *os.File
}

func mountSmallDisk(t *testing.T) *smallDisk {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=768m,mode=700"); err != nil {
		t.Skipf("cannot mount a small file system (%v); run this test as root", err)
	}
	neighbour := must(os.OpenFile(filepath.Join(dir, "neighbour"), os.O_CREATE|os.O_WRONLY, 0o600))
	t.Cleanup(func() { ok(t, errors.Join(neighbour.Close(), syscall.Unmount(dir, syscall.MNT_DETACH))) })
	return &smallDisk{t, dir, neighbour}
}

func (d *smallDisk) leave(room int64) {
	for {
		var usage syscall.Statfs_t
		ok(d.t, syscall.Statfs(d.dir, &usage))
		excess := int64(usage.Bavail)*int64(usage.Bsize) - room //nolint:unconvert // its type differs by processor
		if excess <= 0 {
			return
		}
		end := must(d.neighbour.Stat()).Size()
		if err := syscall.Fallocate(int(d.neighbour.Fd()), 0, end, min(excess, 16<<20)); !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EINTR) {
			ok(d.t, err)
		}
	}
}

func (d *smallDisk) clear() { ok(d.t, d.neighbour.Truncate(0)) }

// diary writes numbered rows that do not compress, and knows which were acknowledged.
type diary struct {
	table      string
	size, rows int
}

func (d *diary) entry(i int) (key, value []byte) {
	value = make([]byte, d.size)
	must(rand.NewChaCha8([32]byte{byte(i), byte(i >> 8), byte(i >> 16)}).Read(value))
	return fmt.Appendf(nil, "%08d", i), value
}

func (d *diary) write(ctx context.Context, db store.Store) error {
	key, value := d.entry(d.rows)
	_, err := db.Mutate(ctx, d.table, store.Put(key).Set("a", q, value))
	if err == nil {
		d.rows++
	}
	return err
}

func (d *diary) writeUntilRefused(ctx context.Context, db store.Store) error {
	for {
		if err := d.write(ctx, db); errors.Is(err, store.ErrDiskFull) && strings.Contains(err.Error(), "free some space") {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (d *diary) check(t *testing.T, db store.Store) {
	t.Helper()
	n := 0
	for row, err := range db.Scan(t.Context(), d.table, store.Scan{}) {
		ok(t, err)
		if key, value := d.entry(n); !bytes.Equal(row.Key, key) || !bytes.Equal(row.Value("a", q), value) {
			t.Fatalf("row %d is wrong", n)
		}
		n++
	}
	if n != d.rows {
		t.Fatalf("read %d rows, but %d were acknowledged", n, d.rows)
	}
}

func TestServerRidesOutAFullDisk(t *testing.T) {
	ctx, disk := t.Context(), mountSmallDisk(t)
	data := filepath.Join(disk.dir, "data")
	server, addr := peers.Serve(t, "--data", data)
	db := open(t, "hbase://"+addr)
	for _, name := range []string{"first", "second", "third"} {
		ok(t, db.CreateTable(ctx, store.NewTable(name, "a")))
		for old := (diary{table: name, size: 1 << 20}); old.rows < 4; {
			ok(t, old.write(ctx, db))
		}
	}
	ok(t, db.CreateTable(ctx, store.NewTable("diary", "a")))
	d := diary{table: "diary", size: 1000}
	drop := func(table string) { ok(t, errors.Join(db.DisableTable(ctx, table), db.DropTable(ctx, table))) }
	fillUnderAWriter := func(room int64) {
		refused := make(chan error, 1)
		go func() { refused <- d.writeUntilRefused(ctx, db) }()
		disk.leave(room)
		ok(t, <-refused)
	}

	t.Log("nearly full")
	fillUnderAWriter(100 << 20)
	d.check(t, db)
	drop("first")
	disk.clear()
	ok(t, d.write(ctx, db))

	t.Log("full to the last byte")
	ok(t, (&diary{table: "second", size: 1 << 20}).write(ctx, db))
	fillUnderAWriter(0)
	d.check(t, db)
	for _, err := range []error{db.Flush(ctx, "diary"), db.TakeSnapshot(ctx, "s", "diary")} {
		if !errors.Is(err, store.ErrDiskFull) {
			t.Errorf("work that needs room gave %v", err)
		}
	}
	drop("second")
	disk.leave(0)
	before := peers.UsageOf(t, server.Pid()).CPU
	time.Sleep(time.Second) // not to wait for anything, but to see what the server does meanwhile
	if used := peers.UsageOf(t, server.Pid()).CPU - before; used > 500*time.Millisecond {
		t.Errorf("the server used %v of processor time with nothing to do", used)
	}

	t.Log("killed, and started on the full disk")
	_ = server.Terminate(syscall.SIGKILL)
	disk.leave(0)
	server, addr = peers.Serve(t, "--data", data)
	db = open(t, "hbase://"+addr)
	d.check(t, db)
	drop("third")
	if !strings.Contains(server.Log(), "drawing on the reserve") {
		t.Error("the reserve was not needed, so the disk was not full")
	}

	t.Log("room again")
	disk.clear()
	ok(t, d.write(ctx, db))
	ok(t, db.Flush(ctx, "diary"))
	d.check(t, db)
	var reserved int64
	for _, piece := range must(filepath.Glob(filepath.Join(data, "reserve", "*"))) {
		reserved += must(os.Stat(piece)).Sys().(*syscall.Stat_t).Blocks * 512
	}
	if reserved != 64<<20 {
		t.Errorf("the reserve holds %d bytes", reserved)
	}
	ok(t, server.Terminate(syscall.SIGTERM))
}
