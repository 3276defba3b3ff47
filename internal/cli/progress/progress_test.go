package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLinesOffATerminalAreRareAndGiveTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := New(&out, "row")
		d.Update("orders", 100, 500)
		d.Update("orders", 150, 500)
		time.Sleep(lineInterval)
		d.Update("orders", 200, 500)
		d.Close()
		if want := "orders: 200 of about 500 rows, 30s left\n"; out.String() != want {
			t.Errorf("printed %q, want %q", out.String(), want)
		}
	})
}
