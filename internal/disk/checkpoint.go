package disk

import (
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/internal/cellkey"
)

// CheckpointSpaces links the files that hold the spaces into the new folder dir.
// The caller must hold all writes: Pebble copies a live log with no end point.
// The checkpoint may hold stray keys of other spaces, which are not valid.
func (d *DB) CheckpointSpaces(dir string, spaces []cellkey.Space) error {
	if err := d.Flush(); err != nil {
		return err
	}
	spans := make([]pebble.CheckpointSpan, len(spaces))
	for i, space := range spaces {
		spans[i].Start, spans[i].End = space.Bounds(nil, nil)
	}
	if err := d.Checkpoint(dir, pebble.WithRestrictToSpans(spans)); err != nil {
		return err
	}
	// After the flush, the copied logs hold nothing but the room they take.
	fs := d.config.FS
	names, err := fs.List(dir)
	for _, name := range names {
		if err == nil && strings.HasSuffix(name, ".log") {
			err = fs.Remove(fs.PathJoin(dir, name))
		}
	}
	return err
}

// OpenCheckpoint opens a checkpoint for reading. Only one may have it open.
func (d *DB) OpenCheckpoint(dir string) (*pebble.DB, error) {
	options := d.newOptions()
	options.ReadOnly = true
	options.CacheSize = 8 << 20
	db, err := pebble.Open(dir, options)
	return db, Classify(err)
}
