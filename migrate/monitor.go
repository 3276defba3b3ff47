package migrate

import (
	"context"
	"time"

	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/state"
)

const (
	monitorInterval   = 250 * time.Millisecond
	heartbeatInterval = 2 * time.Second
)

// monitor measures the lag and keeps the stored state fresh until stop is called.
// The context ends if that fails, as when another process has claimed the state.
func (r *runner) monitor(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		var gauge lagGauge
		var saved time.Time
		for wasCaughtUp := false; sleep(ctx, monitorInterval) == nil; {
			err := gauge.measure(ctx, r.server, r.record)
			current := r.record.State()
			if err == nil && (time.Since(saved) >= heartbeatInterval || current.CaughtUp != wasCaughtUp) {
				err, saved, wasCaughtUp = r.record.Heartbeat(ctx), time.Now(), current.CaughtUp
			}
			if err != nil {
				cancel(err)
			} else if current.Saved = time.Now(); r.Watch != nil {
				r.Watch(statusOf(current))
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// lagGauge compares the applied position with the end of the log.
type lagGauge struct {
	// end and stamp are those of the last measurement.
	end   source.Position
	stamp int64
	// level is when the target was last seen caught up. It bounds the lag, which
	// the last commit time alone would overstate after a quiet spell.
	level time.Time
}

func (g *lagGauge) measure(ctx context.Context, server *source.Server, record *state.Record) (err error) {
	if !server.Logs() {
		return nil
	}
	record.Note(func(s *state.State) {
		s.CaughtUp = s.Copied && !s.Resyncing && len(s.Stale) == 0 && !g.end.IsZero() && !s.Applied.Before(g.end) && record.Now() > g.stamp
		if s.CaughtUp {
			g.level = time.Now()
		}
		since := max(s.Committed, s.CopyStamp, g.level.UnixMilli())
		if s.Lag, g.stamp = 0, s.Stamp; !s.CaughtUp && since > 0 {
			s.Lag = max(0, time.Now().UnixMilli()-since)
		}
	})
	g.end, err = server.LogEnd(ctx)
	return err
}
