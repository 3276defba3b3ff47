package store

import (
	"encoding/binary"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

// Action is what a mutation does with its cells.
type Action uint8

// The actions.
const (
	ActionPut       Action = iota // store the cells
	ActionDelete                  // store the markers; with none, delete the row
	ActionIncrement               // add each 8-byte value to the stored one
	ActionAppend                  // add each value to the end of the stored one
)

// Durability says how safe a write is when it is acknowledged.
type Durability uint8

// The durability levels. The numbers are HBase's.
const (
	DefaultDurability Durability = iota // the table's DURABILITY, or else SyncWAL
	SkipWAL                             // a crash can lose it
	AsyncWAL                            // logged within moments
	SyncWAL                             // survives the death of the server process
	FsyncWAL                            // survives a power loss
)

// Nonce identifies an increment or append, so that a repeat is not applied twice.
type Nonce struct{ Group, ID uint64 }

// Mutation is one action on one row. Build it with [Put], [Delete], [Increment]
// or [Append] and the methods that add cells, which extend Cells as append does.
type Mutation struct {
	Action Action
	Row    []byte
	// Cells are stamped by the server where their timestamp is [cell.Latest].
	// Their own TTL fields are not read.
	Cells []cell.Cell
	// TTL expires the written cells this long after their timestamps.
	TTL        time.Duration
	Durability Durability
	// Time limits the stored versions that an increment or append builds on.
	Time TimeRange
	// Nonce is for servers that pass on a client's request. Leave it zero.
	Nonce Nonce
	// Replica marks a copy of what another database has accepted. A table's schema
	// refuses none of it, and leaves its mirrors to the copier. Indexes are kept.
	Replica bool
}

// Put begins a put; add cells with [Mutation.Set].
func Put(row []byte) Mutation { return Mutation{Action: ActionPut, Row: row} }

// Delete deletes a whole row, unless markers are added to narrow it.
func Delete(row []byte) Mutation { return Mutation{Action: ActionDelete, Row: row} }

// DeleteUpTo deletes the cells of a row that are stamped at or before timestamp.
// Its one marker has no family, which stands for all of them.
func DeleteUpTo(row []byte, timestamp int64) Mutation {
	return Delete(row).DeleteFamily("", timestamp)
}

// Increment begins an increment; add columns with [Mutation.Add].
func Increment(row []byte) Mutation { return Mutation{Action: ActionIncrement, Row: row} }

// Append begins an append; add the tails with [Mutation.Set].
func Append(row []byte) Mutation { return Mutation{Action: ActionAppend, Row: row} }

// Set adds a value that the server stamps.
func (m Mutation) Set(family string, qualifier, value []byte) Mutation {
	return m.SetAt(family, qualifier, cell.Latest, value)
}

// SetAt adds a value with a timestamp of its own.
func (m Mutation) SetAt(family string, qualifier []byte, timestamp int64, value []byte) Mutation {
	m.Cells = append(m.Cells, cell.Cell{Family: family, Qualifier: qualifier, Timestamp: timestamp, Kind: cell.Put, Value: value})
	return m
}

// Add adds a column to an increment. A missing column counts as zero.
func (m Mutation) Add(family string, qualifier []byte, delta int64) Mutation {
	return m.Set(family, qualifier, binary.BigEndian.AppendUint64(nil, uint64(delta)))
}

// DeleteVersion hides one version of a column: the newest, for [cell.Latest].
func (m Mutation) DeleteVersion(family string, qualifier []byte, timestamp int64) Mutation {
	return m.mark(cell.DeleteVersion, family, qualifier, timestamp)
}

// DeleteColumn hides a column's versions up to and including timestamp.
func (m Mutation) DeleteColumn(family string, qualifier []byte, timestamp int64) Mutation {
	return m.mark(cell.DeleteColumn, family, qualifier, timestamp)
}

// DeleteFamilyVersion hides a family's cells at exactly timestamp.
func (m Mutation) DeleteFamilyVersion(family string, timestamp int64) Mutation {
	return m.mark(cell.DeleteFamilyVersion, family, nil, timestamp)
}

// DeleteFamily hides a family's cells up to and including timestamp.
func (m Mutation) DeleteFamily(family string, timestamp int64) Mutation {
	return m.mark(cell.DeleteFamily, family, nil, timestamp)
}

func (m Mutation) mark(kind cell.Kind, family string, qualifier []byte, timestamp int64) Mutation {
	m.Cells = append(m.Cells, cell.Cell{Family: family, Qualifier: qualifier, Timestamp: timestamp, Kind: kind})
	return m
}

// Change is one or more mutations of a single row, applied together or not at all.
type Change struct {
	If        *Condition // nil always holds
	Mutations []Mutation
}

// Condition tests the row that a change is about.
//
// As in HBase, it compares the other way round from a filter: Less holds when
// Value is less than the stored value. An empty Value matches a missing or empty
// cell under every operator but NotEqual, which inverts that.
type Condition struct {
	Family    string
	Qualifier []byte
	Op        filter.Op
	Value     []byte
	// Filter replaces the fields above: the condition holds if any cell passes.
	Filter filter.Filter
	Time   TimeRange
}

// Outcome is the result of a change.
type Outcome struct {
	Applied bool
	Row     cell.Row // the new cells of its increments and appends
}
