package store

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Namespace is a group of tables.
type Namespace struct {
	Name       string
	Properties map[string]string
}

// Table describes a table. Attributes hold settings as HBase spells them, such as
// "DURABILITY" or "MAX_FILESIZE", and any metadata of the user's own.
type Table struct {
	Name          string
	Families      []Family
	Attributes    map[string]string
	Configuration map[string]string
}

// Family describes a column family. Attributes hold only the settings that were
// given, as HBase spells them; the methods fill in the defaults.
type Family struct {
	Name          string
	Attributes    map[string]string
	Configuration map[string]string
}

// The family attributes that a store acts on.
const (
	AttrVersions     = "VERSIONS"
	AttrMinVersions  = "MIN_VERSIONS"
	AttrTTL          = "TTL" // seconds
	AttrKeepDeleted  = "KEEP_DELETED_CELLS"
	AttrCompression  = "COMPRESSION"
	AttrBloomFilter  = "BLOOMFILTER"
	AttrMOB          = "IS_MOB"
	AttrMOBThreshold = "MOB_THRESHOLD"
)

// The table attributes that a store acts on.
const (
	AttrDurability   = "DURABILITY"
	AttrReadOnly     = "READONLY"
	AttrMaxFileSize  = "MAX_FILESIZE" // the size at which a region splits
	AttrSplitEnabled = "SPLIT_ENABLED"
	AttrMaxCellSize  = "hbase.server.keyvalue.maxsize"
	AttrMaxRowSize   = "hbase.table.max.rowsize"
)

// foreverSeconds is the TTL that means no expiry.
const foreverSeconds = math.MaxInt32

// KeepDeleted says how long deleted cells stay readable at earlier time ranges.
type KeepDeleted string

// The values of KEEP_DELETED_CELLS.
const (
	KeepDeletedNever    KeepDeleted = "FALSE"
	KeepDeletedAlways   KeepDeleted = "TRUE"
	KeepDeletedUntilTTL KeepDeleted = "TTL"
)

// NewTable describes a table whose families have the default settings.
func NewTable(name string, families ...string) Table {
	t := Table{Name: name}
	for _, f := range families {
		t.Families = append(t.Families, Family{Name: f})
	}
	return t
}

// Family returns the family of that name.
func (t Table) Family(name string) (Family, bool) {
	for _, f := range t.Families {
		if f.Name == name {
			return f, true
		}
	}
	return Family{}, false
}

// With returns a copy of the table with one attribute set.
func (t Table) With(attribute, value string) Table {
	t.Attributes = withEntry(t.Attributes, attribute, value)
	return t
}

// WithFamily returns a copy of the table with a family added or replaced.
func (t Table) WithFamily(f Family) Table {
	t = t.WithoutFamily(f.Name)
	t.Families = append(t.Families, f)
	sortFamilies(t.Families)
	return t
}

// WithoutFamily returns a copy of the table that lacks the family.
func (t Table) WithoutFamily(name string) Table {
	t.Families = slices.DeleteFunc(slices.Clone(t.Families), func(f Family) bool { return f.Name == name })
	return t
}

// Clone returns a copy that shares no memory with t, its families in name order.
func (t Table) Clone() Table {
	t.Attributes, t.Configuration = maps.Clone(t.Attributes), maps.Clone(t.Configuration)
	t.Families = slices.Clone(t.Families)
	for i := range t.Families {
		f := &t.Families[i]
		f.Attributes, f.Configuration = maps.Clone(f.Attributes), maps.Clone(f.Configuration)
	}
	sortFamilies(t.Families)
	return t
}

// Setting returns a value from the attributes or, failing that, the configuration.
func (t Table) Setting(name string) string {
	return cmp.Or(t.Attributes[name], t.Configuration[name])
}

// Durability returns the level for mutations that ask for the default.
func (t Table) Durability() Durability {
	d, _ := ParseDurability(t.Attributes[AttrDurability])
	return cmp.Or(d, SyncWAL)
}

// With returns a copy of the family with one attribute set.
func (f Family) With(attribute, value string) Family {
	f.Attributes = withEntry(f.Attributes, attribute, value)
	return f
}

// WithVersions returns a copy of the family that keeps n versions of a column.
func (f Family) WithVersions(n int) Family { return f.With(AttrVersions, strconv.Itoa(n)) }

// WithTTL returns a copy of the family whose cells expire after ttl, rounded up
// to whole seconds. Zero is never, and a negative one fails [Family.Check].
func (f Family) WithTTL(ttl time.Duration) Family {
	seconds := int64(foreverSeconds)
	if ttl > 0 {
		seconds = min(seconds, int64((ttl-1)/time.Second)+1)
	} else if ttl < 0 {
		seconds = -1
	}
	return f.With(AttrTTL, strconv.FormatInt(seconds, 10))
}

// Versions returns how many versions of a column the family keeps.
func (f Family) Versions() int { return f.number(AttrVersions, 1) }

// MinVersions returns how many versions of a column outlive the TTL.
func (f Family) MinVersions() int { return f.number(AttrMinVersions, 0) }

// TTL returns how long after their timestamps cells expire. Zero is never.
func (f Family) TTL() time.Duration {
	seconds := f.number(AttrTTL, foreverSeconds)
	if seconds == foreverSeconds || seconds < 0 {
		return 0
	}
	return time.Duration(seconds) * time.Second
}

// KeepDeleted returns the setting of KEEP_DELETED_CELLS.
func (f Family) KeepDeleted() KeepDeleted {
	return KeepDeleted(f.word(AttrKeepDeleted, string(KeepDeletedNever)))
}

// Compression returns the name of the codec that was asked for, in upper case.
func (f Family) Compression() string { return f.word(AttrCompression, "NONE") }

// BloomFilter returns the kind of Bloom filter that was asked for, in upper case.
func (f Family) BloomFilter() string { return f.word(AttrBloomFilter, "ROW") }

// MOB reports whether the family is meant for large values.
func (f Family) MOB() bool { return f.word(AttrMOB, "FALSE") == "TRUE" }

func (f Family) number(attribute string, unset int) int {
	if n, err := strconv.Atoi(f.Attributes[attribute]); err == nil {
		return n
	}
	return unset
}

func (f Family) word(attribute, unset string) string {
	return strings.ToUpper(cmp.Or(f.Attributes[attribute], unset))
}

var durabilityNames = []string{"USE_DEFAULT", "SKIP_WAL", "ASYNC_WAL", "SYNC_WAL", "FSYNC_WAL"}

// ParseDurability reads HBase's name of a level, such as "ASYNC_WAL".
func ParseDurability(name string) (Durability, error) {
	i := slices.Index(durabilityNames, strings.ToUpper(name))
	if i < 0 {
		return DefaultDurability, Invalidf("durability %q is not one of %s", name, strings.Join(durabilityNames, ", "))
	}
	return Durability(i), nil
}

func withEntry(m map[string]string, key, value string) map[string]string {
	m = maps.Clone(m)
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

func sortFamilies(families []Family) {
	slices.SortFunc(families, func(a, b Family) int { return strings.Compare(a.Name, b.Name) })
}
