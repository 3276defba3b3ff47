package disk

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"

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
	if err := checkManifest(d.config.FS, dir); err != nil {
		return nil, classifyOpen(err)
	}
	options := d.newOptions()
	options.ReadOnly = true
	options.CacheSize = 8 << 20
	db, err := pebble.Open(dir, options)
	return db, classifyOpen(err)
}

// checkManifest fails unless a checkpoint's manifest reads to its end. Pebble would
// take damage for a torn end, and show the table as it was at some earlier time.
func checkManifest(fs vfs.FS, dir string) error {
	name, err := atomicfs.ReadMarker(fs, dir, "manifest")
	if err != nil {
		return err
	} else if name == "" {
		return fmt.Errorf("%s has no manifest", dir)
	}
	path := fs.PathJoin(dir, name)
	file, err := fs.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	records := record.NewReader(file, 0)
	for count := 0; ; count++ {
		next, err := records.Next()
		if errors.Is(err, io.EOF) && count > 0 {
			return nil
		} else if err == nil {
			_, err = io.Copy(io.Discard, next)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
}
