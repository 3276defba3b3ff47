package embedded

import (
	"hash/maphash"
	"slices"
	"sync"
)

const rowLockCount = 1024

// rowLocks serialise the writers of a row. Rows share locks by hash. Readers take
// none, since a row's change is one atomic batch.
type rowLocks [rowLockCount]rowLock

type rowLock struct {
	sync.Mutex
	// recent holds the traces of what was written under this lock, stamped with the
	// current millisecond. See ties.go.
	millisecond int64
	recent      []trace
}

var hashSeed = maphash.MakeSeed()

func lockIndex(table string, row []byte) int {
	return int((maphash.String(hashSeed, table) ^ maphash.Bytes(hashSeed, row)) % rowLockCount)
}

// lock takes the locks in rising order, so that batches cannot deadlock. It
// reorders indexes and returns those to pass to unlock.
func (l *rowLocks) lock(indexes []int) []int {
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	for _, i := range indexes {
		l[i].Lock()
	}
	return indexes
}

func (l *rowLocks) unlock(indexes []int) {
	for _, i := range indexes {
		l[i].Unlock()
	}
}
