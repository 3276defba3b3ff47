package collate

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"flag"
	"io"
	"maps"
	"os"
	"slices"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
)

var update = flag.Bool("update", false, "write the tables from what the servers answer")

func TestTablesAreReproducible(t *testing.T) {
	if !*update && !testsize.Full() {
		t.Skip("it measures every table again; set WIDEROW_FULL")
	}
	for _, c := range all() {
		if c.table == nil || c.name != c.id {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			measured := measure(connect(t, kindsWith(c)[0], c))
			if *update {
				var packed bytes.Buffer
				w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
				_, _ = w.Write(measured)
				check(t, w.Close())
				check(t, os.WriteFile("tables/"+c.id+".gz", packed.Bytes(), 0o644))
			} else if !bytes.Equal(measured, unpacked(t, c.id)) {
				t.Error("the server gives another table than the committed one")
			}
		})
	}
}

func unpacked(t *testing.T, id string) []byte {
	file, err := files.Open("tables/" + id + ".gz")
	check(t, err)
	r, err := gzip.NewReader(file)
	check(t, err)
	plain, err := io.ReadAll(r)
	check(t, err)
	return plain
}

// measure returns the file of the server's collation, before gzip.
func measure(s *server) []byte {
	weights := make([][]weight, unicode.MaxRune+1)
	for r := range weights { // stays so where the character set lacks r; no part of it is a space
		weights[r] = []weight{0xFFFF, 0x8000 | rune(r)>>15, 0x8000 | rune(r)&0x7FFF}
	}
	for plane := range rune(17) {
		s.eachWeight(plane, func(r rune, w []weight) { weights[r] = w })
	}
	var e encoder
	e.runeMap(weights)
	e.runeMap(measureFolds(s, weights))
	contractions := measureContractions(s, weights)
	e.number(len(contractions))
	for _, c := range contractions {
		e.list([]rune(c.text))
		e.list(c.weights)
	}
	return e.bytes
}

// measureFolds asks which characters of equal weight are alike. The servers make an
// exception of those whose weight they compute, such as 一 beside the radical ⼀.
// One such may stand between two that are alike, so each is tried with the next two.
func measureFolds(s *server, weights [][]weight) [][]rune {
	folds := make([][]rune, len(weights))
	before := map[string][]rune{}
	var pairs [][2]string
	for r := range rune(len(weights)) {
		if folds[r] = []rune{r}; !utf8.ValidRune(r) {
			continue
		}
		var class []byte
		for _, w := range weights[r] {
			class = binary.BigEndian.AppendUint16(class, uint16(w))
		}
		equal := before[string(class)]
		for _, other := range equal {
			pairs = append(pairs, [2]string{string(other), string(r)})
		}
		before[string(class)] = append(equal[max(0, len(equal)-1):], r)
	}
	for i, alike := range s.ask(`A LIKE CONCAT('\\', B)`, pairs) {
		if alike == "1" {
			folds[[]rune(pairs[i][1])[0]] = folds[[]rune(pairs[i][0])[0]]
		}
	}
	return folds
}

// measureContractions tries where the DUCET has them: the decompositions of
// characters, and pairs of letters in the scripts that write a vowel first or in parts.
// Only MariaDB's newer collations use them.
func measureContractions(s *server, weights [][]weight) (found []contraction) {
	if s.kind != peers.MariaDB {
		return nil
	}
	candidates := map[string]bool{"l\u0387": true, "L\u0387": true}
	for r := range rune(0x20000) {
		if parts := norm.NFKD.String(string(r)); utf8.RuneCountInString(parts) > 1 && !unicode.Is(unicode.Hangul, r) {
			candidates[parts] = true
		}
		if 0x900 <= r && r < 0x1080 || 0x1980 <= r && r < 0x1A00 || 0xAA80 <= r && r < 0xAB00 {
			for next := range rune(0x80) {
				candidates[string([]rune{r, r&^0x7F | next})] = true
			}
		}
	}
	var texts [][2]string
	for _, text := range slices.Sorted(maps.Keys(candidates)) {
		texts = append(texts, [2]string{text})
	}
	// A text comes after its beginnings, so only those that they do not explain are kept.
	known := &table{contractions: map[rune][]contraction{}}
	var e encoder
	e.runeMap(weights)
	known.weights = (&decoder{from: bytes.NewReader(e.bytes)}).runeMap()
	answers := s.ask("WEIGHT_STRING(A)", texts)
	for length := 2; length <= 3; length++ {
		for i, answer := range answers {
			c := contraction{texts[i][0], s.weights([]byte(answer))}
			if text := []rune(c.text); len(text) == length && !slices.Equal(known.weigh(nil, c.text), c.weights) {
				known.contractions[text[0]] = slices.Insert(known.contractions[text[0]], 0, c)
			}
		}
	}
	for _, first := range slices.Sorted(maps.Keys(known.contractions)) {
		found = append(found, known.contractions[first]...)
	}
	return found
}

// encoder is the inverse of decoder.
type encoder struct {
	bytes []byte
	last  [maxList]rune
}

func (e *encoder) number(n int) { e.bytes = binary.AppendVarint(e.bytes, int64(n)) }

func (e *encoder) list(numbers []rune) {
	e.number(len(numbers))
	for i, n := range numbers {
		e.number(int(n - e.last[i]))
		e.last[i] = n
	}
}

func (e *encoder) runeMap(lists [][]rune) {
	follows := func(r, step int) bool {
		if r == len(lists) {
			return false
		}
		a, b, last := lists[r-1], lists[r], len(lists[r])-1
		if step == 0 {
			return slices.Equal(a, b)
		}
		return len(a) == len(b) && last >= 0 && slices.Equal(a[:last], b[:last]) && a[last]+1 == b[last]
	}
	var runs [][2]int // first and step
	for r := 0; r < len(lists); {
		first, step := r, 0
		if r++; follows(r, 1) {
			step = 1
		}
		for follows(r, step) {
			r++
		}
		runs = append(runs, [2]int{first, step})
	}
	e.number(len(runs))
	for i, run := range runs {
		e.number(run[0] - runs[max(0, i-1)][0])
		e.number(run[1])
		e.list(lists[run[0]])
	}
}
