package apps_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/apps"
	"github.com/widerow/widerow/apps/internal/windfarm"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

func date(month time.Month, day int) time.Time {
	return time.Date(2015, month, day, 0, 0, 0, 0, time.UTC)
}

var march = windfarm.Selection{Farm: "F2", Turbines: []int{2, 3, 4, 5}, From: date(3, 1), To: date(3, 31)}

func windFarmRules(e env) {
	watch, _ := e.watch()
	farms := must(windfarm.Open(e.ctx, watch, e.table("kpi")))(e)
	table := must(schema.Open[windfarm.Day](e.ctx, e.DB, e.table("kpi")))(e)

	e.run("a selection reads its rows alone", func(e env) {
		fromMarch, upToMarch := march, march
		fromMarch.To, upToMarch.From = date(12, 31), date(1, 1)
		for rows, selection := range map[int]windfarm.Selection{124: march, 1224: fromMarch, 360: upToMarch} {
			watch.forget()
			e.equal("the rows", must(farms.Report(e.ctx, selection))(e).Rows, rows)
			e.equal("the rows read", len(watch.rows["kpi"]), rows)
			e.equal("whether one is of another farm", slices.ContainsFunc(watch.rows["kpi"], func(key string) bool { return key[:3] != "F2:" }), false)
		}
		naive := e.scan("kpi", store.Scan{Start: []byte("F2:02:20150301"), Stop: []byte("F2:05:20150331")})
		e.equal("one start/stop scan, and its last row", fmt.Sprintf("%d %s", len(naive), naive[len(naive)-1].Key), "1125 F2:05:20150330")
	})

	e.run("the form's choices take a seek each", func(e env) {
		watch.forget()
		e.equal("the farms", must(farms.Farms(e.ctx))(e), []string{"F1", "F2", "F3"})
		turbines, last, err := farms.Turbines(e.ctx, "F2")
		e.ok(err)
		e.equal("the turbines and their last day", []any{turbines, last}, []any{[]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, date(12, 31)})
		e.equal("the rows read", len(watch.rows["kpi"]), 13)
	})

	e.run("all farms on one day use the index", func(e env) {
		watch.forget()
		e.equal("the farms", slices.Sorted(maps.Keys(must(farms.OnDay(e.ctx, date(6, 1)))(e))), []string{"F1", "F2", "F3"})
		e.equal("the rows read, and the scans for them", []int{len(watch.rows["kpi"]), watch.scans["kpi"]}, []int{30, 0})
	})

	e.run("turbine 100 is refused by name", func(e env) {
		e.fails(table.Put(e.ctx, windfarm.Day{Key: windfarm.Key{Farm: "F2", Turbine: 100, Date: date(3, 1)}}), store.ErrInvalid, "turbineid=100", "2 digits")
	})

	e.run("a download holds no formula", func(e env) {
		key := windfarm.Key{Farm: `=1+1,"风"`, Turbine: 2, Date: date(3, 1)}
		e.ok(table.Put(e.ctx, windfarm.Day{Key: key, Output: new(-1.5)}))
		var file strings.Builder
		e.ok(farms.WriteCSV(e.ctx, &file, windfarm.Selection{Farm: key.Farm, Turbines: []int{2}, From: key.Date, To: key.Date}))
		e.equal("its row", strings.Split(file.String(), "\n")[1], `"'=1+1,""风""",2,2015-03-01,-1.5,,,,`)
	})
}

const windFarmSQL = `
CREATE TABLE kpi_gpower (%[1]s, value FLOAT, windspeed FLOAT, unvalue FLOAT, theory FLOAT, coup FLOAT);
CREATE TABLE kpi_userate (%[1]s, faults INT, lostpower FLOAT, downtime FLOAT);
CREATE TABLE kpi_consum (%[1]s, value FLOAT); CREATE TABLE kpi_runtime (%[1]s, hours FLOAT);
CREATE TABLE kpi_stoptime LIKE kpi_runtime; CREATE TABLE kpi_repairtime LIKE kpi_runtime;
INSERT INTO kpi_gpower WITH RECURSIVE i(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM i WHERE n < 2 * 10 * 35 - 1)
  SELECT CONCAT('F', 1 + n %% 2), 1 + n DIV 2 %% 10, '2015-02-27' + INTERVAL n DIV 20 DAY, 1500.5, 9, 0, 1600, 0.25 FROM i;
INSERT INTO kpi_userate VALUES ('F2', 3, '2015-03-01', 2, 10.5, 6)`

// migratedTables runs the application on what real migrations wrote, with the
// example schema and with the one that the planner proposes.
func migratedTables(e env) {
	server, database := peers.MySQL(e.T, peers.MySQL84), peers.UniqueName("wind")
	root := must(server.Open(""))(e)
	defer root.Close()
	must(root.Exec("CREATE DATABASE " + database))(e)
	source := must(server.Open(database))(e)
	defer source.Close()
	must(source.Exec(fmt.Sprintf(windFarmSQL, "farmid VARCHAR(8), turbineid INT, vtime DATE, PRIMARY KEY (farmid, turbineid, vtime)")))(e)

	from := migrate.Source{URL: server.URL(database)}
	files := map[string][]byte{"example": must(os.ReadFile("../examples/schemas/windfarm.yaml"))(e), "planned": must(migrate.Plan(e.ctx, from, migrate.PlanOptions{}))(e).Schema}
	migrations := map[string]migrate.Migration{}
	for name, file := range files {
		table := e.Name + "_" + name
		m := migrate.Migration{Name: table, Source: from, Target: e.DB, Schema: []byte(strings.Replace(string(file), "\n  kpi:", "\n  "+table+":", 1))}
		e.Cleanup(func() { // on a shared HBase; some of these do not exist
			for _, made := range []string{table, table + "-index", "_links-" + table} {
				_, _ = e.DB.DisableTable(context.Background(), made), e.DB.DropTable(context.Background(), made)
			}
			_, _ = e.DB.Mutate(context.Background(), "_migrations", store.Delete([]byte(table)))
		})
		must(m.Run(e.ctx, migrate.RunOptions{}))(e)
		migrations[table] = m
	}

	reports := func(table string, shows ...string) {
		e.Helper()
		descriptor := must(e.DB.Table(e.ctx, table))(e)
		user := visit(e, must(apps.Open(e.ctx, e.DB, apps.Options{Namespace: e.Name, KPITable: table}))(e)).as("lina")
		user.get("/windfarm?farm=F2&turbine=2&turbine=3&turbine=4&turbine=5&from=2015-03-01&to=2015-03-31", 200, shows...)
		user.get("/windfarm/day", 200, "2015-04-02", ">F1<", ">F2<")
		user.get("/windfarm/kpi.csv?farm=F2", 200, "F2,10,2015-04-02,1500.5,1600,9,,\n")
		e.equal("the table's descriptor", must(e.DB.Table(e.ctx, table))(e), descriptor)
		e.equal("its differences from MySQL", must(migrations[table].Verify(e.ctx, migrate.VerifyOptions{}))(e).Differences, int64(0))
	}
	for table := range migrations {
		reports(table, "124 rows of the table "+table, "186.1", "198.4", "75.0%")
	}

	// A deleted source row takes its own family alone, and the last takes the row.
	must(source.Exec("DELETE FROM kpi_userate; DELETE FROM kpi_gpower WHERE farmid = 'F2' AND turbineid = 4 AND vtime = '2015-03-02'"))(e)
	must(migrations[e.Name+"_example"].Run(e.ctx, migrate.RunOptions{}))(e)
	reports(e.Name+"_example", "123 rows", "184.6", "availability is unknown")

	_, err := apps.Open(e.ctx, e.DB, apps.Options{Namespace: e.Name, KPITable: e.table("orders")})
	e.equal("whether another kind of table is refused", strings.Contains(fmt.Sprint(err), "does not hold wind-farm figures"), true)
}
