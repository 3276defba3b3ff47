package migration

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

func TestMain(m *testing.M) { peers.Main(m) }

const (
	database       = "wind"
	turbines, days = 10, 1000
	farmRows       = turbines * days
	regions        = 8
)

var (
	// The buffer pool holds the whole table, so that no reader waits for the disk.
	mysqlFlags = []string{"--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G"}
	hbaseFlags = []string{"-Xms6g", "-Xmx6g", "-XX:+AlwaysPreTouch", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=50"}
	// These come after the flags for short runs, and bring the optimising compiler back.
	clientFlags = []string{"-XX:TieredStopAtLevel=4", "-Xms1g", "-Xmx1g"}
	firstDay    = time.Date(2015, time.January, 1, 0, 0, 0, 0, time.UTC)
)

const schemaTemplate = `tables:
  %s:
    key: "{farmid}:{turbineid|pad 2}:{vtime|date yyyyMMdd}"
    fields: {farmid: string, turbineid: int32, vtime: date}
    splits: [%s]
    from: kpi_gpower
    families:
      base:
        columns: {fid: {key: farmid}, tid: {key: turbineid}, date: {key: vtime}}
      gpower:
        columns:
          power: {type: float, from: value}
          windspeed: float
          unpower: {type: float, from: unvalue}
          theory: float
          coup: float
`

// rig is the source, the HBase, and the programs that copy between them.
type rig struct {
	*testing.B
	farms  int
	mysql  *peers.MySQLServer
	source *sql.DB
	hbase  *peers.HBaseServer
	client store.Store // of HBase
	java   *peers.JavaProgram
	// The paths of a program and of jars.
	mysqldump, connector string
	// updates counts the transactions that have changed the source.
	updates int
}

func newRig(b *testing.B, rows int) *rig {
	if rows < farmRows || rows%farmRows != 0 {
		b.Fatalf("-rows must be a multiple of %d", farmRows)
	}
	r := &rig{B: b, farms: rows / farmRows}
	peers.Widerow(b)
	r.mysqldump, r.connector = filepath.Join(peers.Dir(b, "mysql-client"), "env/bin/mysqldump"), peers.Classpath(b, "mysql-connector")
	r.java = peers.CompileJava(b, peers.ClientJars, "testdata/JdbcCopy.java")
	r.mysql = peers.StartMySQL(b, peers.MySQL84, mysqlFlags...)
	filled := make(chan error, 1)
	go func() { filled <- r.fill() }()
	r.hbase = peers.StartHBase(b, peers.Options{JVMFlags: hbaseFlags})
	r.check(<-filled)
	var err error
	r.source, err = r.mysql.Open(database)
	r.check(err)
	r.client, err = cluster.Open(b.Context(), r.hbase.URL(), cluster.Options{})
	r.check(err)
	b.Cleanup(func() { _, _ = r.source.Close(), r.client.Close() })
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) rows() int { return r.farms * farmRows }

func farmName(n int) string { return fmt.Sprintf("F%04d", n) }

// fill gives the measures random digits, so that they compress no better than real ones.
func (r *rig) fill() error {
	db, err := r.mysql.Open("")
	if err != nil {
		return err
	}
	defer db.Close()
	var script strings.Builder
	fmt.Fprintf(&script, `SET sql_log_bin = 0, cte_max_recursion_depth = %[2]d, rand_seed1 = 1, rand_seed2 = 2; CREATE DATABASE %[1]s; USE %[1]s;
		CREATE TABLE kpi_gpower (farmid VARCHAR(8), turbineid INT, vtime DATE,
			value FLOAT, windspeed FLOAT, unvalue FLOAT, theory FLOAT, coup FLOAT, PRIMARY KEY (farmid, turbineid, vtime));
		CREATE TEMPORARY TABLE farm WITH RECURSIVE counted (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n + 1 < %[2]d)
			SELECT n DIV %[3]d turbine, DATE '%[4]s' + INTERVAL n %% %[3]d DAY day FROM counted;`, database, farmRows, days, firstDay.Format(time.DateOnly))
	for farm := range r.farms {
		fmt.Fprintf(&script, `INSERT INTO kpi_gpower SELECT '%s', turbine, day,
			ROUND(RAND() * 9000, 2), ROUND(RAND() * 25, 2), ROUND(RAND() * 500, 2), ROUND(RAND() * 9000, 2), ROUND(RAND(), 2) FROM farm;`, farmName(farm))
	}
	_, err = db.Exec(script.String() + "ANALYZE TABLE kpi_gpower")
	return err
}

// target is a wide table in a store. A migration into it has its name.
type target struct{ location, table, schemaFile string }

func (r *rig) newTarget(location string) target {
	t := target{location, peers.UniqueName("kpi"), filepath.Join(r.TempDir(), "schema.yaml")}
	var splits []string
	for i := 1; i < regions; i++ {
		first := r.farms * turbines * i / regions
		splits = append(splits, fmt.Sprintf(`"%s:%02d"`, farmName(first/turbines), first%turbines))
	}
	r.check(os.WriteFile(t.schemaFile, fmt.Appendf(nil, schemaTemplate, t.table, strings.Join(splits, ", ")), 0o600))
	return t
}

func (r *rig) migrate(verb string, t target, flags ...string) *exec.Cmd {
	return exec.Command(peers.Widerow(r), append([]string{
		"migrate", verb, "--from", r.mysql.URL(database), "--schema", t.schemaFile, "--store", t.location, "--name", t.table,
	}, flags...)...)
}

// jdbcCopy creates the table, just as a migration would, and returns the program that fills it.
func (r *rig) jdbcCopy(t target, rows int) *exec.Cmd {
	peers.Output(r, exec.Command(peers.Widerow(r), "schema", "apply", t.schemaFile, "--store", t.location))
	url := "jdbc:mysql://root@" + r.mysql.Addr() + "/" + database
	cmd := r.java.Command(r, r.hbase.Addr(), append(clientFlags, "JdbcCopy", url, t.table, fmt.Sprint(rows))...)
	for i, variable := range cmd.Env {
		if strings.HasPrefix(variable, "CLASSPATH=") {
			cmd.Env[i] = peers.JoinClasspath(variable, r.connector)
		}
	}
	return cmd
}

func (r *rig) dump() *exec.Cmd {
	host, port, err := net.SplitHostPort(r.mysql.Addr())
	r.check(err)
	return exec.Command(r.mysqldump, "--no-defaults", "--host", host, "--port", port, "--user", "root", "--single-transaction", database)
}

func (r *rig) dropFromHBase(t target) {
	r.check(r.client.DisableTable(r.Context(), t.table))
	r.check(r.client.DropTable(r.Context(), t.table))
}

// cost is what one command took. The servers' share is that of MySQL and HBase.
type cost struct {
	wall, cpu, mysqlCPU, hbaseCPU time.Duration
	peakBytes                     int64
}

// measure runs a command, from its launch to its exit. Its standard output goes nowhere.
func (r *rig) measure(cmd *exec.Cmd) cost {
	r.Helper()
	cpuOf := func(p *peers.Process) time.Duration { return peers.UsageOf(r, p.Pid()).CPU }
	var complaints strings.Builder
	cmd.Stderr = &complaints
	mysqlBefore, hbaseBefore, started := cpuOf(r.mysql.Process()), cpuOf(r.hbase.Process()), time.Now()
	r.check(cmd.Start())
	peak := peers.WatchMemory(cmd.Process.Pid)
	err := cmd.Wait()
	c := cost{
		wall: time.Since(started), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(),
		mysqlCPU: cpuOf(r.mysql.Process()) - mysqlBefore, hbaseCPU: cpuOf(r.hbase.Process()) - hbaseBefore, peakBytes: peak(),
	}
	if err != nil {
		r.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return c
}
