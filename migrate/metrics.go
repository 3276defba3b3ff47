package migrate

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics serves a migration's status in Prometheus's format. The zero value is
// ready: pass its Update as [RunOptions.Watch].
type Metrics struct{ status atomic.Pointer[Status] }

// Update replaces the status that is served.
func (m *Metrics) Update(s Status) { m.status.Store(&s) }

// ServeHTTP answers any request with the metrics, of which there are none before the first Update.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	registry := prometheus.NewRegistry()
	if s := m.status.Load(); s != nil {
		registry.MustRegister(prometheus.CollectorFunc(s.collect))
	}
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (s *Status) collect(out chan<- prometheus.Metric) {
	emit := func(name, help string, kind prometheus.ValueType, v float64, table ...string) {
		desc := prometheus.NewDesc("widerow_migrate_"+name, help, []string{"table"}[:len(table)], prometheus.Labels{"migration": s.Name})
		out <- prometheus.MustNewConstMetric(desc, kind, v, table...)
	}
	lag, caughtUp := s.Lag, 0.0
	// A run that has lost the source reports nothing, and falls behind all the while.
	if silence := time.Since(s.Updated); silence > heartbeatInterval {
		lag += silence
	} else if s.Phase == CaughtUp {
		caughtUp = 1
	}
	emit("lag_seconds", "How far the target is behind the source.", prometheus.GaugeValue, lag.Seconds())
	emit("caught_up", "1 if the target has caught up with the source.", prometheus.GaugeValue, caughtUp)
	emit("changes_total", "Row changes applied from the binary log.", prometheus.CounterValue, float64(s.Changes))
	if s.Coverage != nil {
		emit("uncovered", "Source tables and columns that are neither migrated nor left out.", prometheus.GaugeValue, float64(len(s.Coverage.Uncovered)))
	}
	emit("held_tables", "Wide tables that lag while the others go on.", prometheus.GaugeValue, float64(len(s.Held)))
	for _, h := range s.Held {
		desc := prometheus.NewDesc("widerow_migrate_held", "1 for a wide table that lags while the others go on.", []string{"table", "stuck", "reason"}, prometheus.Labels{"migration": s.Name})
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, 1, h.Table, strconv.FormatBool(h.Stuck), strings.ToValidUTF8(h.Reason, "?"))
	}
	for _, t := range s.Tables {
		emit("copied_rows", "Rows of a source table that the copy has read.", prometheus.GaugeValue, float64(t.Rows), t.Name)
		emit("expected_rows", "Rows that the source table is thought to have.", prometheus.GaugeValue, float64(t.Total), t.Name)
	}
}
