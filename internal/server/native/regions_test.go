package native

import (
	"testing"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
)

// Spark does not read a region whose size is 0.
func TestASmallRegionIsNotReportedAsEmpty(t *testing.T) {
	f := start(t, Options{})
	f.put([]byte("v"), "a")
	sizes := func() (sizes []any) {
		var asked pb.GetRegionLoadResponse
		f.dial(hbaserpc.AdminService).call("GetRegionLoad", &pb.TableRequest{}, nil, &asked)
		var cluster pb.GetClusterStatusResponse // where 1.x finds the sizes
		f.dial(hbaserpc.MasterService).call("GetClusterStatus", &pb.Empty{}, nil, &cluster)
		for _, load := range []*pb.RegionLoad{asked.RegionLoads[0], cluster.Status.LiveServers[0].Load.RegionLoads[0]} {
			sizes = append(sizes, load.GetStorefileSizeMb(), load.GetMemstoreSizeMb())
		}
		expect(t, "the bytes of the empty region, for widerow's client", hbaserpc.DecodeRegionLoads(asked.RegionLoads)[1].DiskSize, 0)
		return sizes
	}
	expect(t, "files and memory", sizes(), "[1 1 1 1]")
	must(t, f.db.Flush(t.Context(), "t"))
	expect(t, "files after a flush", sizes()[0], 1)
}
