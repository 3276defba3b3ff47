package hbaserpc

import (
	"bytes"
	"net"
	"strconv"
	"time"

	"github.com/widerow/widerow/internal/base/mebibytes"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

const mebibyte = 1 << 20

// EncodeServer describes the server at a host:port, which started at that time.
func EncodeServer(address string, started time.Time) *pb.ServerName {
	host, portText, _ := net.SplitHostPort(address)
	port, _ := strconv.ParseUint(portText, 10, 16)
	return &pb.ServerName{HostName: &host, Port: new(uint32(port)), StartCode: new(uint64(max(started.UnixMilli(), 0)))}
}

// ServerAddress returns a server's host:port, or nothing for nil.
func ServerAddress(m *pb.ServerName) string {
	if m == nil {
		return ""
	}
	return net.JoinHostPort(m.GetHostName(), strconv.Itoa(int(m.GetPort())))
}

// EncodeStatus describes a cluster.
func EncodeStatus(s store.Status) *pb.ClusterStatus {
	m := &pb.ClusterStatus{HbaseVersion: &pb.Text{Value: &s.Version}, ClusterId: &pb.Text{Value: &s.ClusterID}}
	var masterStarted time.Time
	for _, server := range s.Servers {
		name := EncodeServer(server.Address, server.Started)
		m.ServerNames = append(m.ServerNames, name)
		m.LiveServers = append(m.LiveServers, &pb.LiveServer{Server: name, Load: &pb.ServerLoad{
			TotalRequests: new(uint64(server.Requests)), RegionLoads: EncodeRegionLoads(server.Regions),
			UsedHeapMb: new(uint32(mebibytes.Of(server.HeapUsed))), MaxHeapMb: new(uint32(mebibytes.Of(server.HeapMax))),
			DiskFreeBytes: ifSet(server.DiskFree),
		}})
		if server.Address == s.Master {
			masterStarted = server.Started
		}
	}
	m.Master = EncodeServer(s.Master, masterStarted)
	for _, address := range s.BackupMasters {
		m.BackupMasters = append(m.BackupMasters, EncodeServer(address, time.Time{}))
	}
	for _, address := range s.DeadServers {
		m.DeadServers = append(m.DeadServers, EncodeServer(address, time.Time{}))
	}
	return m
}

// DecodeStatus reads a cluster's description.
func DecodeStatus(m *pb.ClusterStatus) store.Status {
	s := store.Status{Version: m.GetHbaseVersion().GetValue(), ClusterID: m.GetClusterId().GetValue(), Master: ServerAddress(m.GetMaster())}
	for _, live := range m.GetLiveServers() {
		load, clock := live.Load, time.Time{}
		if reported := load.GetReportEndTime(); reported > 0 {
			clock = time.UnixMilli(int64(reported))
		}
		s.Servers = append(s.Servers, store.Server{
			Address: ServerAddress(live.Server), Started: time.UnixMilli(int64(live.Server.GetStartCode())),
			Requests: int64(load.GetTotalRequests()), Regions: DecodeRegionLoads(load.GetRegionLoads()),
			HeapUsed: int64(load.GetUsedHeapMb()) * mebibyte, HeapMax: int64(load.GetMaxHeapMb()) * mebibyte,
			DiskFree: load.GetDiskFreeBytes(), Clock: clock,
		})
	}
	for _, name := range m.GetBackupMasters() {
		s.BackupMasters = append(s.BackupMasters, ServerAddress(name))
	}
	for _, name := range m.GetDeadServers() {
		s.DeadServers = append(s.DeadServers, ServerAddress(name))
	}
	return s
}

// EncodeRegionLoads describes regions' sizes and traffic.
//
// No region's files are said to take 0 MiB. Spark does not read a region of that size,
// older jobs count only the files, and an estimate of nothing proves no region empty.
func EncodeRegionLoads(loads []store.RegionLoad) []*pb.RegionLoad {
	var encoded []*pb.RegionLoad
	for _, l := range loads {
		encoded = append(encoded, &pb.RegionLoad{
			Region: RegionNamed(l.Name), ReadRequests: new(uint64(l.Reads)), WriteRequests: new(uint64(l.Writes)),
			StorefileSizeMb: new(uint32(max(mebibytes.Of(l.DiskSize), 1))), MemstoreSizeMb: new(uint32(mebibytes.Of(l.MemorySize))),
			StorefileBytes: &l.DiskSize, MemstoreBytes: &l.MemorySize, DataLocality: new(float32(1)),
		})
	}
	return encoded
}

// DecodeRegionLoads reads regions' sizes and traffic.
func DecodeRegionLoads(encoded []*pb.RegionLoad) []store.RegionLoad {
	var loads []store.RegionLoad
	for _, m := range encoded {
		name := m.Region.GetValue()
		table, _, _ := bytes.Cut(name, comma)
		loads = append(loads, store.RegionLoad{
			Name: name, Table: string(table), Reads: int64(m.GetReadRequests()), Writes: int64(m.GetWriteRequests()),
			DiskSize:   decodeSize(m.StorefileBytes, m.GetStorefileSizeMb()),
			MemorySize: decodeSize(m.MemstoreBytes, m.GetMemstoreSizeMb()),
		})
	}
	return loads
}

// decodeSize prefers the bytes, which only widerow sends.
func decodeSize(exact *int64, rounded uint32) int64 {
	if exact != nil {
		return *exact
	}
	return int64(rounded) * mebibyte
}
