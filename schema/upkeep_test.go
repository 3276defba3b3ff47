package schema_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

const people = `
tables:
  people:
    key: "{id}"
    mirror: by_city
    families:
      d: {versions: 2, columns: {city: string, mail: string, visits: {type: int64, encoding: java}}}
      likes: {qualifier: "{thing}", value: string, mirror: things.liked_by}
    indexes: {by_mail: {fields: [mail], unique: true}, by_visits: [visits]}
  by_city:
    key: "{city}/{id}"
    families: {d: {columns: {mail: string}}}
  things:
    key: "{thing}"
    families: {liked_by: {qualifier: "{id}", value: string}}
    indexes: {all: [thing]}
`

func put(row string, columns ...string) store.Mutation {
	m := store.Put([]byte(row))
	for _, column := range columns {
		name, value, _ := strings.Cut(column, "=")
		family, qualifier, _ := strings.Cut(name, ":")
		m = m.Set(family, []byte(qualifier), []byte(value))
	}
	return m
}

// mutate pauses afterwards, since HBase loses a put that ties with a delete.
func (e *env) mutate(db store.Store, table string, m store.Mutation) error {
	defer time.Sleep(2 * time.Millisecond)
	_, err := db.Mutate(e.ctx, e.prefix+table, m)
	return err
}

// holds checks the keys of a table through a new client, which looks for direct writes at once.
func (e *env) holds(table, want string) {
	e.Helper()
	var keys []string
	for row, err := range upkeep.Wrap(e.db).Scan(e.ctx, e.prefix+table, store.Scan{}) {
		e.ok(err)
		keys = append(keys, string(row.Key))
	}
	e.equal("the rows of "+table, strings.Join(keys, " "), want)
}

func (e *env) clean(tables ...string) {
	e.Helper()
	for _, table := range tables {
		db := upkeep.Wrap(e.db)
		tally, err := audit.Verify(e.ctx, db, e.prefix+table, audit.Observer{})
		e.ok(err)
		e.equal("the faults of "+table, tally.Faults, map[audit.Problem]int64{})
		rules, err := audit.Load(e.ctx, db, e.prefix+table)
		e.ok(err)
		ready, err := audit.Ready(e.ctx, db, rules)
		e.ok(err)
		for name, is := range ready {
			e.equal("whether "+name+" is ready", is, true)
		}
	}
}

func TestRawWritesAreKeptOrRefused(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(people)
		db := upkeep.Wrap(e.db)
		e.ok(e.mutate(db, "people", put("ann", "d:city=Oslo", "d:mail=a@x", "likes:tea=much")))
		e.ok(e.mutate(db, "people", put("ann", "d:city=Rome")))
		e.holds("by_city", "Rome/ann")
		e.ok(e.mutate(db, "people", store.Delete([]byte("ann")).DeleteVersion("d", []byte("city"), cell.Latest)))
		e.holds("by_city", "Oslo/ann")
		e.holds("things", "tea")

		brief := put("ann", "d:mail=b@x")
		brief.TTL = time.Hour
		e.fails(e.mutate(db, "people", put("bob", "d:city=Oslo", "d:mail=a@x")), store.ErrDuplicate, "by_mail", "id=ann")
		e.fails(e.mutate(db, "people", put("ann", "d:visits=7")), store.ErrInvalid, `"d:visits"`, "8 bytes, big-endian")
		e.fails(e.mutate(db, "people", put("bob", "d:mail=b@x")), store.ErrInvalid, "city")
		e.fails(e.mutate(db, "people", brief), store.ErrInvalid, "TTL")
		e.fails(e.mutate(db, "by_city", put("Oslo/ann", "d:mail=z")), store.ErrInvalid, "follows")
		e.fails(e.mutate(db, "things", store.Delete([]byte("tea"))), store.ErrInvalid, "follows")
		e.fails(e.mutate(db, "people-index", put("e", "x:=")), store.ErrInvalid, "holds indexes")
		e.holds("people", "ann")

		e.ok(e.mutate(db, "people", store.Delete([]byte("ann"))))
		e.ok(e.mutate(db, "people", put("bob", "d:city=Oslo", "d:mail=a@x")))
		e.holds("people", "bob")
		e.holds("by_city", "Oslo/bob")
		e.holds("things", "")
		e.clean("people", "things")
	})
}

func TestDirectWritersReachIndexesAndMirrors(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(people)
		e.ok(e.mutate(upkeep.Wrap(e.db), "people", put("ann", "d:city=Oslo", "d:mail=a@x", "likes:tea=much")))
		e.ok(e.mutate(e.db, "people", put("ann", "d:city=Rome", "likes:jazz=some")))
		e.ok(e.mutate(e.db, "people", store.Delete([]byte("ann")).DeleteColumn("d", []byte("mail"), cell.Latest).DeleteColumn("likes", []byte("tea"), cell.Latest)))
		e.ok(e.mutate(e.db, "people", put("bob", "d:city=Oslo", "d:mail=b@x")))
		e.holds("by_city", "Oslo/bob Rome/ann")
		e.holds("things", "jazz")
		explains(e, open[schema.Record](e, "people"), schema.Where("mail is null"), "index by_mail", "returned: 1\n")
		e.fails(e.mutate(upkeep.Wrap(e.db), "people", put("cai", "d:city=Oslo", "d:mail=b@x")), store.ErrDuplicate)
		e.clean("people", "things")
	})
}

func TestCountersLoseNothingBesideDirectWriters(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		const each = 25
		e.apply(people)
		e.ok(e.mutate(e.db, "people", put("ann", "d:city=Oslo")))
		var writers sync.WaitGroup
		for _, db := range []store.Store{e.db, upkeep.Wrap(e.db), upkeep.Wrap(e.db)} {
			writers.Go(func() {
				for range each {
					if err := e.mutate(db, "people", store.Increment([]byte("ann")).Add("d", []byte("visits"), 1)); err != nil {
						e.Error(err)
					}
				}
			})
		}
		writers.Wait()
		e.equal("visits", binary.BigEndian.Uint64([]byte(e.cells("people", "ann")["d:visits"])), uint64(3*each))
		explains(e, open[schema.Record](e, "people"), schema.Where("visits = ?", 3*each), "index by_visits", "returned: 1\n")
	})
}

func TestUpdateSeesARawWrite(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(accounts)
		table, calls := open[schema.Record](e, "accounts"), 0
		e.ok(table.Put(e.ctx, schema.Record{"id": "1", "visits": 1}))
		got, err := table.Update(e.ctx, func(r *schema.Record) error {
			if calls++; calls == 1 {
				e.putCell("accounts", "1", "d", "visits", "10")
			}
			(*r)["visits"] = (*r)["visits"].(int64) + 1
			return nil
		}, "1")
		e.ok(err)
		e.equal("visits", got["visits"], int64(11))
	})
}

func TestInsertShowsAfterTheDeleteOfAFutureCell(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(accounts + uniqueName)
		table := open[account](e, "accounts")
		e.ok(e.mutate(e.db, "accounts", store.Put([]byte("1")).SetAt("d", []byte("name"), time.Now().Add(time.Hour).UnixMilli(), []byte("ann"))))
		e.ok(table.Delete(e.ctx, "1"))
		e.ok(table.Insert(e.ctx, account{"1", "bob"}))
		e.equal("the rows", find(e, table, schema.Query{Index: "by_name"}), []account{{"1", "bob"}})
		e.clean("accounts")
	})
}

func TestMirrorsFollowWholeTables(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(people)
		db, snapshot := upkeep.Wrap(e.db), e.prefix+"before"
		disabled := func(table string, change func(name string) error) {
			e.Helper()
			e.ok(db.DisableTable(e.ctx, e.prefix+table))
			e.ok(change(e.prefix + table))
		}
		truncate := func(name string) error { return db.TruncateTable(e.ctx, name, store.DropSplits) }
		e.ok(e.mutate(db, "people", put("ann", "d:city=Oslo", "likes:tea=much")))
		e.ok(db.TakeSnapshot(e.ctx, snapshot, e.prefix+"people"))
		defer func() { e.ok(db.DeleteSnapshot(e.ctx, snapshot)) }()

		disabled("by_city", truncate)
		e.holds("by_city", "Oslo/ann")
		disabled("people", truncate)
		e.holds("by_city", "")
		e.holds("things", "")
		disabled("people", func(string) error { return db.RestoreSnapshot(e.ctx, snapshot) })
		e.ok(db.EnableTable(e.ctx, e.prefix+"people"))
		e.holds("things", "tea")

		disabled("by_city", func(name string) error { return db.DropTable(e.ctx, name) })
		e.fails(e.mutate(db, "people", put("ann", "d:city=Rome")), store.ErrInvalid, "apply a schema file that has both")
		e.apply(people)
		e.holds("by_city", "Oslo/ann")
		e.clean("people", "things")
	})
}

func TestNewMirrorDoesNotRemoveRowsUnasked(t *testing.T) {
	e := inMemory(t)
	e.apply(strings.Replace(people, "    mirror: by_city\n", "", 1))
	e.ok(e.mutate(e.db, "by_city", put("Oslo/ann", "d:mail=a@x")))
	e.fails(e.tryApply(people), schema.ErrRefused, "by_city holds rows", "--allow-loss")
	e.holds("by_city", "Oslo/ann")
}

func TestIndexThatCanExpireServesNoNulls(t *testing.T) {
	e := inMemory(t)
	e.apply(strings.Replace(accounts, "d: {", "d: {ttl: 9d, ", 1) + uniqueName)
	table := open[account](e, "accounts")
	explains(e, table, schema.Where("name is null"), "full scan")
	_, err := table.Find(e.ctx, schema.Query{Index: "by_name"})
	e.fails(err, store.ErrInvalid, "name is not null")
	explains(e, table, schema.Query{Index: "by_name", Where: "name is not null"}, "index by_name")
}

func TestBulkLoadKeepsIndexesAndMirrors(t *testing.T) {
	e := inMemory(t)
	e.apply(people)
	load := func(pieces ...store.Mutation) error {
		time.Sleep(2 * time.Millisecond) // a load does not wait out a tie
		l, err := e.db.(store.BulkLoader).BulkLoad(e.ctx)
		e.ok(err)
		defer l.Close()
		for _, m := range pieces {
			if err := l.Add("people", cell.Row{Key: m.Row, Cells: m.Cells}); err != nil {
				return err
			}
		}
		return l.Commit()
	}
	e.ok(e.mutate(e.db, "people", put("ann", "d:city=Oslo", "d:mail=a@x", "likes:tea=much")))
	e.ok(load(put("bob", "d:mail=b@x"), put("ann", "d:city=Rome", "d:mail=new@x"), put("bob", "d:city=Oslo", "likes:jazz=some"),
		store.Delete([]byte("ann")).DeleteColumn("likes", []byte("tea"), cell.Latest)))
	e.fails(load(put("cai", "d:city=Oslo", "d:mail=b@x")), store.ErrDuplicate)
	e.fails(load(put("cai", "d:city=Oslo", "d:mail=c@x"), put("dan", "d:city=Oslo", "d:mail=c@x")), store.ErrDuplicate)
	e.fails(load(put("cai", "d:visits=7")), store.ErrInvalid, "d:visits")
	e.holds("people", "ann bob")
	e.holds("by_city", "Oslo/bob Rome/ann")
	e.holds("things", "jazz")
	e.clean("people", "things")
}

func TestWritersThatNeedEachOthersRowsAllFinish(t *testing.T) {
	e := inMemory(t)
	e.apply(people)
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			for i := range 200 {
				m := put(fmt.Sprint("p", (w+i)%5), fmt.Sprint("d:city=c", i%3), fmt.Sprint("d:mail=m", (w*i)%7), fmt.Sprintf("likes:t%d=%d", i%4, w), fmt.Sprintf("likes:t%d=%d", w%4, i))
				if _, err := e.db.Mutate(e.ctx, "people", m); err != nil && !errors.Is(err, store.ErrDuplicate) {
					e.Error(err)
				}
			}
		})
	}
	writers.Wait()
	e.clean("people", "things")
}

func TestTwoProgramsCanBuildOneIndex(t *testing.T) {
	onBothKindsOfUpkeep(t, func(e *env) {
		e.apply(accounts + uniqueName)
		e.ok(open[account](e, "accounts").Put(e.ctx, account{"1", "ann"}))
		e.ok(schema.MarkStale(e.ctx, e.db, "accounts"))
		// The second starts during the first one's pass, and ends after it.
		passing, firstEnded, second := make(chan struct{}), make(chan struct{}), make(chan error)
		rebuild := func(meanwhile func()) error {
			once := sync.OnceFunc(meanwhile)
			_, err := audit.Rebuild(e.ctx, upkeep.Wrap(e.db), "accounts", audit.Observer{Progress: func(audit.Tally) { once() }})
			return err
		}
		first := rebuild(func() {
			go func() { second <- rebuild(func() { close(passing); <-firstEnded }) }()
			<-passing
		})
		close(firstEnded)
		e.ok(errors.Join(first, <-second))
		e.clean("accounts")
	})
}

func TestLongerTimeToLiveBringsNoRowBackWithoutItsEntry(t *testing.T) {
	e := inMemory(t)
	const visits = `tables: {visits: {key: "{id}", indexes: {by_page: [page]},
      families: {d: {ttl: 1d, columns: {page: string}}, lasting: {columns: {note: string}}}}}`
	e.apply(visits)
	e.ok(e.mutate(e.db, "visits", store.Put([]byte("1")).SetAt("d", []byte("page"), time.Now().Add(-48*time.Hour).UnixMilli(), []byte("home"))))
	e.apply(strings.Replace(visits, "1d", "9d", 1))
	e.clean("visits")
}

func TestQueryFailsIfItsIndexIsDroppedUnderIt(t *testing.T) {
	t.Parallel()
	e := stepped(t)
	const byVisits = "    indexes: {by_visits: [visits]"
	e.apply(accounts + byVisits + ", by_name: [name]}\n")
	table := open[account](e, "accounts")
	e.ok(table.Put(e.ctx, account{"1", "ann"}))
	var failure error
	for _, err := range table.All(e.ctx, schema.Query{Index: "by_name"}) {
		if failure = err; err == nil {
			e.apply(accounts + byVisits + "}\n")
		}
	}
	e.fails(failure, store.ErrInvalid, "by_name", "dropped")
}

func TestUpdateLosesNoIncrementThatComesJustBeforeItsCommit(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(`tables: {pages: {key: "{id}", families: {d: {columns: {visits: {type: int64, encoding: java}}}}}}`)
		e.ok(open[schema.Record](e, "pages").Put(e.ctx, schema.Record{"id": "1", "visits": 1}))
		overtaken := &faulty{Store: e.db, commits: true, fault: func(send func() error) error {
			e.ok(e.mutate(upkeep.Wrap(e.db), "pages", store.Increment([]byte("1")).Add("d", []byte("visits"), 10)))
			return send()
		}}
		table := open[schema.Record](e.with(overtaken), "pages")
		_, err := table.Add(e.ctx, "visits", 100, "1")
		e.ok(err)
		e.equal("visits", get(e, table, "1")["visits"], int64(111))
	})
}

func TestPutWithoutBookkeepingShowsAfterTheDeleteOfAFutureCell(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(accounts + "    bookkeeping: false\n")
		table := open[account](e, "accounts")
		e.ok(e.mutate(e.db, "accounts", store.Put([]byte("2")).SetAt("d", []byte("name"), time.Now().Add(time.Hour).UnixMilli(), []byte("ann"))))
		e.ok(table.Delete(e.ctx, "2"))
		e.ok(table.Put(e.ctx, account{"3", "cai"}, account{"2", "bob"}, account{"1", "ann"}))
		e.equal("the rows", find(e, table, schema.Query{}), []account{{"1", "ann"}, {"2", "bob"}, {"3", "cai"}})
	})
}

func TestVerifyTakesWideRowsAFewAtATime(t *testing.T) {
	e := inMemory(t)
	e.apply(people)
	for i := range 3 {
		e.ok(e.mutate(e.db, "people", put(fmt.Sprint(i), "d:city=Oslo", "d:note="+strings.Repeat("x", 5<<20))))
	}
	var counts []int64
	_, err := audit.Verify(e.ctx, e.db, "people", audit.Observer{Progress: func(t audit.Tally) { counts = append(counts, t.Rows) }})
	e.ok(err)
	e.equal("the rows after each of the first batches", counts[:3], []int64{1, 2, 3})
}
