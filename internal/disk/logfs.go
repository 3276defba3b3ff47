package disk

import (
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// logCategory is the label with which Pebble creates its write-ahead logs.
const logCategory vfs.DiskWriteCategory = "pebble-wal"

// logFS skips the fsync of log files. A synced commit then still hands its
// record to the kernel, so it survives the process, as HBase's SYNC_WAL does.
type logFS struct {
	vfs.FS
	forcing atomic.Int32 // callers that are waiting for a real fsync
}

func (fs *logFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(name, category)
	return fs.wrap(f, category), err
}

func (fs *logFS) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.ReuseForWrite(oldname, newname, category)
	return fs.wrap(f, category), err
}

func (fs *logFS) Unwrap() vfs.FS { return fs.FS }

func (fs *logFS) wrap(f vfs.File, category vfs.DiskWriteCategory) vfs.File {
	if f == nil || category != logCategory {
		return f
	}
	return &logFile{File: f, fs: fs}
}

type logFile struct {
	vfs.File
	fs *logFS
}

func (f *logFile) Sync() error { return f.SyncData() }

func (f *logFile) SyncData() error {
	if f.fs.forcing.Load() == 0 {
		return nil
	}
	return f.File.SyncData()
}

// Close really syncs: only the newest log may be torn when the store opens.
func (f *logFile) Close() error { return errors.Join(f.File.SyncData(), f.File.Close()) }
