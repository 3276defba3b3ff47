package cluster

import (
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/store"
)

// noteWriter learns from a znode, which Open has to read anyway, whether the server is widerow.
func (c *client) noteWriter(znode []byte) {
	if upkeep, own := hbaserpc.OwnZnode(znode); own {
		c.served.Store(&upkeep)
	}
}

// Upkeep is that of the served store, if the server is widerow.
func (c *client) Upkeep() store.Upkeep {
	if upkeep := c.served.Load(); upkeep != nil {
		return *upkeep
	}
	return store.NoUpkeep
}
