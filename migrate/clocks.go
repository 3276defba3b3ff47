package migrate

import (
	"context"
	"slices"
	"time"

	"github.com/widerow/widerow/store"
)

const clockPoll = 250 * time.Millisecond

// awaitClocks returns once every server of the target would stamp a write later
// than all of the migration's. On a server that is behind, a put would be hidden.
func (s *session) awaitClocks(ctx context.Context) error {
	stamp := s.record.State().Stamp
	if err := sleep(ctx, time.Duration(stamp+1-s.record.Now())*time.Millisecond); err != nil {
		return err
	}
	// That was the clock of the server which holds the state. Any other may be given
	// one of our regions at any time, so all count. They report every few seconds.
	for told := ""; ; {
		status, err := s.Target.Status(ctx)
		if err != nil || len(status.Servers) == 1 {
			return err
		}
		i := slices.IndexFunc(status.Servers, func(server store.Server) bool { return server.Clock.UnixMilli() <= stamp })
		if i < 0 {
			return nil
		}
		if slow := status.Servers[i]; slow.Address != told {
			told = slow.Address
			s.Logger.Info("waiting for a server's clock to pass the migration's last timestamp", "server", told, "clock", slow.Clock, "timestamp", time.UnixMilli(stamp))
		}
		if err := sleep(ctx, clockPoll); err != nil {
			return err
		}
	}
}
