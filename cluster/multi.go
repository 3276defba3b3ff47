package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// nonceLife is how long a nonce is trusted. HBase keeps one for 30 minutes by default.
const nonceLife = 10 * time.Minute

// destination is where a call goes. A repeat goes only to the process with the start code.
type destination struct {
	server     string
	repeat     bool
	startCode  uint64
	nonceGroup uint64 // a call has only one
}

// multi is one Multi call.
type multi struct {
	destination
	actions      []*regionAction
	shared       map[string]*regionAction // by region name, for items that need none of their own
	items, bytes int
}

// regionAction is either one atomic change or any number of other items.
type regionAction struct {
	region *region
	items  []*item
}

func (m *multi) full() bool { return m.items >= maxCallItems || m.bytes >= maxCallBytes }

func (m *multi) add(r *region, it *item) {
	action, own := m.shared[string(r.name)], it.atomic() || it.company != anyCompany
	if action == nil || own {
		action = &regionAction{region: r}
		m.actions = append(m.actions, action)
		if !own {
			m.shared[string(r.name)] = action
		}
	}
	action.items = append(action.items, it)
	m.items += max(len(it.mutations), 1)
	m.bytes += it.size
}

func (a *regionAction) conditional() bool { return a.items[0].condition != nil }

// sendMulti makes one attempt at a call, and records the result in each item.
func (c *client) sendMulti(ctx context.Context, m *multi) {
	link, err := c.connect(ctx, endpoint{m.server, hbaserpc.ClientService})
	if err == nil && m.repeat {
		err = c.requireSameProcess(ctx, m)
	}
	together := true
	if i := slices.IndexFunc(m.actions, (*regionAction).conditional); err == nil && i >= 0 {
		together, err = link.readsConditions(ctx, m.actions[i].region)
	}
	switch {
	case err != nil:
		c.failActions(m.actions, err, false)
	case together:
		c.exchange(ctx, link, m.actions, false)
	default:
		for i, action := range m.actions {
			c.exchange(ctx, link, m.actions[i:i+1], action.conditional())
		}
	}
}

// requireSameProcess checks that the server still knows the call's nonces. It is
// asked after the connection is made: if it has lived all along, that connection
// cannot be to a successor at its address.
func (c *client) requireSameProcess(ctx context.Context, m *multi) error {
	var reply pb.GetServerInfoResponse
	_, err := c.call(ctx, endpoint{m.server, hbaserpc.AdminService}, request{method: "GetServerInfo", param: &pb.Empty{}, result: &reply})
	if err != nil {
		return err
	}
	if reply.GetInfo().GetServer().GetStartCode() != m.startCode {
		return fmt.Errorf("the reply was lost, and server %s has restarted", m.server)
	}
	for _, action := range m.actions {
		if slices.ContainsFunc(action.items, func(it *item) bool { return time.Since(it.lostAt) > nonceLife }) {
			return fmt.Errorf("the reply was lost over %v ago", nonceLife)
		}
	}
	return nil
}

// readsConditions reports whether the server knows RegionAction.condition. One
// from before 2.4 would skip the field and apply the change regardless. The
// question is a condition with nothing to apply, which only a later server marks
// as processed. It is asked of each process, as versions mix during an upgrade.
func (c *conn) readsConditions(ctx context.Context, r *region) (bool, error) {
	if known := c.conditions.Load(); known != nil {
		return *known, nil
	}
	condition, err := hbaserpc.EncodeCondition(append(slices.Clip(r.Start), 0), &store.Condition{Family: "_"})
	if err != nil {
		return false, err
	}
	var reply pb.MultiResponse
	probe := &pb.MultiRequest{RegionActions: []*pb.RegionAction{{Region: hbaserpc.RegionNamed(r.name), Condition: condition}}}
	if _, err := c.call(ctx, request{method: "Multi", param: probe, result: &reply}); err != nil {
		return false, err
	}
	if len(reply.RegionResults) != 1 {
		return false, errIncomplete
	}
	if exception := reply.RegionResults[0].Exception; exception != nil {
		return false, hbaserpc.DecodeActionException(exception)
	}
	reads := reply.RegionResults[0].Processed != nil
	c.conditions.Store(&reads)
	return reads, nil
}

var errIncomplete = fmt.Errorf("%w: the reply lacks a result", hbaserpc.ErrMalformed)

// exchange sends actions and reads their results. In the old style there is one
// action, whose condition and verdict travel at the top of the messages.
func (c *client) exchange(ctx context.Context, link *conn, actions []*regionAction, oldStyle bool) {
	if err := c.stopped(ctx); err != nil {
		c.failActions(actions, err, false)
		return
	}
	param, block := c.encodeMulti(actions)
	if oldStyle {
		param.Condition, param.RegionActions[0].Condition = param.RegionActions[0].Condition, nil
	}
	var reply pb.MultiResponse
	cells, err := link.call(ctx, request{method: "Multi", param: param, cells: block, result: &reply})
	if err == nil && len(reply.RegionResults) != len(actions) {
		err = errIncomplete
	}
	if hasClass(err, hbaserpc.Unexpected) && classify(err) == final && (len(actions) > 1 || len(actions[0].items) > 1) {
		separate(actions, err)
		return
	}
	if err != nil {
		c.failActions(actions, err, true)
		return
	}
	if oldStyle {
		reply.RegionResults[0].Processed = reply.Processed
	}
	for i, action := range actions {
		if err := c.readResults(action, reply.RegionResults[i], cells); err != nil {
			c.failActions(actions[i:i+1], err, true)
		}
	}
}

// separate arranges a call of its own for each item of one that broke off at an
// unknown point, as it does when a single filter throws.
func separate(actions []*regionAction, cause error) {
	for _, action := range actions {
		for _, it := range action.items {
			if it.company = ownCall; it.once {
				it.failUnknown(cause)
			}
		}
	}
}

func (c *client) encodeMulti(actions []*regionAction) (*pb.MultiRequest, []byte) {
	size := 0
	for _, action := range actions {
		for _, it := range action.items {
			if it.get == nil {
				size += it.size + it.size/8
			}
		}
	}
	param, block := &pb.MultiRequest{NonceGroup: &actions[0].items[0].group}, make([]byte, 0, size)
	for _, action := range actions {
		first := action.items[0]
		encoded := &pb.RegionAction{Region: hbaserpc.RegionNamed(action.region.name), Condition: first.condition}
		if first.atomic() {
			encoded.Atomic = new(true)
		}
		add := func(a *pb.Action) {
			a.Index = new(uint32(len(encoded.Actions)))
			encoded.Actions = append(encoded.Actions, a)
		}
		for _, it := range action.items {
			if it.get != nil {
				add(&pb.Action{Get: it.get})
			}
			for _, m := range it.mutations {
				var mutation *pb.Mutation
				mutation, block = hbaserpc.EncodeMutation(m, block)
				if it.nonce != 0 {
					mutation.Nonce = &it.nonce
				}
				add(&pb.Action{Mutation: mutation})
			}
		}
		param.RegionActions = append(param.RegionActions, encoded)
	}
	return param, block
}

// readResults returns an error only if it concerns every item of the action.
func (c *client) readResults(action *regionAction, reply *pb.RegionActionResult, cells *hbaserpc.CellReader) error {
	// The cells of later actions follow these, so they are all taken first.
	rows := make([]cell.Row, len(reply.Results))
	for i, result := range reply.Results {
		var err error
		if rows[i], err = cells.Result(result.Result); err != nil {
			return errors.Join(hbaserpc.ErrMalformed, err)
		}
	}
	if reply.Exception != nil {
		return action.decodeFailure(reply.Exception)
	}
	if action.items[0].atomic() {
		return action.finishAtomic(reply, rows)
	}
	if !answersEach(reply, len(action.items)) {
		return errIncomplete
	}
	var misplacedBy error
	for i, result := range reply.Results {
		it := action.items[result.GetIndex()]
		if result.Exception == nil {
			it.succeed(rows[i])
			continue
		}
		err := action.decodeFailure(result.Exception)
		if it.settle(action.region, err, true); relocates(err) {
			misplacedBy = err
		}
	}
	if misplacedBy != nil {
		c.heed(action.region, misplacedBy)
	}
	return nil
}

func answersEach(reply *pb.RegionActionResult, items int) bool {
	answered := make([]bool, items)
	for _, result := range reply.Results {
		if uint64(result.GetIndex()) >= uint64(items) {
			return false
		}
		answered[result.GetIndex()] = true
	}
	return !slices.Contains(answered, false)
}

// decodeFailure takes a server's stopping inside a call for a lost reply. Only
// when it refuses the whole call has it certainly applied nothing.
func (a *regionAction) decodeFailure(m *pb.NameBytes) error {
	e := hbaserpc.DecodeActionException(m)
	if e.Class == hbaserpc.ServerStopped || strings.HasSuffix(e.Class, ".RegionServerAbortedException") {
		return &linkError{address: a.region.Server, sent: true, cause: e}
	}
	return e
}

func (a *regionAction) finishAtomic(reply *pb.RegionActionResult, rows []cell.Row) error {
	it := a.items[0]
	var merged cell.Row
	for i, result := range reply.Results {
		if result.Exception != nil {
			return a.decodeFailure(result.Exception)
		}
		if !rows[i].Empty() {
			merged = cell.Row{Key: rows[i].Key, Cells: append(merged.Cells, rows[i].Cells...)}
		}
	}
	switch {
	case it.condition != nil && reply.Processed == nil:
		return errIncomplete
	case it.condition != nil && !reply.GetProcessed():
		it.done, it.err = true, nil
	default:
		it.succeed(merged)
	}
	return nil
}

func (it *item) succeed(row cell.Row) {
	if it.get == nil {
		slices.SortStableFunc(row.Cells, cell.Compare) // HBase returns them in the order written
	}
	it.done, it.err, it.outcome = true, nil, store.Outcome{Applied: true, Row: row}
}

func (c *client) failActions(actions []*regionAction, err error, sent bool) {
	for i, action := range actions {
		if i == 0 || action.region != actions[i-1].region {
			c.heed(action.region, err)
		}
		for _, it := range action.items {
			it.settle(action.region, err, sent)
		}
	}
}
