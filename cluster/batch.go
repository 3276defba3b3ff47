package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

const (
	// A call stays below the 5,000 rows at which HBase warns or refuses.
	maxCallItems = 2000
	maxCallBytes = 4 << 20
	// callsPerServer is how many calls of one batch a server works on at a time.
	callsPerServer = 2
)

// item is one get, mutation or change of a batch.
type item struct {
	row       []byte
	get       *pb.Get
	mutations []store.Mutation
	condition *pb.Condition
	size      int    // roughly, in bytes
	once      bool   // applying it twice would change the result
	nonce     uint64 // lets it be repeated all the same, within one server process
	group     uint64 // of its nonce
	joins     bool   // it may travel with the puts and deletes next to it in its row
	next      *item  // the row's next item

	company company
	lostIn  *region   // where it was sent when a reply was lost; it can go nowhere else
	lostAt  time.Time // when
	done    bool
	outcome store.Outcome
	err     error // why it failed, or why it must be sent again
}

// company is what an item may be sent with. It narrows after a shared failure,
// to find the item that caused it.
type company uint8

const (
	anyCompany company = iota
	ownAction
	ownCall
)

func (it *item) atomic() bool { return it.condition != nil || len(it.mutations) > 1 }

func (it *item) fail(err error) { it.done, it.err = true, err }

func (it *item) failUnknown(cause error) {
	it.fail(fmt.Errorf("row %q: %w, so read the row before writing it again: %w", it.row, store.ErrOutcomeUnknown, cause))
}

// batch sends items in rounds, each to all servers at once.
//
// A row's items keep their order, since a round takes only the first that is not
// done, with the puts and deletes that join it.
type batch struct {
	*client
	table string
	heads []*item // for each row with work left, its next item
}

// run sends the items whose err is nil, and returns a result for every item.
func run[T any](ctx context.Context, c *client, table string, items []item, result func(*item) T) ([]T, error) {
	table, err := resolveName(table)
	if err = cmp.Or(c.stopped(ctx), err); err != nil {
		return nil, err
	}
	b := batch{client: c, table: table, heads: chainRows(items)}
	cause := b.send(ctx)
	results, errs, general := make([]T, len(items)), make([]error, len(items)), cause != nil
	for i := range items {
		it := &items[i]
		general = general && !it.done && it.lostIn == nil
		switch {
		case it.done:
		case it.lostIn != nil:
			it.failUnknown(cause)
		default:
			it.fail(cause)
		}
		results[i], errs[i] = result(it), it.err
	}
	if general {
		return nil, cause
	}
	return results, store.NewBatchError(errs)
}

// chainRows links each row's writes, and returns the first of each chain.
func chainRows(items []item) []*item {
	heads := make([]*item, 0, len(items))
	last := map[string]*item{}
	for i := range items {
		it := &items[i]
		if it.done = it.err != nil; it.done {
			continue
		}
		if before := last[string(it.row)]; before != nil {
			before.next = it
		} else {
			heads = append(heads, it)
		}
		if it.get == nil && i < len(items)-1 {
			last[string(it.row)] = it
		}
	}
	return heads
}

// send returns nil when every item is done, or else why the others never will be.
func (b *batch) send(ctx context.Context) error {
	if len(b.heads) == 0 {
		_, err := b.findRegion(ctx, b.table, nil) // a missing table is an error all the same
		return err
	}
	pace := b.newBackoff()
	for len(b.heads) > 0 {
		calls, cause := b.plan(ctx)
		if cause != nil && classify(cause) == final {
			return cause
		}
		b.dispatch(ctx, calls)
		for _, call := range calls {
			progress, obstacle := call.review()
			if cause = cmp.Or(cause, obstacle); progress {
				pace.progressed()
			}
		}
		if b.advance(); cause != nil {
			if err := pace.wait(ctx, cause); err != nil {
				return err
			}
		}
	}
	return nil
}

// plan groups the round's items into calls. If a region cannot be found, it goes
// on with those that are known, and also returns why.
func (b *batch) plan(ctx context.Context) (calls []*multi, obstacle error) {
	filling := map[destination]*multi{}
	cache := b.cacheOf(b.table)
	for _, head := range b.heads {
		r := cmp.Or(head.lostIn, cache.find(place{row: head.row}))
		if r == nil && obstacle == nil {
			r, obstacle = b.locate(ctx, b.table, place{row: head.row})
		}
		if r == nil {
			continue
		}
		to := destination{server: r.Server, nonceGroup: head.group}
		if head.lostIn != nil {
			to.repeat, to.startCode = true, r.startCode
		}
		call := filling[to]
		if call == nil || call.full() || head.company == ownCall {
			call = &multi{destination: to, shared: map[string]*regionAction{}}
			if calls = append(calls, call); head.company != ownCall {
				filling[to] = call
			}
		}
		call.add(r, head)
		for it := head; it.joinsNext() && !call.full(); it = it.next {
			call.add(r, it.next)
		}
	}
	return calls, cmp.Or(b.stopped(ctx), obstacle)
}

func (it *item) joinsNext() bool {
	next := it.next
	return next != nil && it.joins && next.joins && max(it.company, next.company) == anyCompany && !next.done
}

func (b *batch) dispatch(ctx context.Context, calls []*multi) {
	if len(calls) == 1 {
		b.sendMulti(ctx, calls[0])
		return
	}
	byServer := map[string][]*multi{}
	for _, call := range calls {
		byServer[call.server] = append(byServer[call.server], call)
	}
	var servers errgroup.Group
	for _, queue := range byServer {
		servers.Go(func() error {
			var running errgroup.Group
			running.SetLimit(callsPerServer)
			for _, call := range queue {
				running.Go(func() error { b.sendMulti(ctx, call); return nil })
			}
			return running.Wait()
		})
	}
	_ = servers.Wait() // the items carry the errors
}

func (b *batch) advance() {
	for i := range b.heads {
		for b.heads[i] != nil && b.heads[i].done {
			b.heads[i] = b.heads[i].next
		}
	}
	b.heads = slices.DeleteFunc(b.heads, func(it *item) bool { return it == nil })
}

// review reports whether the call got anything done, and any reason to pause.
func (m *multi) review() (progress bool, obstacle error) {
	var cutShort error
	for _, action := range m.actions {
		action.isolateSuspects()
		action.restoreOrder()
		for _, it := range action.items {
			switch {
			case it.done:
				progress = true
			case hasClass(it.err, hbaserpc.MultiTooLarge):
				cutShort = it.err
			default:
				obstacle = cmp.Or(obstacle, it.err)
			}
		}
	}
	if !progress {
		obstacle = cmp.Or(obstacle, cutShort)
	}
	return progress, obstacle
}

// isolateSuspects arranges to resend, one by one, puts and deletes that failed
// together. HBase fails all of them for one cell that is too large.
func (a *regionAction) isolateSuspects() {
	var suspects []*item
	for _, it := range a.items {
		if it.done && it.err != nil && it.get == nil && it.nonce == 0 &&
			hasClass(it.err, hbaserpc.DoNotRetry) && errors.Is(it.err, store.ErrInvalid) {
			suspects = append(suspects, it)
		}
	}
	if len(suspects) < 2 {
		return
	}
	for _, it := range suspects {
		it.done, it.err, it.company = false, nil, ownAction
	}
}

// restoreOrder repeats a write that succeeded although an earlier one of its row
// must be sent again, so that the later one still wins.
func (a *regionAction) restoreOrder() {
	overtook := false
	for i, it := range a.items {
		overtook = i > 0 && a.items[i-1].next == it && (overtook || !a.items[i-1].done)
		if overtook && it.done && it.err == nil && !it.once {
			it.done = false
		}
	}
}

// settle decides what becomes of an item after a failure. Unless sent, the item
// did not leave this process in this round.
func (it *item) settle(r *region, err error, sent bool) {
	kind := classify(err)
	interrupted := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) ||
		kind == final && (errors.Is(err, store.ErrClosed) || errors.Is(err, hbaserpc.ErrMalformed))
	doubt := it.once && sent && (kind.mayHaveApplied() || interrupted)
	it.err = err
	switch {
	case doubt && (it.nonce == 0 || kind != lost):
		it.failUnknown(err)
	case doubt && it.lostIn == nil:
		it.lostIn, it.lostAt = r, time.Now()
	case it.lostIn != nil && !mayRepeatAfter(err):
		it.failUnknown(err)
	case kind == final:
		it.fail(err)
	}
}

// mayRepeatAfter reports whether the process that lost a reply may still be
// there, and still hold the region.
func mayRepeatAfter(err error) bool {
	if link, ok := errors.AsType[*linkError](err); ok {
		return !link.dialing
	}
	return classify(err) == busy
}
