package disk

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/embedded/internal/cellkey"
)

// ingestFileSize is in bytes before compression.
const ingestFileSize = 128 << 20

// Ingestion builds table files from sorted keys, and adds them all at once.
type Ingestion struct {
	db      *DB
	newPath func() string
	strong  func(cellkey.Space) bool

	paths  []string
	writer *sstable.Writer
	space  cellkey.Space
	size   int
}

type loads struct{ begun, ended atomic.Uint64 }

// Loads counts the ingestions that have begun to commit, and reports whether one
// is still at it. They change rows unseen by whatever follows the writes.
func (d *DB) Loads() (count uint64, loading bool) {
	ended := d.loads.ended.Load()
	count = d.loads.begun.Load()
	return count, count != ended
}

// NewIngestion begins an ingestion whose files newPath names, on the store's own
// file system. strong says which spaces get the strong codec.
func (d *DB) NewIngestion(newPath func() string, strong func(cellkey.Space) bool) *Ingestion {
	return &Ingestion{db: d, newPath: newPath, strong: strong}
}

// Add takes the next key, which must be above the last. An empty value removes the stored key.
func (in *Ingestion) Add(key, value []byte) error {
	if space := cellkey.SpaceOf(key); in.writer == nil || space != in.space || in.size >= ingestFileSize {
		if err := in.startFile(space); err != nil {
			return err
		}
	}
	before := in.size
	in.size += len(key) + len(value)
	if before/recheckBytes != in.size/recheckBytes {
		if err := in.db.Admit(recheckBytes); err != nil {
			return err
		}
	}
	if len(value) == 0 {
		return in.writer.Delete(key)
	}
	return in.writer.Set(key, value)
}

func (in *Ingestion) startFile(space cellkey.Space) error {
	if err := errors.Join(in.finishFile(), in.db.Admit(0)); err != nil {
		return err
	}
	path := in.newPath()
	file, err := in.db.config.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	options := in.db.options.MakeWriterOptions(0, in.db.TableFormat())
	options.DisableValueBlocks = true
	if !in.strong(space) {
		options.Compression = snappy
	}
	in.paths = append(in.paths, path)
	in.writer = sstable.NewWriter(objstorageprovider.NewFileWritable(file), options)
	in.space, in.size = space, 0
	return nil
}

func (in *Ingestion) finishFile() error {
	if in.writer == nil {
		return nil
	}
	writer := in.writer
	in.writer = nil
	return writer.Close()
}

// Commit makes all the keys visible and durable.
func (in *Ingestion) Commit(ctx context.Context) error {
	if err := in.finishFile(); err != nil || len(in.paths) == 0 {
		return err
	}
	in.db.loads.begun.Add(1)
	defer in.db.loads.ended.Add(1)
	if err := in.db.Ingest(ctx, in.paths); err != nil {
		return err
	}
	in.paths = nil
	return nil
}

// Discard removes the files of an ingestion that was not committed. What it
// cannot remove goes when the store next opens.
func (in *Ingestion) Discard() {
	_ = in.finishFile()
	for _, path := range in.paths {
		_ = in.db.config.FS.Remove(path)
	}
	in.paths = nil
}
