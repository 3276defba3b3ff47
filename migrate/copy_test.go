package migrate

import (
	"testing"
	"time"

	"github.com/widerow/widerow/migrate/internal/state"
)

func TestRoundsAreFewAndTheLastIsShort(t *testing.T) {
	const rows, rowsPerSecond = 6_000_000, 200_000
	for estimate, lastAtMost := range map[int64]time.Duration{rows: firstRound, rows * 0.97: time.Second, 0: longestRound, 10 * rows: longestRound} {
		copied, length, rounds := state.Copy{Estimate: estimate}, firstRound, 1
		for ; ; rounds++ {
			before := copied
			if copied.Durable += int64(length.Seconds() * rowsPerSecond); copied.Durable >= rows {
				break
			}
			length = nextRound(length, map[string]state.Copy{"t": before}, map[string]state.Copy{"t": copied})
		}
		if rounds > 20 || length > lastAtMost {
			t.Errorf("with an estimate of %d rows, the copy took %d rounds, the last of %v", estimate, rounds, length)
		}
	}
}
