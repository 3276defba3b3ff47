// Package store defines what every back end offers: reads, mutations, table
// descriptors, errors and the [Store] interface. The rules are those of HBase 2.6.
//
// A table is named "name" or "namespace:name". A row changes atomically, across
// families; nothing spans rows. No method retains or changes its arguments, and
// what it returns belongs to the caller. All methods are safe for concurrent use.
package store

import (
	"context"
	"iter"

	"github.com/widerow/widerow/cell"
)

// Store is a wide-column database. Later releases may add methods, so a type
// outside this module should embed a Store, not implement one.
type Store interface {
	Data
	Admin
	// Upkeep says how writes keep indexes and mirrors.
	Upkeep() Upkeep
	Close() error
}

// Data reads and writes rows.
type Data interface {
	// Get reads one row. A missing row has no cells and is no error.
	Get(ctx context.Context, table string, get Get) (cell.Row, error)
	// GetMany reads several rows, one result for each get. If only some fail,
	// the error is a [*BatchError].
	GetMany(ctx context.Context, table string, gets []Get) ([]cell.Row, error)
	// Scan reads a range of rows. An error is the sequence's last element.
	Scan(ctx context.Context, table string, scan Scan) iter.Seq2[cell.Row, error]

	// Mutate applies one mutation. An increment or append returns the new cells.
	Mutate(ctx context.Context, table string, m Mutation) (cell.Row, error)
	// Batch applies mutations, each atomically, with one result for each. Those of
	// one row apply in order, but share a clock reading. If only some fail, the
	// rest are applied and the error is a [*BatchError].
	Batch(ctx context.Context, table string, ms []Mutation) ([]cell.Row, error)
	// Apply makes each change atomically, if its condition holds, with one outcome
	// for each. Failures of single changes come as a [*BatchError].
	Apply(ctx context.Context, table string, changes ...Change) ([]Outcome, error)
}

// Admin manages namespaces, tables, regions and snapshots.
type Admin interface {
	CreateNamespace(ctx context.Context, ns Namespace) error
	// AlterNamespace replaces the namespace's properties.
	AlterNamespace(ctx context.Context, ns Namespace) error
	// DropNamespace removes an empty namespace.
	DropNamespace(ctx context.Context, name string) error
	Namespace(ctx context.Context, name string) (Namespace, error)
	// Namespaces lists all of them by name, "default" and "hbase" included.
	Namespaces(ctx context.Context) ([]Namespace, error)

	// CreateTable creates an enabled table, with a region boundary at each split.
	CreateTable(ctx context.Context, table Table, splits ...[]byte) error
	// AlterTable replaces the descriptor. A family left out loses its data.
	AlterTable(ctx context.Context, table Table) error
	// Table returns a descriptor, with its families in name order.
	Table(ctx context.Context, name string) (Table, error)
	// Tables lists the users' tables of every namespace, by name. It leaves out
	// those that hold another's indexes.
	Tables(ctx context.Context) ([]Table, error)
	TableEnabled(ctx context.Context, name string) (bool, error)
	EnableTable(ctx context.Context, name string) error
	DisableTable(ctx context.Context, name string) error
	// TruncateTable empties a disabled table and enables it.
	TruncateTable(ctx context.Context, name string, splits Splits) error
	// DropTable removes a disabled table.
	DropTable(ctx context.Context, name string) error

	// Regions lists a table's regions in key order.
	Regions(ctx context.Context, table string) ([]Region, error)
	// SplitAt makes row the start of a new region.
	SplitAt(ctx context.Context, table string, row []byte) error
	// SplitRegion splits the named region near the middle of its data.
	SplitRegion(ctx context.Context, region []byte) error
	// Flush writes a table's recent changes from memory to its files.
	Flush(ctx context.Context, table string) error
	// Compact rewrites a table's files. HBase goes on working after the call returns.
	Compact(ctx context.Context, table string, c Compaction) error

	// TakeSnapshot records a table's descriptor, regions and cells under a name.
	TakeSnapshot(ctx context.Context, name, table string) error
	// Snapshots lists all of them by name.
	Snapshots(ctx context.Context) ([]Snapshot, error)
	// CloneSnapshot creates a new table from a snapshot.
	CloneSnapshot(ctx context.Context, name, table string) error
	// RestoreSnapshot returns the snapshot's table, which must be disabled and
	// stays so, to its recorded state. If the table is gone, it is created.
	RestoreSnapshot(ctx context.Context, name string) error
	DeleteSnapshot(ctx context.Context, name string) error

	// Status describes the servers and the load on their regions.
	Status(ctx context.Context) (Status, error)
}

// Splits says what truncating a table does with its region boundaries.
type Splits uint8

// The choices of [Admin.TruncateTable].
const (
	DropSplits Splits = iota
	KeepSplits
)

// Compaction says what to compact. The zero value is a minor compaction of
// the whole table.
type Compaction struct {
	Major  bool   // also remove expired, deleted and surplus cells
	Region []byte // only the region of this name
	Family string // only this family
}
