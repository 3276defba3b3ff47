package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

func (c *client) snapshotRequest(name, table string) *pb.SnapshotRequest {
	return &pb.SnapshotRequest{
		Snapshot:   hbaserpc.EncodeSnapshot(store.Snapshot{Name: name, Table: store.CanonicalName(table)}),
		NonceGroup: &c.nonceGroup, Nonce: new(c.newNonce()),
	}
}

func (c *client) TakeSnapshot(ctx context.Context, name, table string) error {
	if err := store.CheckSnapshotName(name); err != nil {
		return err
	}
	// The master reports a missing table only as a failed snapshot.
	enabled, err := c.TableEnabled(ctx, table)
	if err != nil {
		return err
	}
	if enabled && c.Upkeep() != store.AtomicUpkeep {
		// HBase never flushes a read-only region, and can try for ever.
		if d, err := c.Table(ctx, table); err != nil {
			return err
		} else if strings.EqualFold(d.Attributes[store.AttrReadOnly], "true") {
			return store.Invalidf("table %q is read-only, so HBase may never finish its snapshot; disable it first", table)
		}
	}
	param := c.snapshotRequest(name, table)
	var started pb.SnapshotResponse
	if err := c.tellMaster(ctx, "Snapshot", param, &started); err != nil {
		return err
	}
	if started.ProcId != nil {
		return c.awaitProcedure(ctx, &pb.Procedure{Id: new(uint64(started.GetProcId()))})
	}
	return c.poll(ctx, func() (bool, error) { // before 2.6, a snapshot is no procedure
		var reply pb.IsSnapshotDoneResponse
		err := c.askMaster(ctx, "IsSnapshotDone", &pb.SnapshotRequest{Snapshot: param.Snapshot}, &reply)
		return reply.GetDone(), err
	})
}

func (c *client) Snapshots(ctx context.Context) ([]store.Snapshot, error) {
	var reply pb.GetCompletedSnapshotsResponse
	err := c.askMaster(ctx, "GetCompletedSnapshots", &pb.Empty{}, &reply)
	return decodeSorted(reply.Snapshots, hbaserpc.DecodeSnapshot, func(s store.Snapshot) string { return s.Name }), err
}

func (c *client) snapshotNamed(ctx context.Context, name string) (store.Snapshot, error) {
	snapshots, err := c.Snapshots(ctx)
	if err != nil {
		return store.Snapshot{}, err
	}
	for _, s := range snapshots {
		if s.Name == name {
			return s, nil
		}
	}
	return store.Snapshot{}, noSnapshot(name)
}

func noSnapshot(name string) error { return fmt.Errorf("snapshot %q: %w", name, store.ErrNoSnapshot) }

func (c *client) CloneSnapshot(ctx context.Context, name, table string) error {
	if err := store.CheckTableName(table); err != nil {
		return err
	}
	if _, err := c.snapshotNamed(ctx, name); err != nil {
		return err
	}
	// The master has one call for both, and would restore over a disabled table.
	if _, err := c.TableEnabled(ctx, table); err == nil {
		return fmt.Errorf("table %q: %w", table, store.ErrTableExists)
	} else if !errors.Is(err, store.ErrNoTable) {
		return err
	}
	return c.restore(ctx, name, table)
}

// RestoreSnapshot first takes a snapshot of what it replaces, as HBase's own
// client does, because a restore that fails leaves the table in between.
func (c *client) RestoreSnapshot(ctx context.Context, name string) error {
	snapshot, err := c.snapshotNamed(ctx, name)
	if err != nil {
		return err
	}
	switch enabled, err := c.TableEnabled(ctx, snapshot.Table); {
	case errors.Is(err, store.ErrNoTable):
		return c.restore(ctx, name, snapshot.Table)
	case err != nil:
		return err
	case enabled:
		return fmt.Errorf("table %q: %w", snapshot.Table, store.ErrTableEnabled)
	}
	failsafe := fmt.Sprintf("hbase-failsafe-%.100s-%d", name, time.Now().UnixMilli())
	if err := c.TakeSnapshot(ctx, failsafe, snapshot.Table); err != nil {
		return err
	}
	if err := c.restore(ctx, name, snapshot.Table); err != nil {
		return fmt.Errorf("%w; the snapshot %q holds the table as it was before", err, failsafe)
	}
	if err := c.DeleteSnapshot(ctx, failsafe); err != nil {
		c.opts.Logger.Warn("the table is restored, but a snapshot of its former state remains", "snapshot", failsafe, "cause", err)
	}
	return nil
}

func (c *client) restore(ctx context.Context, name, table string) error {
	defer c.forgetTable(table)
	return c.runProcedure(ctx, "RestoreSnapshot", c.snapshotRequest(name, table))
}

func (c *client) DeleteSnapshot(ctx context.Context, name string) error {
	if store.CheckSnapshotName(name) != nil {
		return noSnapshot(name)
	}
	return c.tellMaster(ctx, "DeleteSnapshot", &pb.SnapshotRequest{Snapshot: &pb.Snapshot{Name: &name}}, &pb.Empty{})
}
