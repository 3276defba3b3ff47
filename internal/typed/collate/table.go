package collate

import (
	"bufio"
	"compress/gzip"
	"embed"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// tables/README.md says where these come from, and how to make them again.
//
//go:embed tables/*.gz
var files embed.FS

// weight is below 1<<16. It is a rune so that one kind of map holds weights and folds.
type weight = rune

// table is the data of one collation.
type table struct {
	weights, folds runeMap
	// contractions are by their first character, longest first.
	contractions map[rune][]contraction
	space        weight
}

// contraction is several characters that are weighed as one.
type contraction struct {
	text    string
	weights []weight
}

// runeMap gives every code point a list of numbers, in runs of neighbours.
type runeMap struct {
	firsts  []rune // of each run, rising from zero
	runs    []run
	numbers []rune
	ascii   [utf8.RuneSelf]uint8 // the run of each
}

// run gives numbers[from:from+length] to its first code point. If it rises, the
// last number grows by one with each further code point.
type run struct {
	from   uint32
	length uint8
	rises  bool
}

func (m *runeMap) append(dst []rune, r rune) []rune {
	var i int
	if r < utf8.RuneSelf {
		i = int(m.ascii[r])
	} else {
		i = m.find(r)
	}
	run := m.runs[i]
	dst = append(dst, m.numbers[run.from:][:run.length]...)
	if run.rises {
		dst[len(dst)-1] += r - m.firsts[i]
	}
	return dst
}

func (m *runeMap) find(r rune) int {
	next, _ := slices.BinarySearch(m.firsts, r+1)
	return next - 1
}

func (t *table) fold(r rune) rune {
	var buffer [1]rune
	return t.folds.append(buffer[:0], r)[0]
}

func (t *table) weigh(dst []weight, text string) []weight {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		starting := t.contractions[r]
		if i := slices.IndexFunc(starting, func(c contraction) bool { return strings.HasPrefix(text, c.text) }); i >= 0 {
			dst, size = append(dst, starting[i].weights...), len(starting[i].text)
		} else {
			dst = t.weights.append(dst, r)
		}
		text = text[size:]
	}
	return dst
}

// leadingWeights returns weights that begin those of every text that starts like
// the prefix. They stop where such a text could have a contraction that changes them.
func (t *table) leadingWeights(prefix string) []weight {
	const enough = 256 // characters, to narrow a search
	var weights []weight
	var folded []rune
	var offsets []int
	for _, r := range prefix {
		if len(folded) == enough {
			break
		}
		folded, offsets = append(folded, t.fold(r)), append(offsets, len(weights))
		weights = t.weights.append(weights, r)
	}
	sure := len(weights)
	for _, starting := range t.contractions {
		for _, c := range starting {
			text := []rune(strings.Map(t.fold, c.text))
			for i, offset := range offsets {
				if shared(text, folded[i:]) == min(len(text), len(folded)-i) {
					sure = min(sure, offset+shared(c.weights, weights[offset:]))
				}
			}
		}
	}
	return weights[:sure]
}

// shared returns the length of the beginning that two lists have in common.
func shared(a, b []rune) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// A table's file is gzip of signed varints:
//
//	file          map of weights, map of folds, count, contraction…
//	map           count, run…
//	run           distance from the run before, 1 if it rises, list
//	contraction   list of characters, list of weights
//	list          count, each number less the last one at that place of a list
type decoder struct {
	from io.ByteReader
	last [maxList]rune
}

const maxList = 32

func load(name string) *table {
	file, err := files.Open("tables/" + name + ".gz")
	mustRead(err)
	plain, err := gzip.NewReader(file)
	mustRead(err)
	d := &decoder{from: bufio.NewReader(plain)}
	t := &table{weights: d.runeMap(), folds: d.runeMap(), contractions: map[rune][]contraction{}}
	for range d.number() {
		text := d.list(nil)
		t.contractions[text[0]] = append(t.contractions[text[0]], contraction{string(text), d.list(nil)})
	}
	t.space = t.weigh(nil, " ")[0]
	return t
}

// mustRead panics, since the tables are part of the program.
func mustRead(err error) {
	if err != nil {
		panic(fmt.Errorf("collation table: %w", err))
	}
}

func (d *decoder) number() rune {
	n, err := binary.ReadVarint(d.from)
	mustRead(err)
	return rune(n)
}

func (d *decoder) list(dst []rune) []rune {
	for i := range d.number() {
		d.last[i] += d.number()
		dst = append(dst, d.last[i])
	}
	return dst
}

func (d *decoder) runeMap() runeMap {
	n := d.number()
	m := runeMap{firsts: make([]rune, n), runs: make([]run, n)}
	var first rune
	for i := range n {
		first += d.number()
		from, rises := len(m.numbers), d.number() == 1
		m.numbers = d.list(m.numbers)
		m.firsts[i], m.runs[i] = first, run{uint32(from), uint8(len(m.numbers) - from), rises}
	}
	for r := range m.ascii {
		m.ascii[r] = uint8(m.find(rune(r)))
	}
	return m
}
