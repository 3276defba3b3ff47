package state

import (
	"context"
	"errors"
	"testing"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/store"
)

// flaky fails its conditional writes while it is down.
type flaky struct {
	store.Store
	down bool
}

func (f *flaky) Apply(ctx context.Context, table string, changes ...store.Change) ([]store.Outcome, error) {
	if f.down {
		return nil, store.ErrUnreachable
	}
	return f.Store.Apply(ctx, table, changes...)
}

func claim(t *testing.T, st store.Store) *Record {
	t.Helper()
	if _, err := Ensure(t.Context(), st, "shop", "db:3306/shop"); err != nil {
		t.Fatal(err)
	}
	record, err := Claim(t.Context(), st, "shop")
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func openStore(t *testing.T) store.Store {
	t.Helper()
	db, err := embedded.OpenMemory(embedded.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// A run decides by the error whether to try again, and either of two savers may report first.
func TestSavesAfterAFailedOneRepeatItsCause(t *testing.T) {
	st := &flaky{Store: openStore(t)}
	record := claim(t, st)
	for _, st.down = range []bool{true, false} {
		if err := record.Heartbeat(t.Context()); !errors.Is(err, store.ErrUnreachable) {
			t.Errorf("with the store down: %v, got %v, want ErrUnreachable", st.down, err)
		}
	}
}

func TestAClaimShutsOutTheEarlierWriter(t *testing.T) {
	st := openStore(t)
	earlier := claim(t, st)
	claim(t, st)
	if err := earlier.Heartbeat(t.Context()); !errors.Is(err, ErrSuperseded) {
		t.Errorf("got %v, want ErrSuperseded", err)
	}
}
