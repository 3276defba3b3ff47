package limit

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const mebibyte = 1 << 20

func TestLargeCallsThatGrowTogetherTakeTurns(t *testing.T) {
	const callBytes = 75 * mebibyte
	for _, calls := range []int{2, 3, 4} {
		synctest.Test(t, func(t *testing.T) {
			budget := New(Limits{})
			var running sync.WaitGroup
			for range calls {
				running.Go(func() {
					claim := budget.Claim(t.Context())
					defer claim.Release()
					for claim.Held() < callBytes {
						if err := claim.Grow(mebibyte); err != nil {
							t.Errorf("one of %d calls, at %d bytes: %v", calls, claim.Held(), err)
							return
						}
						if held := budget.InFlight(); held > budget.BytesInFlight+callBytes {
							t.Errorf("%d bytes are in flight, so several calls overdraw", held)
						}
						time.Sleep(time.Millisecond)
					}
					time.Sleep(2 * time.Second) // storing it outlasts the usual wait
				})
			}
			if running.Wait(); budget.InFlight() != 0 || budget.waiting.Load() != 0 || budget.overdrawn.Load() {
				t.Errorf("%d calls left something behind", calls)
			}
		})
	}
}

func TestNoCallOverdrawsBesideAHoarder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := New(Limits{})
		claim, hoarder := budget.Claim(t.Context()), budget.Claim(t.Context())
		claim.Set(28 * mebibyte)
		hoarder.Set(100 * mebibyte)
		if err := claim.Grow(mebibyte); !errors.Is(err, ErrOverloaded) {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}

func TestOnlyABudgetOfLargeRowsWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rowBytes = 8 * mebibyte
		budget := New(Limits{})
		hoarder := budget.Claim(t.Context())
		hoarder.Set(int(budget.BytesInFlight))
		var refused atomic.Int64
		var running sync.WaitGroup
		for range 100 {
			running.Go(func() {
				if claim := budget.Claim(t.Context()); errors.Is(claim.Reading(rowBytes, rowBytes), ErrOverloaded) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		hoarder.Release()
		if waiting := 100 - refused.Load(); waiting*rowBytes != budget.BytesInFlight {
			t.Errorf("%d rows wait", waiting)
		}
		if running.Wait(); budget.InFlight() != budget.BytesInFlight || budget.queued.Load() != 0 {
			t.Errorf("those that waited hold %d bytes, and %d are still queued", budget.InFlight(), budget.queued.Load())
		}
	})
}
