package thrift

import (
	"bufio"
	"context"
	"errors"
	"os"
	"time"

	"github.com/widerow/widerow/internal/server/limit"
)

// lookoutDelay spares a quick call the cost of a second goroutine.
const lookoutDelay = 50 * time.Millisecond

// lookout notices that a client has hung up during a call, when nothing else reads
// its connection.
type lookout struct {
	in    *bufio.Reader
	paced *limit.Reader      // what in reads from
	leave context.CancelFunc // of the connection's calls
}

// callLookout is the context key of a call's [lookout].
type callLookout struct{}

// watchClient ends the call's context if the client leaves before stop is called.
// Bytes that arrive meanwhile stay in the buffer for the next call.
func watchClient(ctx context.Context) (stop func()) {
	l, done := ctx.Value(callLookout{}).(lookout), make(chan struct{})
	l.paced.Rest()
	timer := time.AfterFunc(lookoutDelay, func() {
		defer close(done)
		var err error
		for err == nil {
			_, err = l.in.Peek(l.in.Buffered() + 1)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
			l.leave()
		}
	})
	return func() {
		if !timer.Stop() {
			l.paced.Allow(-1) // a deadline in the past ends the read
			<-done
		}
	}
}
