package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// tryMaster makes one attempt at a call to the active master.
func (c *client) tryMaster(ctx context.Context, method string, param, result hbaserpc.Message) error {
	if err := c.stopped(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	address := c.master
	c.mu.Unlock()
	if address == "" {
		server, err := c.readServer(ctx, hbaserpc.MasterZnode)
		if err != nil {
			return fmt.Errorf("finding the master: %w", err)
		}
		address = hbaserpc.ServerAddress(server)
	}
	_, err := c.call(ctx, endpoint{address, hbaserpc.MasterService}, request{method: method, param: param, result: result})
	if relocates(err) {
		address = ""
	}
	c.mu.Lock()
	c.master = address
	c.mu.Unlock()
	return err
}

// askMaster makes a call that is safe to repeat: a read, or one with a nonce.
func (c *client) askMaster(ctx context.Context, method string, param, result hbaserpc.Message) error {
	return c.retry(ctx, func() error { return c.tryMaster(ctx, method, param, result) })
}

// tellMaster makes a call that changes something. If its reply is lost and the
// repeat is refused, that may be because the first one succeeded.
func (c *client) tellMaster(ctx context.Context, method string, param, result hbaserpc.Message) error {
	repeated := false
	err := c.retry(ctx, func() error {
		err := c.tryMaster(ctx, method, param, result)
		repeated = repeated || classify(err).mayHaveApplied()
		return err
	})
	if err != nil && repeated {
		return fmt.Errorf("%w: %s may have been carried out, and repeating it failed: %w", store.ErrOutcomeUnknown, method, err)
	}
	return err
}

// runProcedure starts one of the master's procedures and waits for its end.
func (c *client) runProcedure(ctx context.Context, method string, param hbaserpc.Message) error {
	var started pb.Procedure
	if err := c.tellMaster(ctx, method, param, &started); err != nil {
		return err
	}
	return c.awaitProcedure(ctx, &started)
}

func (c *client) awaitProcedure(ctx context.Context, started *pb.Procedure) error {
	if started.Id == nil {
		return nil
	}
	return c.poll(ctx, func() (bool, error) {
		var result pb.ProcedureResult
		err := c.askMaster(ctx, "getProcedureResult", started, &result)
		switch {
		case err != nil:
			return false, err
		case result.GetState() == pb.ProcedureResult_NOT_FOUND:
			return false, fmt.Errorf("%w: the master no longer knows procedure %d", store.ErrOutcomeUnknown, started.GetId())
		case result.Exception != nil:
			return false, hbaserpc.DecodeProcedureException(result.Exception)
		}
		return result.GetState() == pb.ProcedureResult_FINISHED, nil
	})
}

// poll asks until the answer is yes, less often the longer that takes.
func (c *client) poll(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if err := c.sleep(ctx, min(firstPause+time.Since(began)/8, longestPause)); err != nil {
			return err
		}
	}
}

func (c *client) Status(ctx context.Context) (store.Status, error) {
	var reply pb.GetClusterStatusResponse
	if err := c.askMaster(ctx, "GetClusterStatus", &pb.Empty{}, &reply); err != nil {
		return store.Status{}, err
	}
	status := hbaserpc.DecodeStatus(reply.Status)
	slices.SortFunc(status.Servers, func(a, b store.Server) int { return strings.Compare(a.Address, b.Address) })
	return status, nil
}
