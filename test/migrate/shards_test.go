package migrate_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

// shardDatabases creates so many numbered databases, makes the first the source's, and returns how their names begin.
func (w *world) shardDatabases(count int) (stem string) {
	stem = w.database + "_s"
	for i := range count {
		w.addDatabase(fmt.Sprint(stem, i))
	}
	w.Source.URL, w.Name = w.server.URL(stem+"0"), w.database
	return stem
}

func (w *world) addDatabase(name string) {
	w.sql("CREATE DATABASE %s CHARACTER SET utf8mb4", name)
	w.Cleanup(func() { w.sql("SET foreign_key_checks = 0; DROP DATABASE IF EXISTS " + name) })
}

const mergedOrders = `tables: {orders: {key: "{id}", fields: {id: int32}, from: "%s", families: {d: {columns: {v: int32}}}}}`

func TestSixtyFourShardsMergeAndVerify(t *testing.T) {
	costly(t, func(w *world) {
		stem := w.shardDatabases(8)
		shard := func(i int) string { return fmt.Sprintf("%s%d.orders_%d", stem, i/8, i%8) }
		var want []string
		for i := range 64 {
			w.sql("CREATE TABLE %s (id INT PRIMARY KEY, v INT); INSERT INTO %[1]s VALUES (%d, 0), (%d, 0)", shard(i), 100+i, 200+i)
			want = append(want, fmt.Sprintf("%d d:v=%d", 100+i, i))
		}
		w.use(fmt.Sprintf(mergedOrders, stem+"*.orders_*"))
		w.run()
		for i := range 64 {
			w.sql("DELETE FROM %s WHERE id >= 200; UPDATE %[1]s SET v = %d", shard(i), i)
		}
		w.sql("BEGIN; INSERT INTO %s SELECT * FROM %s; DELETE FROM %[2]s; COMMIT", shard(9), shard(60))
		w.run()
		w.holds("orders", want...)
		w.sql("TRUNCATE " + shard(63))
		w.run()
		w.holds("orders", want[:63]...)
		w.sql("SET sql_log_bin = 0; UPDATE %s SET v = 0; SET sql_log_bin = 1", shard(41))
		w.same("differences", w.differences(migrate.VerifyOptions{Repair: true}), []string{"different orders 141 d:v 0|41"})
		w.finish()
	}, pair{peers.MySQL84, embeddedStore}, pair{peers.MariaDB, realHBase})
}

func TestShardsThatCollideAreBothNamed(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql("CREATE TABLE orders_1 (id INT PRIMARY KEY, v INT); CREATE TABLE orders_2 LIKE orders_1; CREATE TABLE orders_3 LIKE orders_1;" +
			"INSERT INTO orders_1 VALUES (1,1); INSERT INTO orders_3 VALUES (1,3), (3,3)")
		w.use(fmt.Sprintf(mergedOrders, "orders_#"))
		w.runFails("orders_1 and orders_3 collide", `"from: $table"`)
		w.sql("DELETE FROM orders_3 WHERE id = 1")
		w.run()
		w.holds("orders", "1 d:v=1", "3 d:v=3")
		w.sql("INSERT INTO orders_2 VALUES (3,2)")
		w.runHolds("orders", "orders_2 and orders_3 collide", `row "3"`)
		w.same("the rows", w.cells("orders"), []string{"1 d:v=1", "3 d:v=3"})
		w.mentions(strings.Join(w.differences(migrate.VerifyOptions{}), "\n"), "collision orders 3", "orders_2 and orders_3")
	})
}

func TestPlanRecognisesShardsAndCoverageTakesInTheirDatabases(t *testing.T) {
	eachSource(t, func(w *world) {
		stem := w.shardDatabases(2)
		for i := range 2 {
			w.sql(`USE %s%d; CREATE TABLE users (id INT PRIMARY KEY, mail VARBINARY(9) UNIQUE); CREATE TABLE sessions (id INT PRIMARY KEY);
				CREATE TABLE orders_0 (id INT PRIMARY KEY, user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE); CREATE TABLE orders_1 LIKE orders_0;
				INSERT INTO users VALUES (1, 'a'); INSERT INTO orders_0 VALUES (1, 1); INSERT INTO orders_1 VALUES (1, 1)`, stem, i)
		}
		w.mentions(w.plan(migrate.PlanOptions{Exclude: []string{"sessions"}}), stem+"#.orders_#", "4 shards are merged", stem+"#.users", "$database", "$table")
		w.run()
		w.sql("DELETE FROM %s1.users", stem)
		w.run()
		w.verifies()
		var shards []string
		for _, line := range w.cells("orders") {
			shards = append(shards, line[strings.Index(line, stem)+len(stem):])
		}
		w.same("the orders", shards, []string{"0:orders_0 d:user=1", "0:orders_1 d:user=1", "1:orders_1 d:user=1"})

		w.use(fmt.Sprintf(`tables: {users2: {key: "{id}", from: "%s#.users", families: {d: {}}}}`, stem))
		w.Name += "b"
		w.leaveOut(fmt.Sprintf(`tables: ["%s#.orders_*", sessions], columns: {"%[1]s#.users": [mail]}`, stem))
		w.same("uncovered", w.run().Coverage.Uncovered, []string{stem + "1.sessions"})
	})
}

func TestShardsShareRowsAndFold(t *testing.T) {
	eachSource(t, func(w *world) {
		for i := range 2 {
			w.sql(`CREATE TABLE u_%d (id INT PRIMARY KEY, a INT); CREATE TABLE p_%[1]d (id INT PRIMARY KEY, b INT); CREATE TABLE f_%[1]d (id INT, friend INT, PRIMARY KEY (id, friend));
				INSERT INTO u_%[1]d VALUES (%[1]d, 1); INSERT INTO p_%[1]d VALUES (1 - %[1]d, 2); INSERT INTO f_%[1]d VALUES (0, %[1]d)`, i)
		}
		w.sql("ALTER TABLE u_1 ADD late INT DEFAULT 7; CREATE TABLE _u_0_gho LIKE u_0; INSERT INTO _u_0_gho VALUES (0, 9)")
		w.use(`tables: {u: {key: "{id}", families: {d: {from: ["*u_*", "p_*"], columns: {a: int32, b: int32, late: int32}}, f: {from: "f_*", qualifier: "{friend}"}}}}`)
		w.leaveOut("tables: [_u_0_gho]")
		w.run()
		w.sql("DELETE FROM p_0; DELETE FROM f_1; INSERT INTO f_0 VALUES (1, 5)")
		w.run()
		w.holds("u", "0 d:a=1 d:b=2 f:0=", "1 d:a=1 d:late=7 f:5=")
		w.sql("INSERT INTO f_1 VALUES (1, 5)")
		w.runFails("f_0 and f_1 collide")
	})
}

// twoServers migrates a table t with the rows (1, 1) and (2, 2) from each of two servers at once.
// Their names are the prefix, and "east" or "west".
func twoServers(t *testing.T, backEnd, schema string) (east, west *world) {
	east = newWorld(t, peers.MySQL(t, peers.MySQL84), backEnd)
	east.use(schema)
	west = east.twin(peers.MySQL(t, peers.MariaDB))
	east.Name, west.Name, west.prefix = east.prefix+"east", east.prefix+"west", east.prefix
	var runs errgroup.Group
	for _, w := range []*world{east, west} {
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1,1), (2,2)")
		t.Cleanup(func() { _, _ = w.Target.Mutate(context.Background(), "_migrations", store.Delete([]byte(w.Name))) })
	}
	for _, w := range []*world{east, west} {
		runs.Go(func() error {
			_, err := w.Migration.Run(t.Context(), migrate.RunOptions{})
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		t.Fatal(err)
	}
	return east, west
}

const sharedTable = `tables: {t: {key: "{id}:{site}", fields: {id: int32, site: {type: string, from: $server}}, from: t, families: {d: {columns: {v: int32}}}, indexes: {by_v: [v]}}}`

func TestTwoServersBeginOneTableOnHBaseAtOnce(t *testing.T) {
	east, west := twoServers(t, realHBase, sharedTable)
	east.holds("t", "1:"+east.Name+" d:v=1", "1:"+west.Name+" d:v=1", "2:"+east.Name+" d:v=2", "2:"+west.Name+" d:v=2")
	west.verifies()
}

func TestTwoServersFeedOneTableAndLeaveEachOthersRowsAlone(t *testing.T) {
	east, west := twoServers(t, embeddedStore, sharedTable)
	west.sql("TRUNCATE t; INSERT INTO t VALUES (2,5)")
	west.run()
	west.resync()
	east.holds("t", "1:east d:v=1", "2:east d:v=2", "2:west d:v=5")
	east.put("t", "7:west", "7")
	east.same("east's differences", east.differences(migrate.VerifyOptions{Repair: true}), nil)
	west.same("west's differences", west.differences(migrate.VerifyOptions{Repair: true}), []string{"extra t 7:west d:v |7"})
	west.holds("t", "1:east d:v=1", "2:east d:v=2", "2:west d:v=5")

	west.Name = "north"
	west.use(strings.Replace(sharedTable, "$server", "$database", 1))
	west.runFails("migration east already writes table t", "$server")
	west.use(strings.Replace(sharedTable, "[v]", "{fields: [id], unique: true}", 1))
	west.runFails("index by_v is unique")
}
