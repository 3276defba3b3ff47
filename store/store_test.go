package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/widerow/widerow/store"
)

func TestBetweenTakesZeroAsABound(t *testing.T) {
	if r := store.Between(0, 0); r.Check() != nil || r.Contains(0) || r.Contains(1) {
		t.Errorf("Between(0, 0) = %v, want a valid range that is empty", r)
	}
	if r := store.Between(5, 0); !errors.Is(r.Check(), store.ErrInvalid) || r.Contains(5) {
		t.Errorf("Between(5, 0) = %v, want a range that is refused", r)
	}
}

func TestFamilyTTLRoundsUpAndIsNeverNegative(t *testing.T) {
	f := store.Family{Name: "a"}
	for given, want := range map[time.Duration]time.Duration{0: 0, 1: time.Second, time.Second: time.Second, time.Second + 1: 2 * time.Second} {
		if got := f.WithTTL(given).TTL(); got != want {
			t.Errorf("WithTTL(%v) gives %v, want %v", given, got, want)
		}
	}
	if err := f.WithTTL(-time.Millisecond).Check(); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("a negative TTL gave %v", err)
	}
}
