package trust_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
)

// Each history has rows of its own. A row holds one positive number, in two families,
// and zero stands for no row.
const (
	clients       = 8
	contendedRows = 2
	callsEach     = 50
	table         = "contended"
	torn          = -1 // the two families disagree
)

type verb int

const (
	get verb = iota
	put
	remove
	increment
	putIf
	removeIf
	verbs
)

type call struct {
	verb            verb
	row             string
	value, expected int64
}

type answer struct {
	value   int64
	applied bool
}

var register = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byRow := map[string][]porcupine.Operation{}
		for _, op := range history {
			row := op.Input.(call).row
			byRow[row] = append(byRow[row], op)
		}
		return slices.Collect(maps.Values(byRow))
	},
	Init: func() any { return int64(0) },
	Step: func(state, input, output any) (bool, any) {
		held, c, a := state.(int64), input.(call), output.(answer)
		switch c.verb {
		case get:
			return a.value == held, held
		case increment:
			return a.value == held+c.value, held + c.value
		case putIf, removeIf:
			if held != c.expected {
				return !a.applied, held
			}
		}
		if c.verb == remove || c.verb == removeIf {
			return a.applied, int64(0)
		}
		return a.applied, c.value
	},
}

func encode(n int64) []byte {
	if n == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, uint64(n))
}

func decode(row cell.Row) int64 {
	if row.Empty() {
		return 0
	}
	if a := row.Value("a", q); len(a) == 8 && slices.Equal(a, row.Value("b", q)) {
		return int64(binary.BigEndian.Uint64(a))
	}
	return torn
}

// performer makes a call on a store.
type performer func(context.Context, store.Store, call) (answer, error)

func perform(ctx context.Context, db store.Store, c call) (answer, error) {
	key := []byte(c.row)
	m := store.Put(key).Set("a", q, encode(c.value)).Set("b", q, encode(c.value))
	switch c.verb {
	case get:
		row, err := db.Get(ctx, table, store.Get{Row: key})
		return answer{value: decode(row)}, err
	case increment:
		row, err := db.Mutate(ctx, table, store.Increment(key).Add("a", q, c.value).Add("b", q, c.value))
		return answer{value: decode(row)}, err
	case remove, removeIf:
		m = store.Delete(key)
	}
	if c.verb == put || c.verb == remove {
		_, err := db.Mutate(ctx, table, m)
		return answer{applied: true}, err
	}
	condition := &store.Condition{Family: "a", Qualifier: q, Op: filter.Equal, Value: encode(c.expected)}
	outcomes, err := db.Apply(ctx, table, store.Change{If: condition, Mutations: []store.Mutation{m}})
	return answer{applied: err == nil && outcomes[0].Applied}, err
}

// connect starts a server, and gives each client a connection of its own.
func connect(t *testing.T) []store.Store {
	_, addr := peers.Serve(t, "--data", t.TempDir())
	dbs := make([]store.Store, clients)
	for i := range dbs {
		dbs[i] = open(t, "hbase://"+addr)
	}
	ok(t, dbs[0].CreateTable(t.Context(), store.NewTable(table, "a").WithFamily(store.Family{Name: "b"}.WithVersions(3))))
	return dbs
}

// record makes the nth history. Beside most, the table is flushed, compacted or split.
func record(t *testing.T, dbs []store.Store, n int, do performer) []porcupine.Operation {
	row := func(i int) string { return fmt.Sprintf("%06d-%d", n, i) }
	group, ctx := errgroup.WithContext(t.Context())
	start, history := time.Now(), make([]porcupine.Operation, clients*callsEach)
	for client, db := range dbs {
		group.Go(func() error {
			random := rand.New(rand.NewPCG(uint64(n), uint64(client)))
			var seen [contendedRows]int64
			for i := client * callsEach; i < (client+1)*callsEach; i++ {
				r := random.IntN(contendedRows)
				c := call{verb: verb(random.IntN(int(verbs))), row: row(r), value: 1 + random.Int64N(1<<40), expected: seen[r]}
				called := time.Since(start)
				a, err := do(ctx, db, c)
				if err != nil {
					return err
				}
				history[i] = porcupine.Operation{ClientId: client, Input: c, Call: int64(called), Output: a, Return: int64(time.Since(start))}
				if seen[r] = max(a.value, 0); a.applied && (c.verb == put || c.verb == putIf) {
					seen[r] = c.value
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		switch n % 4 {
		case 1:
			return dbs[0].Flush(ctx, table)
		case 2:
			return dbs[0].Compact(ctx, table, store.Compaction{Major: true})
		case 3:
			return dbs[0].SplitAt(ctx, table, []byte(row(1)))
		}
		return nil
	})
	ok(t, group.Wait())
	return history
}

func TestContendedRowsAreLinearizable(t *testing.T) {
	dbs, histories := connect(t), testsize.Pick(8, 500)
	conditions := map[bool]int{}
	for n := range histories {
		history := record(t, dbs, n, perform)
		if !porcupine.CheckOperations(register, history) {
			t.Fatalf("history %d is not linearizable: %+v", n, history)
		}
		for _, op := range history {
			if op.Input.(call).verb >= putIf {
				conditions[op.Output.(answer).applied]++
			}
		}
	}
	t.Logf("%d histories, %d calls; %d conditions held and %d did not", histories, histories*clients*callsEach, conditions[true], conditions[false])
	if conditions[true] == 0 || conditions[false] == 0 {
		t.Error("the conditions always ended the same way")
	}
}

// Each fault does in two calls what the server must do in one.
func TestLinearizabilityCheckCatchesACallThatIsNotAtomic(t *testing.T) {
	dbs, n := connect(t), 0
	for name, fault := range map[string]performer{
		"increment": func(ctx context.Context, db store.Store, c call) (answer, error) {
			if c.verb != increment {
				return perform(ctx, db, c)
			}
			old, readErr := perform(ctx, db, call{verb: get, row: c.row})
			_, err := perform(ctx, db, call{verb: put, row: c.row, value: old.value + c.value})
			return answer{value: old.value + c.value}, errors.Join(readErr, err)
		},
		"check-and-put": func(ctx context.Context, db store.Store, c call) (answer, error) {
			if c.verb == putIf {
				if old, err := perform(ctx, db, call{verb: get, row: c.row}); err != nil || old.value != c.expected {
					return answer{}, err
				}
				c.verb = put
			}
			return perform(ctx, db, c)
		},
		"put": func(ctx context.Context, db store.Store, c call) (answer, error) {
			if c.verb != put {
				return perform(ctx, db, c)
			}
			_, first := db.Mutate(ctx, table, store.Put([]byte(c.row)).Set("a", q, encode(c.value)))
			_, second := db.Mutate(ctx, table, store.Put([]byte(c.row)).Set("b", q, encode(c.value)))
			return answer{applied: true}, errors.Join(first, second)
		},
	} {
		tries := 1
		for n++; porcupine.CheckOperations(register, record(t, dbs, n, fault)); n++ {
			if tries++; tries > 200 {
				t.Fatalf("a faulty %s passed every history", name)
			}
		}
		t.Logf("a faulty %s was caught in history %d", name, tries)
	}
}
