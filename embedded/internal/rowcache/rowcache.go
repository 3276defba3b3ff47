// Package rowcache keeps the newest cells of rows that are read often. A hit saves
// a seek in every level of storage, and one more for each column that has a history.
//
// It never gives an old row. A write takes its row out before it commits, and a
// read is kept only if no write to its shard overlapped it.
package rowcache

import (
	"bytes"
	"hash/maphash"
	"sync"

	"github.com/widerow/widerow/cell"
)

const (
	shardCount = 256
	// entryOverhead is about what a map spends on one entry.
	entryOverhead = 96
	// usualColumns is how many cells an update handles without allocating.
	usualColumns = 16
)

// Era is what else a row's cells depend on, such as its table's settings. A row
// is found only under the era in which it was read. No two tables share one.
type Era struct{ Table, Loads uint64 }

// Cache is safe for concurrent use.
type Cache struct {
	seed   maphash.Seed
	shards [shardCount]shard
}

// shard forgets its old rows whenever its young ones fill half of its room. A row
// that is used becomes young again.
type shard struct {
	sync.Mutex
	young, old       map[uint64]entry
	youngBytes, room int
	writing          int    // writes in progress
	writes           uint64 // ever begun
}

type entry struct {
	era Era
	row packed
}

// New returns a cache of about size bytes.
func New(size int64) *Cache {
	c := &Cache{seed: maphash.MakeSeed()}
	for i := range c.shards {
		c.shards[i].room = int(size / shardCount)
	}
	return c
}

// slot is where a row goes. Rows whose hashes collide only evict each other.
type slot struct {
	shard *shard
	hash  uint64
}

func (c *Cache) slot(table string, key []byte) slot {
	hash := maphash.String(c.seed, table) ^ maphash.Bytes(c.seed, key)
	return slot{&c.shards[hash%shardCount], hash}
}

func (s slot) take() (entry, bool) {
	e, ok := s.shard.young[s.hash]
	if ok {
		delete(s.shard.young, s.hash)
		s.shard.youngBytes -= e.size()
	} else if e, ok = s.shard.old[s.hash]; ok {
		delete(s.shard.old, s.hash)
	}
	return e, ok
}

func (s slot) put(e entry) {
	s.take()
	h := s.shard
	if e.row == nil || e.size() > h.room/2 {
		return
	}
	if h.young == nil || h.youngBytes+e.size() > h.room/2 {
		h.young, h.old, h.youngBytes = map[uint64]entry{}, h.young, 0
	}
	h.young[s.hash] = e
	h.youngBytes += e.size()
}

func (e entry) size() int { return cap(e.row) + entryOverhead }

// Miss is the right to keep a row that is read from storage after it was not found.
type Miss struct {
	slot   slot
	era    Era
	quiet  bool
	writes uint64
}

// Get returns a row if the cache has it, appending its cells to the empty slice
// cells. Their bytes are shared, and must not be changed.
func (c *Cache) Get(table string, key []byte, era Era, cells []cell.Cell) (_ cell.Row, _ Miss, found bool) {
	s := c.slot(table, key)
	s.shard.Lock()
	e, found := s.shard.young[s.hash]
	if !found {
		if e, found = s.shard.old[s.hash]; found {
			s.put(e)
		}
	}
	miss := Miss{slot: s, era: era, quiet: s.shard.writing == 0, writes: s.shard.writes}
	s.shard.Unlock()
	if !found || e.era != era || !bytes.Equal(e.row.key(), key) {
		return cell.Row{}, miss, false
	}
	return e.row.unpack(cells), Miss{}, true
}

// Keep stores a whole row: the newest version of each column. Nothing in it may
// expire, and no delete marker may be newer than its cells.
func (m Miss) Keep(row cell.Row) {
	if !m.quiet {
		return
	}
	e := entry{m.era, pack(row)}
	m.slot.shard.Lock()
	defer m.slot.shard.Unlock()
	if m.slot.shard.writes == m.writes {
		m.slot.put(e)
	}
}

// Write is a change to a row that may be visible in storage at any moment.
type Write struct {
	slot    slot
	before  entry
	updated packed
}

// BeginWrite hides a row until the write ends.
func (c *Cache) BeginWrite(table string, key []byte, era Era) Write {
	w := Write{slot: c.slot(table, key)}
	w.slot.shard.Lock()
	defer w.slot.shard.Unlock()
	w.slot.shard.writing++
	w.slot.shard.writes++
	if e, ok := w.slot.take(); ok && e.era == era && bytes.Equal(e.row.key(), key) {
		w.before = e
	}
	return w
}

// WasCached reports whether there is a row for [Write.Apply] to update.
func (w *Write) WasCached() bool { return w.before.row != nil }

// Apply works out the row after a write that stores just these cells.
func (w *Write) Apply(cells []cell.Cell) {
	if row, ok := withCells(w.before.row.unpack(make([]cell.Cell, 0, usualColumns)), cells); ok {
		w.updated = pack(row)
	}
}

// End forgets the row.
func (w *Write) End() {
	w.updated = nil
	w.EndApplied()
}

// EndApplied keeps the row as [Write.Apply] left it. No other write to the row may
// have overlapped this one.
func (w *Write) EndApplied() {
	w.slot.shard.Lock()
	defer w.slot.shard.Unlock()
	w.slot.shard.writing--
	if w.updated != nil {
		w.slot.put(entry{w.before.era, w.updated})
	}
}
