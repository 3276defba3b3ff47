package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/store"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 2 * time.Second
	// quietAttempts is how often an operation fails before the user hears of it.
	// Regions move in a healthy cluster, and that takes a few.
	quietAttempts = 8
)

// errUnsettled reports a part of a table that no server holds at the moment.
var errUnsettled = errors.New("no server holds the region yet")

// failure is what an error says about the call that met it.
type failure uint8

const (
	final     failure = iota // it would fail again
	busy                     // not applied; try again in place
	misplaced                // not applied; find the server again
	lost                     // perhaps applied; find the server again
	faulty                   // perhaps applied, by a server that failed within; find the server again
)

func classify(err error) failure {
	if errors.Is(err, store.ErrOutcomeUnknown) {
		return final
	}
	if link, ok := errors.AsType[*linkError](err); ok {
		if link.sent {
			return lost
		}
		return misplaced
	}
	if e, ok := errors.AsType[*hbaserpc.Exception](err); ok {
		return classifyException(e)
	}
	if _, silent := errors.AsType[*quorumError](err); silent || errors.Is(err, errUnsettled) || errors.Is(err, errNoZnode) {
		return misplaced
	}
	return final
}

func classifyException(e *hbaserpc.Exception) failure {
	switch e.Reaction() {
	case hbaserpc.Relocate:
		return misplaced
	case hbaserpc.Wait, hbaserpc.ReopenScan:
		return busy
	case hbaserpc.Fail:
	}
	if e.MayPass() {
		return faulty
	}
	return final
}

func (f failure) mayHaveApplied() bool { return f == lost || f == faulty }

// relocates reports whether the next call should not trust the address that gave err.
func relocates(err error) bool {
	kind := classify(err)
	return kind == misplaced || kind.mayHaveApplied() || errors.Is(err, store.ErrUnreachable)
}

func hasClass(err error, class string) bool {
	e, ok := errors.AsType[*hbaserpc.Exception](err)
	return ok && e.Class == class
}

// backoff paces the retries of one operation.
type backoff struct {
	client   *client
	patience time.Duration
	attempts int
	since    time.Time // the first failure since the last progress
	silence  time.Time // since when ZooKeeper has not answered
}

func (c *client) newBackoff() backoff { return backoff{client: c, patience: c.opts.RetryTimeout} }

func (b *backoff) progressed() { *b = backoff{client: b.client, patience: b.patience} }

// wait pauses before the attempt that follows a failure, or returns the error
// with which to give up.
func (b *backoff) wait(ctx context.Context, cause error) error {
	if err := b.giveUp(cause); err != nil {
		return err
	}
	log := b.client.opts.Logger
	log.Debug("retrying", "attempt", b.attempts, "cause", cause)
	if b.attempts >= quietAttempts || time.Since(b.since) > longestPause {
		b.client.warnings.Do(func() { log.Warn("waiting for the cluster", "cause", cause) })
	}
	return b.client.sleep(ctx, pauseAfter(b.attempts))
}

func (b *backoff) giveUp(cause error) error {
	now := time.Now()
	if b.attempts++; b.attempts == 1 {
		b.since = now
	}
	kind := classify(cause)
	if _, silent := errors.AsType[*quorumError](cause); !silent {
		b.silence = now
	} else if b.silence.IsZero() {
		b.silence = b.since
	}
	switch {
	case kind == final, now.Sub(b.silence) > b.client.opts.ConnectTimeout:
		return cause
	case now.Sub(b.since) <= b.patience:
		return nil
	case kind == misplaced && !errors.Is(cause, store.ErrUnreachable):
		// What a server said of a region that it lacks is no fact about the table.
		cause = fmt.Errorf("%w: %s", store.ErrUnreachable, cause.Error())
	}
	return fmt.Errorf("%w (gave up after %s)", cause, plural.Of(b.attempts, "attempt"))
}

// pauseAfter is nothing after one failure, since a stale cache is its usual
// cause. Then it doubles, with jitter to keep clients from retrying in step.
func pauseAfter(attempts int) time.Duration {
	if attempts < 2 {
		return 0
	}
	pause := min(firstPause<<min(attempts-2, 16), longestPause)
	return pause/2 + rand.N(pause/2)
}

func (c *client) sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	case <-c.life.Done():
	}
	return c.stopped(ctx)
}

// retry repeats an attempt that is safe to repeat.
func (c *client) retry(ctx context.Context, attempt func() error) error {
	pace := c.newBackoff()
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := pace.wait(ctx, err); err != nil {
			return err
		}
	}
}
