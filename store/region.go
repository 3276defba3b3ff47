package store

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"time"
)

// Region is a range of a table's rows, from Start up to End. An empty bound is open.
type Region struct {
	Table      string
	Start, End []byte
	ID         int64  // when it was made, in milliseconds
	Server     string // host:port; empty in an embedded store
}

// Name returns the region's name, "table,start,id.digest.".
func (r Region) Name() []byte {
	return fmt.Appendf(r.nameStem(), ".%s.", r.EncodedName())
}

// EncodedName returns the digest in the region's name, which also identifies it.
func (r Region) EncodedName() string {
	digest := md5.Sum(r.nameStem())
	return hex.EncodeToString(digest[:])
}

func (r Region) nameStem() []byte { return fmt.Appendf(nil, "%s,%s,%d", r.Table, r.Start, r.ID) }

// Contains reports whether the row belongs to the region.
func (r Region) Contains(row []byte) bool {
	return bytes.Compare(r.Start, row) <= 0 && (len(r.End) == 0 || bytes.Compare(row, r.End) < 0)
}

// Snapshot describes a snapshot of a table.
type Snapshot struct {
	Name    string
	Table   string
	Created time.Time
}

// Status describes a store's servers.
type Status struct {
	Version       string // of HBase, or the one that the store behaves as
	ClusterID     string
	Master        string // host:port; empty in an embedded store
	BackupMasters []string
	Servers       []Server
	DeadServers   []string
}

// Server is a live server and the regions that it has open.
type Server struct {
	Address           string // host:port; empty in an embedded store
	Started           time.Time
	Requests          int64 // since it started
	HeapUsed, HeapMax int64 // bytes
	DiskFree          int64 // bytes; zero where unknown
	Regions           []RegionLoad
	// Clock is the server's own time when it last reported to HBase's master. It is
	// zero in a store that has no master apart from its server.
	Clock time.Time
}

// RegionLoad is the size and traffic of one region.
type RegionLoad struct {
	Name  []byte // as [Region.Name] gives it
	Table string
	// DiskSize and MemorySize are the bytes in files and those not yet flushed.
	// HBase reports both in whole mebibytes.
	DiskSize, MemorySize int64
	Reads, Writes        int64 // rows, since the region was opened
	// EarlierReads and EarlierWrites are the rows of a table's regions that are gone, as
	// after a split. An embedded store gives them with the first region; HBase forgets them.
	EarlierReads, EarlierWrites int64
}
