// Package storetest is the conformance suite of [store.Store]. Each behaviour is
// written once and run on every back end; Apache HBase is the judge of what is
// expected.
//
// Cells are written, and expected, as one line for each row:
//
//	r1 a:name@10=Li a:raw@10=\x00\xff v:n@7!DeleteColumn b:seen@T=yes
//
// That is the key, then family:qualifier@timestamp with "=" and a value, or "!" and
// a kind of marker. T stands for any reading of a clock; in a write, for the server's.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// Harness is a back end under test. Others may be using it, so the suite takes
// names of its own and drops what it creates.
type Harness struct {
	Store store.Store
	// Apache says that the store is Apache HBase, which the rules that widerow
	// adds or changes on purpose do not bind.
	Apache bool
	// Reopen opens a store of the same kind, for the suite to close.
	Reopen func(t *testing.T) store.Store
}

// A rule is one behaviour. Its function's name is the name of the test.
type rule func(f *fixture)

// familyTTL is the TTL of the shared table's families t and m.
const familyTTL = 24 * time.Hour

// concurrency is how many rules run at once. They mostly wait, so it is not bound
// to the number of processors as t.Parallel would be.
const concurrency = 8

// Run runs the whole suite.
func Run(t *testing.T, h Harness) {
	shared := (&fixture{T: t, Harness: h}).newTable(store.Table{Families: []store.Family{
		{Name: "a"},
		{Name: "b"},
		family("k").WithVersions(3).With(store.AttrKeepDeleted, "TRUE"),
		family("m").WithVersions(5).WithTTL(familyTTL).With(store.AttrMinVersions, "2"),
		family("t").WithVersions(3).WithTTL(familyTTL),
		family("v").WithVersions(3),
	}})
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, r := range slices.Concat(tableRules, catalogRules, filterRules, regionRules, readRules, deleteRules, writeRules, conditionRules, limitRules) {
		group.Go(func() error {
			t.Run(r.name(), func(t *testing.T) {
				r(&fixture{T: t, Harness: h, table: shared.table, prefix: fmt.Sprintf("%03d/", i)})
			})
			return nil
		})
	}
	_ = group.Wait() // failures go to t
}

func (r rule) name() string {
	name := runtime.FuncForPC(reflect.ValueOf(r).Pointer()).Name()
	return strings.TrimPrefix(name[strings.LastIndex(name, ".")+1:], "test")
}

func family(name string) store.Family { return store.Family{Name: name} }

func dropAtEnd(t testing.TB, s store.Store, table string) {
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		err := s.DisableTable(ctx, table)
		if err == nil || errors.Is(err, store.ErrTableDisabled) {
			err = s.DropTable(ctx, table)
		}
		if err != nil && !errors.Is(err, store.ErrNoTable) {
			t.Errorf("dropping table %s: %v", table, err)
		}
	})
}

func uniqueName() string { return peers.UniqueName("conformance") }
