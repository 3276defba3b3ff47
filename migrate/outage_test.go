package migrate

import (
	"testing"
	"time"

	"github.com/widerow/widerow/migrate/internal/state"
)

func TestOnlyProgressEndsAnOutage(t *testing.T) {
	var o outage
	copied := map[string]state.Copy{"t": {Durable: 1}}
	for _, attempt := range []struct {
		minute   int64
		state    state.State
		bearable bool
	}{
		{10, state.State{}, true},
		{14, state.State{}, true},
		{16, state.State{}, false},
		{17, state.State{Copies: copied}, true},
		{30, state.State{Copies: copied, Changes: 1}, true},
		{36, state.State{Copies: copied, Changes: 1}, false},
	} {
		now := time.Unix(60*attempt.minute, 0)
		if o.note(attempt.state, now); o.bearable(now) != attempt.bearable {
			t.Errorf("at minute %d: bearable is %v", attempt.minute, !attempt.bearable)
		}
	}
}
