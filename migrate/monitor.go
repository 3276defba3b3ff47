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

// monitor measures the lag, checks the log's settings, and keeps the stored state
// fresh until stop is called.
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
				if err = r.checkLog(ctx); err == nil {
					err = r.record.Heartbeat(ctx)
				}
				current, saved, wasCaughtUp = r.record.State(), time.Now(), current.CaughtUp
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

// lagGauge compares the applied position with the end of the log, as it was one
// measurement earlier: a busy source's present end is never reached.
type lagGauge struct {
	end source.Position
	// stamp is the highest timestamp written, and at the time, when end was read.
	stamp, at int64
}

func (g *lagGauge) measure(ctx context.Context, server *source.Server, record *state.Record) error {
	if !server.Logs() {
		return nil
	}
	if g.end.IsZero() {
		if err := g.look(ctx, server, record); err != nil {
			return err
		}
	}
	record.Note(func(s *state.State) {
		level := s.Copied && !s.Resyncing && !s.Gap && len(s.Stale) == 0 && !s.Applied.Before(g.end)
		if level {
			s.Committed = max(s.Committed, g.at) // or a quiet spell would count as lag
		}
		// The lag is that of the tables which follow the log.
		level = level && record.Now() > g.stamp
		s.CaughtUp, s.Lag = level && s.Settled() && len(s.Held) == 0 && s.Surveyed, 0
		if since := max(s.Committed, s.CopyStamp); !level && since > 0 {
			s.Lag = max(0, time.Now().UnixMilli()-since)
		}
	})
	return g.look(ctx, server, record)
}

func (g *lagGauge) look(ctx context.Context, server *source.Server, record *state.Record) (err error) {
	g.stamp, g.at = record.State().Stamp, time.Now().UnixMilli()
	g.end, err = server.LogEnd(ctx)
	return err
}
