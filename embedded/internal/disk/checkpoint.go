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

	"github.com/widerow/widerow/embedded/internal/cellkey"
)

// CheckpointSpaces links the files that hold the spaces into the new folder dir.
// The caller must hold all writes: Pebble copies a live log with no end point.
// The checkpoint may hold stray keys of other spaces, which are not valid.
// The size of its manifest is for [DB.OpenCheckpoint].
func (d *DB) CheckpointSpaces(dir string, spaces []cellkey.Space) (manifestSize int64, _ error) {
	if err := d.Flush(); err != nil {
		return 0, err
	}
	spans := make([]pebble.CheckpointSpan, len(spaces))
	for i, space := range spaces {
		spans[i].Start, spans[i].End = space.Bounds(nil, nil)
	}
	if err := d.Checkpoint(dir, pebble.WithRestrictToSpans(spans)); err != nil {
		return 0, err
	}
	// After the flush, the copied logs hold nothing but the room they take.
	fs := d.config.FS
	names, err := fs.List(dir)
	for _, name := range names {
		if err == nil && strings.HasSuffix(name, ".log") {
			err = fs.Remove(fs.PathJoin(dir, name))
		}
	}
	if err != nil {
		return 0, err
	}
	return checkManifest(fs, dir)
}

// OpenCheckpoint opens a checkpoint for reading. Only one may have it open. The
// manifest's size, unless it is unknown and zero, shows a cut between two records.
func (d *DB) OpenCheckpoint(dir string, manifestSize int64) (*pebble.DB, error) {
	size, err := checkManifest(d.config.FS, dir)
	if err == nil && size < manifestSize {
		err = fmt.Errorf("the manifest in %s has %d of its %d bytes", dir, size, manifestSize)
	}
	if err != nil {
		return nil, classifyOpen(err)
	}
	options := d.newOptions()
	options.ReadOnly = true
	options.CacheSize = 8 << 20
	db, err := pebble.Open(dir, options)
	return db, classifyOpen(err)
}

// checkManifest reads a checkpoint's manifest to its end, and returns its size. Pebble
// would take damage for a torn end, and show the table as it was at some earlier time.
func checkManifest(fs vfs.FS, dir string) (size int64, _ error) {
	name, err := atomicfs.ReadMarker(fs, dir, "manifest")
	if err != nil {
		return 0, err
	} else if name == "" {
		return 0, fmt.Errorf("%s has no manifest", dir)
	}
	path := fs.PathJoin(dir, name)
	file, err := fs.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	records := record.NewReader(file, 0)
	for count := 0; ; count++ {
		next, err := records.Next()
		if errors.Is(err, io.EOF) && count > 0 {
			return size, nil
		} else if err == nil {
			_, err = io.Copy(io.Discard, next)
			size = records.Offset()
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", path, err)
		}
	}
}
