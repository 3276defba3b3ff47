package layout

import (
	"bytes"
	"fmt"
	"slices"
)

const (
	manyFamilies = 3
	longKey      = 100
	// tellingSample is the fewest rows from which a trend or a skew is inferred.
	tellingSample = 20
)

// Advice returns warnings about the table's design that need no data.
func (t *Table) Advice() (warnings []string) {
	if len(t.Families) > manyFamilies {
		warnings = append(warnings, fmt.Sprintf("%d families: HBase flushes and compacts a region's families together, and does best with up to %d; "+
			"merge those that are read together", len(t.Families), manyFamilies))
	}
	if t.Recipe.Chronological() {
		warnings = append(warnings, fmt.Sprintf("the key starts with a time, so all new rows go to one region; put another field first, or {%s|salt 8}", t.KeyFields[0].Name))
	}
	for _, name := range t.Recipe.Unsorted() {
		warnings = append(warnings, fmt.Sprintf("%[1]s is plain text in the key, so 10 sorts before 9 and a wide range needs a full scan; {%[1]s|pad 10} keeps its order", name))
	}
	return append(warnings, t.collationAdvice()...)
}

// Sample studies the keys of some rows, taken in the order of their arrival.
type Sample struct {
	Rows    int
	Longest int
	Regions []int // the rows in each of the table's first regions

	table     *Table
	lines     map[string]int
	low, high []byte
	extremes  [2]int // keys below, and above, all earlier ones
}

// NewSample returns an empty sample of the table.
func (t *Table) NewSample() *Sample {
	return &Sample{table: t, Regions: make([]int, len(t.splits)+1), lines: map[string]int{}}
}

// Add takes the key fields of the row at a line. It fails if the recipe cannot
// hold them, or if an earlier row has the same key.
func (s *Sample) Add(line int, values []any) error {
	key, err := s.table.RowKey(values)
	if err != nil {
		return err
	}
	if first, taken := s.lines[string(key)]; taken {
		return fmt.Errorf("collision: line %d also has the key %q, and one row would overwrite the other; add a field to the key", first, key)
	}
	s.lines[string(key)], s.Rows, s.Longest = line, s.Rows+1, max(s.Longest, len(key))
	region, starts := slices.BinarySearchFunc(s.table.splits, key, bytes.Compare)
	if starts {
		region++
	}
	s.Regions[region]++
	if s.low == nil || bytes.Compare(key, s.low) < 0 {
		s.low, s.extremes[0] = key, s.extremes[0]+1
	}
	if bytes.Compare(key, s.high) > 0 {
		s.high, s.extremes[1] = key, s.extremes[1]+1
	}
	return nil
}

// Advice returns warnings about the keys seen so far.
func (s *Sample) Advice() (warnings []string) {
	if s.Longest > longKey {
		warnings = append(warnings, fmt.Sprintf("long keys: up to %d bytes, and HBase stores the key with every cell; keep it under %d", s.Longest, longKey))
	}
	if s.Rows < tellingSample {
		return warnings
	}
	for i, trend := range []string{"falling", "rising"} {
		if 2*s.extremes[i] > s.Rows {
			warnings = append(warnings, fmt.Sprintf("%s keys: %d of %d rows land at the end of those before them; if rows arrive in this order, "+
				"one region takes all writes, so start the key with {%s|salt 8}", trend, s.extremes[i], s.Rows, s.table.KeyFields[0].Name))
		}
	}
	fullest, regions := slices.Max(s.Regions), len(s.Regions)
	if s.Rows >= tellingSample*regions && 2*fullest*regions > 3*s.Rows {
		warnings = append(warnings, fmt.Sprintf("uneven regions: one of %d has %d%% of the rows; salt by a field with more values, or move the splits", regions, 100*fullest/s.Rows))
	}
	return warnings
}
