package schema_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

type kpi struct {
	FarmID    string
	TurbineID int
	VTime     time.Time
	Power     float64 `widerow:"gpower.power"`
}

const march = "farmid = 'F2' and turbineid between 2 and 5 and vtime between '2015-03-01' and '2015-03-31'"

var newYear = time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)

func TestWindFarm(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(e.example("windfarm"))
		meter := &metered{Store: e.db}
		table, watched := open[kpi](e, "kpi"), open[kpi](e.with(meter), "kpi")
		var all []kpi
		for i := range 3 * 10 * 365 {
			all = append(all, kpi{fmt.Sprint("F", 1+i/3650), 1 + i/365%10, newYear.AddDate(0, 0, i%365), float64(i) + 0.5})
		}
		e.ok(table.Put(e.ctx, all...))
		e.equal("a row's cells", e.cells("kpi", "F1:01:20150102"),
			map[string]string{"base:fid": "F1", "base:tid": "1", "base:date": "2015-01-02", "gpower:power": "1.5"})

		for condition, want := range map[string]int{
			march: 124,
			"farmid = 'F2' and turbineid between 2 and 5 and vtime >= '2015-03-01'": 1224,
			"farmid = 'F2' and turbineid between 2 and 5 and vtime <= '2015-03-31'": 360,
			"farmid = 'F2' and vtime between '2015-03-01' and '2015-03-31'":         310,
		} {
			rows := find(e, table, schema.Where(condition))
			e.equal(condition, len(rows), want)
			e.equal("its farms", slices.Compact(pluck(rows, func(k kpi) string { return k.FarmID })), []string{"F2"})
		}
		explains(e, table, schema.Where(march), "key ranges of table", "rows read: 124, returned: 124\n")
		explains(e, table, schema.Where("vtime = '2015-06-01'"), "index by_day", "returned: 30\n")
		explains(e, table, schema.Where("turbineid = 3 and vtime < '2015-12-31' or turbineid = 100"), "skip scan", "returned: 1092\n")
		lastDays := paged(e, table, schema.Query{Where: "turbineid = 10 and vtime > '2015-12-29'", Reverse: true}, 4)
		e.equal("by index, backwards", lastDays, []kpi{all[10949], all[7299], all[3649], all[10948], all[7298], all[3648]})
		tenth := paged(e, table, schema.Query{Where: "turbineid = 10", Reverse: true}, 365)
		e.equal("a skip scan, backwards", []kpi{tenth[0], tenth[365], tenth[len(tenth)-1]}, []kpi{all[10949], all[7299], all[3285]})
		explains(e, table, schema.Where("gpower.power < 10"), "full scan", "rows read: 10950, returned: 10\n")
		e.fails(table.Put(e.ctx, kpi{"F2", 100, newYear, 1}), store.ErrInvalid, "farmid=F2, turbineid=100, vtime=2015-01-01", "2 digits")

		e.equal("each farm's first row", paged(e, table, schema.Query{Distinct: "farmid"}, 2), []kpi{all[0], all[3650], all[7300]})
		e.equal("each farm's first match", find(e, table, schema.Query{Where: "vtime >= '2015-01-03'", Distinct: "farmid"}), []kpi{all[2], all[3652], all[7302]})
		latest := schema.Query{Where: "turbineid > 8 and farmid in ('F1', 'F3')", Distinct: "turbineid", Reverse: true}
		e.equal("each turbine's last row", paged(e, table, latest, 3), []kpi{all[10949], all[10584], all[3649], all[3284]})
		explains(e, table, schema.Query{Distinct: "turbineid"}, "a seek to the next turbineid", "rows read: 30, returned: 30\n")
		for _, q := range []schema.Query{{Distinct: "vtime"}, {Distinct: "windspeed"}, {Distinct: "farmid", Index: "by_day"}} {
			_, err := table.Find(e.ctx, q)
			e.fails(err, store.ErrInvalid, "Distinct")
		}

		readsFew := func() {
			meter.rows.Store(0)
			e.equal("the rows of March", len(find(e, watched, schema.Where(march))), 124)
			if read := meter.rows.Load(); read >= 150 {
				e.Errorf("the query read %d rows, want fewer than 150", read)
			}
		}
		readsFew()
		growFarms(e, testsize.Pick(3, 100))
		readsFew()
	})
}

// growFarms makes the table that many times as large, with rows on every side of
// the query's: more years, more turbines, more farms.
func growFarms(e *env, times int) {
	var puts []store.Mutation
	for i, added := 0, 0; added < (times-1)*10950; i++ {
		day, turbine, farm := newYear.AddDate(-1, 0, i%1096), i/1096%20, 2+i/1096/20
		if farm <= 3 && turbine >= 1 && turbine <= 10 && day.Year() == 2015 {
			continue
		}
		key := fmt.Appendf(nil, "F%d:%02d:%s", farm, turbine, day.Format("20060102"))
		puts, added = append(puts, store.Put(key).Set("gpower", []byte("power"), []byte("1.0"))), added+1
	}
	for batch := range slices.Chunk(puts, 5000) {
		_, err := e.db.Batch(e.ctx, e.prefix+"kpi", batch)
		e.ok(err)
	}
	e.ok(schema.MarkStale(e.ctx, e.db, e.prefix+"kpi"))
}
