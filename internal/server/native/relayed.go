package native

import (
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// notRelayed lists the calls whose answers are true only of a server that stands alone.
var notRelayed = map[string]bool{
	"MoveRegion": true, "Balance": true, "SetBalancerRunning": true, "IsBalancerEnabled": true,
	"IsMasterInMaintenanceMode": true, "IsNormalizerEnabled": true, "IsCatalogJanitorEnabled": true,
	"IsRpcThrottleEnabled": true, "IsSplitOrMergeEnabled": true,
	"ListDecommissionedRegionServers": true, "ListReplicationPeers": true,
}

// getsTogether bounds what is read beyond a full response.
const getsTogether = 128

// fetchTogether reads the run of gets that the actions begin with, where each alone
// would cost a round trip. One that fails is left to be read alone, which says why.
func (m *multiCall) fetchTogether(region store.Region, actions []*pb.Action) {
	if !m.server.options.Relays || actions[0].Get == nil || isSystemTable(region.Table) || m.full() {
		return
	}
	if _, tried := m.fetched[actions[0].Get]; tried {
		return
	}
	var gets []store.Get
	for _, a := range actions[:min(len(actions), getsTogether)] {
		if a.Get == nil || a.Mutation != nil {
			break
		}
		get, err := hbaserpc.DecodeGet(a.Get)
		if err != nil || !region.Contains(get.Row) {
			break
		}
		gets = append(gets, get)
	}
	if len(gets) < 2 {
		return
	}
	if w := m.writes[region.Table]; w != nil {
		m.applyMutations(region.Table, w, w.due)
	}
	rows, err := m.host.GetMany(m.ctx, region.Table, gets)
	m.fetched = make(map[*pb.Get]*cell.Row, len(gets))
	for i := range gets {
		if m.fetched[actions[i].Get] = nil; store.ItemError(err, i) == nil {
			m.fetched[actions[i].Get] = &rows[i]
		}
	}
}
