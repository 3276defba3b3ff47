package console

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/widerow/widerow/internal/server/native"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

// startServing is a console beside a native server, as in widerow serve, and a client of that server.
func startServing(t *testing.T) (s *site, client store.Store) {
	db, traffic, listener := openEmbedded(t), new(Traffic), listen(t)
	server := traffic.NewServer(db, native.Options{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { check(t, server.Shutdown(context.Background())) })
	return startSite(t, db, Options{Location: "./data", Traffic: traffic}), openCluster(t, "hbase://"+listener.Addr().String())
}

func TestMetricsCountCallsAndRows(t *testing.T) {
	s, client := startServing(t)
	check(t, client.CreateTable(t.Context(), store.NewTable("风机", "d")))
	put := store.Put([]byte("r")).Set("d", nil, nil)
	must(client.Mutate(t.Context(), "风机", put))
	s.get("/metrics").want(200, `widerow_table_rows_written_total{table="风机"} 1 `)
	check(t, client.SplitAt(t.Context(), "风机", []byte("m")))
	must(client.Mutate(t.Context(), "风机", put))
	for _, err := range client.Scan(t.Context(), "风机", store.Scan{Select: store.Select{Families: []string{"absent"}}}) {
		if err == nil {
			t.Fatal("a scan of a missing family succeeded")
		}
	}
	s.get("/metrics").want(200, `widerow_table_rows_written_total{table="风机"} 2 `, `widerow_table_regions{table="风机"} 2 `,
		`!widerow_call_duration_seconds_count{call="scan"} 0`, `widerow_call_failures_total{call="scan"} 1 `, "widerow_server_disk_free_bytes", "go_goroutines")
}

func TestObservingACallAllocatesNothing(t *testing.T) {
	var traffic Traffic
	if n := testing.AllocsPerRun(100, func() { traffic.Observe("Get", time.Hour, store.ErrBusy) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkObserve(b *testing.B) {
	var traffic Traffic
	for b.Loop() {
		traffic.Observe("Mutate", 70*time.Microsecond, nil)
	}
}

func TestQuantilesLieInTheRightBucket(t *testing.T) {
	var traffic Traffic
	for range 98 {
		traffic.Observe("Get", 100*time.Microsecond, nil)
	}
	traffic.Observe("Scan", 50*time.Millisecond, nil)
	traffic.Observe("GetClusterStatus", 50*time.Millisecond, nil)
	calls := traffic.total()
	for q, want := range map[float64]time.Duration{0.5: 100 * time.Microsecond, 0.99: 50 * time.Millisecond} {
		if got := calls.quantile(q); got < want/2 || got > want*2 {
			t.Errorf("quantile %v is %v, want about %v", q, got, want)
		}
	}
}

func TestRatesSurviveARestart(t *testing.T) {
	start := time.Now()
	var r *reading
	for i, count := range []int64{5000, 5200, 200, 400} { // 100 a second, with a restart before the third
		r = nextReading(r, start.Add(time.Duration(i)*2*time.Second), store.Status{Servers: []store.Server{{Requests: count, Regions: []store.RegionLoad{
			{Name: []byte("t,"), Table: "t", Reads: count}, {Name: []byte("meta"), Table: "hbase:meta", Reads: 9 * count},
		}}}}, histogram{})
	}
	charts := new(Server).charts(r)
	for _, l := range []line{charts[0].Lines[0], charts[2].Lines[0]} {
		if l.Latest != "100/s" || l.Peak != "100/s" {
			t.Errorf("%s: now %s, peak %s", l.Name, l.Latest, l.Peak)
		}
	}
	if got, want := r.tables["t"].Rate.Read, 100*(1-math.Exp(-6/rateMemory.Seconds())); math.Abs(got-want) > 1e-6 {
		t.Errorf("the table's rate is %v, want %v", got, want)
	}
}

func TestASplitLosesNoWrittenRows(t *testing.T) {
	s := startSite(t, openEmbedded(t), Options{})
	check(t, s.db.CreateTable(t.Context(), store.NewTable("t", "d")))
	for round, key := range []string{"m", "c", "x"} {
		for _, row := range []string{"a", "n", "z"} { // no reading comes between these and the split
			s.put("t", row, "d:", "")
		}
		check(t, s.db.SplitAt(t.Context(), "t", []byte(key)))
		s.put("t", "a", "d:", "")
		s.get("/metrics").want(200, fmt.Sprintf(`widerow_table_rows_written_total{table="t"} %d `, 4*(round+1)))
	}
}

func TestFiguresHoldThroughASplitOnHBase(t *testing.T) {
	var r *reading
	now := time.Now()
	read := func(regions ...store.RegionLoad) load {
		now = now.Add(2 * time.Second)
		r = nextReading(r, now, store.Status{Servers: []store.Server{{Regions: regions}}}, histogram{})
		return r.table("t")
	}
	var before load
	for i := range int64(51) {
		before = read(store.RegionLoad{Name: []byte("parent"), Table: "t", Writes: 200 * i})
	}
	during := read()
	after := read(store.RegionLoad{Name: []byte("left"), Table: "t", Writes: 100}, store.RegionLoad{Name: []byte("right"), Table: "t", Writes: 300})
	if during.Total.Written != 10_000 || after.Total.Written != 10_400 || after.Rate.Written < before.Rate.Written {
		t.Errorf("before %+v, during %+v, after %+v", before, during, after)
	}
}

func TestWhichRegionsStandOut(t *testing.T) {
	const splitSize = 1000 << 20
	for _, c := range []struct {
		mebibytes, writes []int64
		want              string
	}{
		{[]int64{10, 20, 10, 20}, []int64{5000, 9000, 4000, 7000}, ""},
		{[]int64{0, 1}, []int64{0, 900}, ""},
		{[]int64{500}, []int64{90000}, ""},
		{[]int64{10, 10, 80}, []int64{9000, 500, 500}, "Region 1 is hot: it has 90% of the table's load. Region 3 is oversized: it holds 80% of the table's data."},
		{[]int64{1024}, []int64{0}, "Region 1 is oversized: its 1 GiB are past the split size of 1,000 MiB."},
	} {
		var report regionReport
		var all []regionRow
		for i := range c.writes {
			all = append(all, regionRow{Number: i + 1, load: load{Disk: c.mebibytes[i] << 20, Total: rows[int64]{Written: c.writes[i]}}})
		}
		if report.judge(all, splitSize); strings.Join(report.Findings, " ") != c.want {
			t.Errorf("%v MiB, %v writes: %q", c.mebibytes, c.writes, report.Findings)
		}
	}
}

func TestOneHotRegionShowsAmongThousands(t *testing.T) {
	all := make([]regionRow, 5000)
	for i := range all {
		all[i] = regionRow{Number: i + 1, load: load{Rate: rows[float64]{Read: 1}}}
	}
	all[3210].Rate.Read = 500
	report := regionReport{Recent: true}
	report.judge(all, defaultSplitSize)
	report.draw(all)
	var flagged []int
	for _, b := range report.Loads.Bars {
		if b.Flagged {
			flagged = append(flagged, b.Number)
		}
	}
	if len(report.Loads.Bars) > maxBars || len(flagged) != 1 || flagged[0] != 3211 {
		t.Errorf("%d bars, of which %v are flagged", len(report.Loads.Bars), flagged)
	}
}

func TestASilentMigrationFallsBehind(t *testing.T) {
	s := migrate.Status{Running: true, Phase: migrate.CaughtUp, Updated: time.Now().Add(-20 * time.Second)}
	if lag, known := lagOf(s); !known || lag < 20*time.Second {
		t.Errorf("lag %v, %v", lag, known)
	}
	s.Running = false
	if lag, known := lagOf(s); known {
		t.Errorf("a stopped migration has the lag %v", lag)
	}
}

func TestAnyValueSurvivesTheEditor(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{`\`, "x", "5C", "0A", "\n", "\r", "\x00", "\xff", "风", " "}))
	rapid.Check(t, func(t *rapid.T) {
		value := []byte(strings.Join(pieces.Draw(t, "pieces"), ""))
		sent := strings.ReplaceAll(valueText(value, wholeBytes), "\n", "\r\n")
		if got := typedIn(sent, !plain(value)); !bytes.Equal(got, value) {
			t.Fatalf("%q came back as %q", value, got)
		}
	})
}

func TestFiguresAsPeopleReadThem(t *testing.T) {
	got := []string{
		formatBytes(0), formatBytes(1536), formatBytes(10 << 30), formatCount(-123456), formatRate(0.004), formatRate(10), formatRate(12345.6),
		formatSpan(0), formatSpan(1500 * time.Microsecond), formatSpan(72 * time.Hour), formatStamp(42), excerpt([]byte("风机"), 4),
	}
	if want := "0 B|1.5 KiB|10 GiB|-123,456|0/s|10/s|12,346/s|0 s|1.5 ms|3 days|42|风…"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
