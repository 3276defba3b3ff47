package mebibytes

import "testing"

func TestOnlyNothingRoundsToZero(t *testing.T) {
	for size, want := range map[int64]int64{0: 0, 1: 1, 1<<20 - 1: 1, 2<<20 - 1: 1, 2 << 20: 2} {
		if got := Of(size); got != want {
			t.Errorf("Of(%d) = %d, want %d", size, got, want)
		}
	}
}
