package native

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// dialect is the HBase release whose protocol a client speaks. The greeting fixes it.
//
// The handlers speak 2.6. All that differs for an older client is in this file, as
// wrappers around them, except that ZooKeeper has no greeting to tell clients apart.
type dialect struct {
	// Both are zero for a client that names no release: Java before 1.0.1, and most that are not Java.
	major, minor int
}

// dialectOf reads the release from its text, since clients before 1.3 send no numbers.
func dialectOf(greeting *pb.ConnectionHeader) (d dialect) {
	if _, err := fmt.Sscanf(greeting.VersionInfo.GetVersion(), "%d.%d", &d.major, &d.minor); err != nil {
		return dialect{int(greeting.VersionInfo.GetVersionMajor()), int(greeting.VersionInfo.GetVersionMinor())}
	}
	return d
}

func (d dialect) before(major, minor int) bool {
	return d.major < major || d.major == major && d.minor < minor
}

// methods returns the calls of a service, as the dialect has them.
func (d dialect) methods(service string) map[string]handler {
	if !d.before(2, 0) {
		return services[service]
	}
	methods := maps.Clone(services[service])
	switch service {
	case hbaserpc.ClientService:
		if d.before(1, 3) {
			methods["Get"] = withCellsInline(methods["Get"])
		}
		if d.before(1, 4) {
			methods["Scan"] = with(d.scanBefore14)
		}
	case hbaserpc.AdminService:
		methods["SplitRegion"] = toItsEnd(with((*call).splitOnServer))
	case hbaserpc.MasterService:
		methods["RestoreSnapshot"] = with((*call).restoreSnapshotBefore2)
		methods["IsRestoreSnapshotDone"] = flag(true) // RestoreSnapshot returns only when it is
		for name, handle := range methods {
			methods[name] = withVersionsStated(toItsEnd(handle))
		}
	}
	return methods
}

// withCellsInline is for clients that ignore the cell block of an answer.
func withCellsInline(handle handler) handler {
	return func(c *call) (message, error) {
		c.cells = hbaserpc.CellWriter{Block: c.cells.Block}
		return handle(c)
	}
}

// scanBefore14 sends no reply that the client would take for the end of a row or region.
func (d dialect) scanBefore14(c *call, request *pb.ScanRequest) (message, error) {
	if request.Scan == nil {
		return c.scan(request)
	}
	// Java 1.0.0 and older take a short reply for the end of the region. Their greeting
	// asks for a cell block, unlike those of other clients that know nothing of pieces.
	_, system := systemRegions[string(request.Region.GetValue())]
	if d == (dialect{}) && c.cells.WritesBlock() && request.ClientHandlesPartials == nil && !system {
		return nil, hbaserpc.Unsupportedf("scans by a client from before HBase 1.0.1, which can skip rows; use a later client")
	}
	// A small scan, which opens and closes in one call, claims to handle both and does not.
	if request.GetCloseScanner() {
		request.ClientHandlesPartials, request.ClientHandlesHeartbeats = nil, nil
	}
	return c.scan(request)
}

// toItsEnd waits for the procedure that a call starts. For most kinds, 1.x reads no
// procedure's id, and takes the answer to mean that the work has succeeded.
func toItsEnd(handle handler) handler {
	return func(c *call) (message, error) {
		response, err := handle(c)
		started, ok := response.(*pb.Procedure)
		if !ok || err != nil {
			return response, err
		}
		p := c.server.procedures.find(started.GetId())
		if p == nil {
			return nil, fmt.Errorf("%w: procedure %d has been forgotten", store.ErrOutcomeUnknown, started.GetId())
		}
		select {
		case <-p.done:
			return response, p.err
		case <-c.ctx.Done():
			return nil, c.ctx.Err()
		}
	}
}

// withVersionsStated adds VERSIONS to the families that leave it at its default.
// Without it, getMaxVersions and toString throw in 1.x.
func withVersionsStated(handle handler) handler {
	isVersions := func(attribute *pb.BytesPair) bool { return bytes.Equal(attribute.First, []byte(store.AttrVersions)) }
	return func(c *call) (message, error) {
		response, err := handle(c)
		listed, _ := response.(*pb.TableSchemas)
		for _, table := range listed.GetSchemas() {
			for _, family := range table.Families {
				if !slices.ContainsFunc(family.Attributes, isVersions) {
					versions := strconv.Itoa(hbaserpc.DecodeFamily(family).Versions())
					family.Attributes = append(family.Attributes, &pb.BytesPair{First: []byte(store.AttrVersions), Second: []byte(versions)})
				}
			}
		}
		return response, err
	}
}

// restoreSnapshotBefore2 reads the request of 1.x, whose wish for the ACL is in the
// field that later became the nonce's group.
func (c *call) restoreSnapshotBefore2(request *pb.SnapshotRequest) (message, error) {
	if request.Nonce == nil && request.GetNonceGroup() != 0 {
		request.RestoreAcl = new(true)
	}
	return c.restoreSnapshot(request)
}

// splitOnServer answers 1.x, which asks the region's server and not the master. The
// request holds an encoded RegionSpecifier, and the split point.
func (c *call) splitOnServer(request *pb.BytesPair) (message, error) {
	var specifier pb.RegionSpecifier
	if err := hbaserpc.Unmarshal(request.First, &specifier); err != nil {
		return nil, err
	}
	region, err := c.region(&specifier)
	if err != nil {
		return nil, err
	}
	return c.splitRegion(&pb.SplitRegionRequest{RegionInfo: hbaserpc.EncodeRegion(region), SplitRow: request.Second})
}
