package indexes

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	histories = flag.Int("histories", testsize.Pick(1, 5), "how many histories to run on each back end")
	rounds    = flag.Int("rounds", testsize.Pick(2, 12), "how many times a history has writers at once, a kill and a backup")
)

// TestAnyWriterKeepsIndexes sends random writes through every protocol, and checks
// everything after each. The seed fixes the choices; the clock and the scheduler do the rest.
func TestAnyWriterKeepsIndexes(t *testing.T) {
	t.Parallel()
	java := compileJava(t)
	for seed := *firstSeed; seed < *firstSeed+uint64(*histories); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			onEveryBackEnd(t, func(s *site) { newHistory(s, seed, java).run() })
		})
	}
}

// history is a run of steps on one site.
type history struct {
	*site
	rng       *rand.Rand
	protocols []protocol
	now       state
	steps     []string
	accepted  map[string]int // writes, by protocol
}

func newHistory(s *site, seed uint64, java *peers.JavaProgram) *history {
	s.apply(worldSchema)
	h := &history{site: s, rng: rand.New(rand.NewPCG(seed, 0)), protocols: s.protocols(java), accepted: map[string]int{}}
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("the last of %d steps:\n%s", len(h.steps), strings.Join(h.steps[max(0, len(h.steps)-20):], "\n"))
		}
	})
	h.checkAll(people, articles)
	return h
}

func (h *history) run() {
	writesInRound := 60
	if h.kind == onHBase {
		writesInRound = 25
	}
	for range *rounds {
		for range writesInRound {
			h.checkAll(h.writeOne())
		}
		h.writeAtOnce()
		h.killAmidWrites()
		if h.kind == onHBase {
			h.writeBehindOurBack()
		} else {
			h.backUpAmidWrites()
		}
	}
	for _, p := range h.protocols {
		for tries := 0; h.accepted[p.name] == 0; tries++ {
			if tries == 1000 {
				h.Fatalf("no write by %s was accepted", p.name)
			}
			if w := randomWrite(h.rng, h.now); len(choose([]protocol{p}, w, h.now)) > 0 {
				h.send(p, w)
				h.checkAll(w.table)
			}
		}
	}
	h.Logf("%d steps; accepted writes: %v", len(h.steps), h.accepted)
}

func (h *history) note(format string, args ...any) {
	h.steps = append(h.steps, time.Now().Format("05.000 ")+fmt.Sprintf(format, args...))
}

// checkAll also runs "index verify" on the tables.
func (h *history) checkAll(tables ...string) {
	h.Helper()
	var err error
	h.now, err = h.reader().checkAll(len(h.steps))
	check(h, err)
	for _, table := range tables {
		h.site.run("index", "verify", h.prefix+table)
	}
}

// writeOne sends a write, and returns its table.
func (h *history) writeOne() string {
	w := randomWrite(h.rng, h.now)
	h.send(pick(h.rng, choose(h.protocols, w, h.now)), w)
	return w.table
}

// send requires that a write has its effect and no other, or else is refused for a good reason and has none.
func (h *history) send(p protocol, w write) {
	before, id := h.now, strconv.Itoa(w.id)
	want, sure := w.after(before[w.table][id])
	sure = !h.stampedAhead(w) && sure
	err := p.send(h.Context(), w)
	h.note("%s: %+v: %v", p.name, w, err)
	after, readErr := h.reader().state()
	check(h, readErr)
	h.now = after

	_, taken := before.holder(want[email], id)
	reason, required := w.refusal, w.refusal != ""
	switch {
	case required:
	case w.table == people && (taken || !sure):
		reason, required = "by_email", sure
	case w.table == articles && (want[author] == "" || !sure):
		reason = "author" // without it the row has no key in the mirror
	}
	switch {
	case err == nil && required:
		h.Fatalf("the write was accepted; want a refusal that names %s", reason)
	case err != nil && (reason == "" || !names(err, reason)):
		h.Fatalf("the write failed, and not for %q: %v", reason, err)
	case err != nil && !reflect.DeepEqual(before, after):
		h.Fatalf("a refused write changed\n%v\ninto\n%v", before, after)
	case err != nil:
		return
	}
	h.accepted[p.name]++
	if got := after[w.table][id]; sure && (!got.sameValues(want) || want == nil && got != nil) {
		h.Fatalf("the write changed %v into %v, want %v", before[w.table][id], got, want)
	}
	for _, table := range []string{people, articles} {
		old, next := maps.Clone(before[table]), maps.Clone(after[table])
		if table == w.table {
			delete(old, id)
			delete(next, id)
		}
		if !reflect.DeepEqual(old, next) {
			h.Fatalf("the write changed other rows of %s, from\n%v\nto\n%v", table, old, next)
		}
	}
}

// names reports whether an error has the word.
func names(err error, word string) bool {
	return err != nil && regexp.MustCompile(`(^|[^a-z])`+word+`([^a-z]|$)`).MatchString(err.Error())
}

// stampedAhead reports whether the row has a cell or marker that could hide a write made now.
func (h *history) stampedAhead(w write) bool {
	now, key := time.Now().UnixMilli(), []byte(w.key)
	scan := store.Scan{Start: key, Stop: key, IncludeStop: true, Raw: true, Select: store.Select{Versions: store.AllVersions, Time: store.TimeRange{From: now}}}
	for _, err := range h.db.Scan(h.Context(), h.prefix+w.table, scan) {
		check(h, err)
		return true
	}
	return false
}

// crowd has three writers send until ctx ends, and returns once they have had enough
// writes accepted. Their writes meet, so some are refused.
func (h *history) crowd(ctx context.Context, protocols []protocol, enough int) (wait func()) {
	protocols = slices.DeleteFunc(slices.Clone(protocols), func(p protocol) bool { return p.alone })
	results, now := make(chan error), h.now
	var writers sync.WaitGroup
	for range 3 {
		rng := rand.New(rand.NewPCG(h.rng.Uint64(), 0))
		writers.Go(func() {
			for {
				w := randomWrite(rng, now)
				err := pick(rng, choose(protocols, w, now)).send(ctx, w)
				select {
				case results <- err:
				case <-ctx.Done():
					return
				}
			}
		})
	}
	for failed := 0; enough > 0; {
		if err := <-results; err == nil {
			enough, failed = enough-1, 0
		} else if failed++; failed == 100 {
			h.Errorf("a hundred writes in a row failed, the last with: %v", err)
			break
		}
	}
	go func() {
		for range results { //nolint:revive // the writers go on
		}
	}()
	return func() {
		writers.Wait()
		close(results)
	}
}

func (h *history) writeAtOnce() {
	h.note("three writers at once")
	// A write that has begun is seen through, since this step has no crash.
	patient := slices.Clone(h.protocols)
	for i, p := range patient {
		patient[i].send = func(_ context.Context, w write) error { return p.send(h.Context(), w) }
	}
	ctx, stop := context.WithCancel(h.Context())
	wait := h.crowd(ctx, patient, 80)
	stop()
	wait()
	h.checkAll(people, articles)
}

// catchUp is how long after a direct write to HBase a query must show it.
const catchUp = 5 * time.Second

// writeBehindOurBack has a program write straight to HBase, among writes through widerow.
func (h *history) writeBehindOurBack() {
	direct := h.direct()
	for sent := 0; sent < 60; {
		w, db, way := randomWrite(h.rng, h.now), direct, "direct"
		if sent%3 == 0 {
			db, way = h.port, "native"
		}
		// Nothing can refuse a direct write, or notice one that has an old timestamp.
		if w.refusal != "" || w.action == putAt || w.action == deleteVersion || w.table == articles && (w.column != title || w.action == deleteFamily || w.other == author) {
			continue
		}
		if w.column == email {
			w.value = fmt.Sprint("direct", len(h.steps))
		}
		h.note("%s: %+v", way, w)
		check(h, sendRaw(h.Context(), db, h.prefix, w))
		h.now = must(h.reader().state())
		if sent++; sent%20 == 10 {
			must(h.table(people).Count(h.Context(), queries[0].asked(false))) // which moves the watermark on
		}
	}
	h.checkLaterAndMend(state.checkCopies)
}

// checkLaterAndMend is for HBase, after what may leave stray entries, which queries pass over.
func (h *history) checkLaterAndMend(checkMirrors func(state) error) {
	h.Helper()
	time.Sleep(catchUp)
	now, err := h.reader().state()
	check(h, err)
	check(h, errors.Join(h.reader().checkQueries(now, len(h.steps)), now.checkUnique(), checkMirrors(now)))
	h.note("index rebuild")
	for _, table := range []string{people, articles} {
		h.site.run("index", "rebuild", h.prefix+table)
	}
	h.checkAll(people, articles)
}
