package cellscan

import (
	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// Collector finds the cells of a family that a major compaction in HBase would
// drop: expired, deleted and surplus ones, and the markers that have done their work.
type Collector struct {
	Family *Family
	Now    int64
	// KeepMarkersFrom spares the markers stamped then or later, since writes that
	// they should hide may still arrive.
	KeepMarkersFrom int64
	// Waiting reports that a kept cell will become garbage by time alone.
	Waiting bool

	cursor   cursor
	markers  markers
	versions int // kept so far in this column
}

// Rows calls visit with each row in the iterator's bounds, until it returns an
// error. The row is encoded as the prefix of its keys, valid during the call.
func (g *Collector) Rows(it *pebble.Iterator, visit func(prefix []byte, hasGarbage bool) error) error {
	c := &g.cursor
	*c = cursor{it: it, space: g.Family.Space}
	for c.first(); c.valid; c.nextRow() {
		hasGarbage := false
		for g.markers.startRow(); c.inRow && !hasGarbage; c.step() {
			hasGarbage = g.isGarbage()
		}
		if c.err != nil {
			break
		}
		if err := visit(c.prefix, hasGarbage); err != nil {
			return err
		}
	}
	return c.err
}

// Remove adds the deletion of a row's garbage to the batch, and returns the
// bytes that it frees. A marker goes in the same batch as the cells it hides.
func (g *Collector) Remove(it *pebble.Iterator, row []byte, batch *pebble.Batch) (freed int64, err error) {
	c := &g.cursor
	*c = cursor{it: it, space: g.Family.Space, onDemand: true}
	g.markers.startRow()
	for c.visit(row); c.inRow && err == nil; c.step() {
		if g.isGarbage() {
			freed += int64(len(it.Key()) + len(c.cell.Value))
			err = batch.DeleteSized(it.Key(), uint32(len(c.cell.Value)+1), nil)
		}
	}
	if c.err != nil {
		return 0, c.err
	}
	return freed, err
}

func (g *Collector) isGarbage() bool {
	c, f := &g.cursor, g.Family
	if c.newColumn {
		g.markers.startColumn()
		g.versions = 0
	}
	timestamp := c.cell.Timestamp
	expired := timestamp < f.oldest(g.Now)
	switch {
	case expired && f.MinVersions == 0, c.header.Expired(timestamp, g.Now):
		return true
	case c.cell.Kind != cell.Put:
		return g.isSpentMarker(expired)
	case g.markers.hideFrom(timestamp), g.markers.hideExactly(timestamp):
		return true
	}
	if g.versions >= f.Versions || expired && g.versions >= f.MinVersions {
		return true
	}
	g.versions++
	g.Waiting = g.Waiting || c.header.TTL != 0 || f.TTL != 0 && !expired
	return false
}

func (g *Collector) isSpentMarker(expired bool) bool {
	marker, f := &g.cursor.cell, g.Family
	if f.KeepDeleted == store.KeepDeletedAlways || f.KeepDeleted == store.KeepDeletedUntilTTL && !expired {
		g.Waiting = g.Waiting || f.TTL != 0 && !expired
		// Behind the last version kept, a marker has nothing left to hide.
		return g.versions >= f.Versions && marker.Timestamp < g.KeepMarkersFrom
	}
	g.markers.add(marker)
	if marker.Timestamp >= g.KeepMarkersFrom {
		g.Waiting = true
		return false
	}
	return true
}
