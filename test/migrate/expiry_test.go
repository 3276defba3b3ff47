package migrate_test

import (
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/store"
)

func TestAMissingCellIsReportedUnlessItCanHaveExpired(t *testing.T) {
	each(t, func(w *world) {
		lose := func(m store.Mutation) { must(w.Target.Mutate(w.Context(), w.prefix+"t", m))(w.T) }
		w.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1,1,1), (2,2,2), (3,3,3)")
		w.use(`tables: {t: {key: "{id}", families: {d: {from: t, ttl: 1d, versions: 2, columns: {a: int32, b: int32}}}}}`)
		w.run()
		lose(store.Delete([]byte("1")))
		w.same("soon after the copy", w.differences(migrate.VerifyOptions{}), []string{"missing t 1 d:a 1|", "missing t 1 d:b 1|"})

		w.backdate(48 * time.Hour)
		w.sql("UPDATE t SET a = 20 WHERE id = 2; INSERT INTO t VALUES (4,4,NULL)")
		w.run()
		lose(store.Delete([]byte("2")))
		lose(store.Delete([]byte("4")))
		recent := []string{"missing t 2 d:a 20|", "missing t 4 d:a 4|"}
		w.same("long after the copy", w.differences(migrate.VerifyOptions{}), recent)
		w.finishFails(migrate.ErrDiffers, "2 differences")
		w.same("repaired", w.differences(migrate.VerifyOptions{Repair: true}), recent)
		if report := must(w.Verify(w.Context(), migrate.VerifyOptions{}))(w.T); report.Differences != 0 || report.Expired != 3 {
			w.Errorf("got %+v, want only the 3 copied cells missing", report)
		}

		w.resync()
		lose(store.Delete([]byte("1")))
		w.same("after a resync wrote them again", w.differences(migrate.VerifyOptions{}), []string{"missing t 1 d:a 1|", "missing t 1 d:b 1|"})
	})
}

func TestACellFromTheLogThatHasExpiredIsNoDifference(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MySQL84), embeddedStore)
	w.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")
	w.use(`tables: {t: {key: "{id}", from: t, families: {brief: {ttl: 1s, columns: {a: int32}}, long: {ttl: 1d, columns: {b: int32}}}}}`)
	w.run()
	w.sql("INSERT INTO t VALUES (1,1,1)")
	w.run()
	w.until("the cell has expired", func() bool { return w.cells("t")[0] == "1 long:b=1" })
	w.verifies()
}
