package rest

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"github.com/widerow/widerow/internal/base/mebibytes"
	"github.com/widerow/widerow/internal/base/version"
	"github.com/widerow/widerow/store"
)

// versionModel keeps HBase's fields, although there is no JVM or Jersey here.
type versionModel struct {
	XMLName  xml.Name `json:"-"        xml:"Version"`
	REST     string   `json:"REST"     xml:"REST,attr"`
	JVM      string   `json:"JVM"      xml:"JVM,attr"`
	OS       string   `json:"OS"       xml:"OS,attr"`
	Server   string   `json:"Server"   xml:"Server,attr"`
	Jersey   string   `json:"Jersey"   xml:"Jersey,attr"`
	Version  string   `json:"Version"  xml:"Version,attr"`
	Revision string   `json:"Revision" xml:"Revision,attr"`
}

func (v versionModel) text() string {
	return fmt.Sprintf("rest %s [JVM: %s] [OS: %s] [Server: %s] [Jersey: %s] [Version: %s] [Revision: %s]\n",
		v.REST, v.JVM, v.OS, v.Server, v.Jersey, v.Version, v.Revision)
}

func (c *call) gatewayVersion() error {
	return c.reply(versionModel{
		REST: "0.0.3", JVM: runtime.Version(), OS: runtime.GOOS + " " + runtime.GOARCH,
		Server: "widerow/" + version.String(), Version: version.HBase, Revision: version.String(),
	})
}

type clusterVersionModel struct {
	XMLName xml.Name `json:"-"       xml:"ClusterVersion"`
	Version string   `json:"Version" xml:"Version,attr"`
}

func (v clusterVersionModel) text() string { return v.Version }

func (c *call) clusterVersion() error {
	status, err := c.db.Status(c.ctx)
	if err != nil {
		return err
	}
	return c.reply(clusterVersionModel{Version: status.Version})
}

type statusModel struct {
	XMLName     xml.Name    `json:"-"           xml:"ClusterStatus"`
	Dead        []string    `json:"DeadNodes"   xml:"DeadNodes>Node"`
	Live        []nodeModel `json:"LiveNodes"   xml:"LiveNodes>Node"`
	Regions     int         `json:"regions"     xml:"regions,attr"`
	Requests    int64       `json:"requests"    xml:"requests,attr"`
	AverageLoad float64     `json:"averageLoad" xml:"averageLoad,attr"`
}

type nodeModel struct {
	Name      string      `json:"name"          xml:"name,attr"`
	StartCode int64       `json:"startCode"     xml:"startCode,attr"`
	Requests  int64       `json:"requests"      xml:"requests,attr"`
	HeapMB    int64       `json:"heapSizeMB"    xml:"heapSizeMB,attr"`
	MaxHeapMB int64       `json:"maxHeapSizeMB" xml:"maxHeapSizeMB,attr"`
	Regions   []loadModel `json:"Region"        xml:"Region"`
}

type loadModel struct {
	Name     binary `json:"name"               xml:"name,attr"`
	DiskMB   int64  `json:"storefileSizeMB"    xml:"storefileSizeMB,attr"`
	MemoryMB int64  `json:"memStoreSizeMB"     xml:"memStoreSizeMB,attr"`
	Reads    int64  `json:"readRequestsCount"  xml:"readRequestsCount,attr"`
	Writes   int64  `json:"writeRequestsCount" xml:"writeRequestsCount,attr"`
}

func (s statusModel) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d live servers, %d dead servers, %.4f average load\n\n%[1]d live servers\n", len(s.Live), len(s.Dead), s.AverageLoad)
	for _, node := range s.Live {
		fmt.Fprintf(&text, "    %s %d\n        requests=%d, regions=%d\n        heapSizeMB=%d\n        maxHeapSizeMB=%d\n\n",
			node.Name, node.StartCode, node.Requests, len(node.Regions), node.HeapMB, node.MaxHeapMB)
		for _, r := range node.Regions {
			const field = "\n            "
			fmt.Fprintf(&text, "        %s"+field+"storefileSizeMB=%d"+field+"memstoreSizeMB=%d"+field+"readRequestsCount=%d"+field+"writeRequestsCount=%d\n",
				r.Name, r.DiskMB, r.MemoryMB, r.Reads, r.Writes)
		}
	}
	if len(s.Dead) > 0 {
		fmt.Fprintf(&text, "\n%d dead servers\n    %s\n", len(s.Dead), strings.Join(s.Dead, "\n    "))
	}
	return text.String()
}

func (c *call) clusterStatus() error {
	status, err := c.db.Status(c.ctx)
	if err != nil {
		return err
	}
	model := statusModel{Dead: append([]string{}, status.DeadServers...), Live: []nodeModel{}}
	for _, server := range status.Servers {
		model.Live = append(model.Live, c.node(server))
		model.Regions += len(server.Regions)
		model.Requests += server.Requests
	}
	model.AverageLoad = float64(model.Regions) / float64(max(1, len(model.Live)))
	return c.reply(model)
}

func (c *call) node(server store.Server) nodeModel {
	node := nodeModel{
		Name: c.serverName(server.Address), StartCode: server.Started.UnixMilli(), Requests: server.Requests,
		HeapMB: mebibytes.Of(server.HeapUsed), MaxHeapMB: mebibytes.Of(server.HeapMax),
		Regions: make([]loadModel, len(server.Regions)),
	}
	for i, r := range server.Regions {
		node.Regions[i] = loadModel{
			Name: r.Name, DiskMB: mebibytes.Of(r.DiskSize), MemoryMB: mebibytes.Of(r.MemorySize), Reads: r.Reads, Writes: r.Writes,
		}
	}
	return node
}

// serverName stands the gateway's own address in for that of an embedded store.
func (c *call) serverName(address string) string {
	return cmp.Or(address, fmt.Sprint(c.ctx.Value(http.LocalAddrContextKey)))
}
