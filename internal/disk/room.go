package disk

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/store"
)

const (
	// reserve is kept free for the logs, flushes and compactions of writes
	// already accepted, since Pebble cannot go on once its log fails.
	reserve = 256 << 20
	// The free space is read again after this many bytes or this much time.
	recheckBytes    = 4 << 20
	recheckInterval = 100 * time.Millisecond
)

// room watches the free space without a system call for every write.
type room struct {
	fs        vfs.FS
	dir       string
	allowance atomic.Int64 // bytes that may be written before the next look
	checked   atomic.Int64 // Unix nanoseconds of the last look
}

// Admit refuses a write of about size bytes if it would leave too little room.
func (d *DB) Admit(size int) error {
	r, now := &d.room, time.Now().UnixNano()
	if age := now - r.checked.Load(); r.allowance.Add(-int64(size)) >= 0 && 0 <= age && age < int64(recheckInterval) {
		return nil
	}
	// A file system that cannot tell, such as the one in memory, is not refused.
	if free, ok := d.Free(); ok && free-int64(size) < reserve {
		r.allowance.Store(0)
		return fmt.Errorf("%w: %d MiB are free under %s and %d MiB are held in reserve; free some space or drop a table",
			store.ErrDiskFull, free>>20, r.dir, reserve>>20)
	}
	r.allowance.Store(recheckBytes)
	r.checked.Store(now)
	return nil
}

// Free returns the free bytes on the instance's file system, if it can tell.
func (d *DB) Free() (int64, bool) {
	usage, err := d.room.fs.GetDiskUsage(d.room.dir)
	return int64(usage.AvailBytes), err == nil
}
