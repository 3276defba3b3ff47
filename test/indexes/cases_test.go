package indexes

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

const usersSchema = `
tables:
  "@users":
    key: "{id|pad 4}"
    fields: {id: int32}
    families:
      d: {columns: {city: string, email: string, grp: int32}}
    indexes:
      by_city: [city]
      by_grp: [grp]
      by_email: {fields: [email], unique: true}
`

func (s *site) importRows(table, csv string) {
	s.Helper()
	s.run("import", s.file("rows.csv", csv), "--table", s.prefix+table)
}

// wantRows runs a query, and expects these lines of CSV after the header.
func (s *site) wantRows(want, table string, flags ...string) {
	s.Helper()
	got := strings.Fields(s.run(append([]string{"query", s.prefix + table, "--format", "csv"}, flags...)...))[1:]
	if strings.Join(got, " ") != want {
		s.Errorf("query %s %q: got %v, want %s", table, flags, got, want)
	}
}

// wantInOslo queries by city, and requires that the planner chooses the index.
func (s *site) wantInOslo(ids, table string) {
	const index, where = "by_city", "city = 'Oslo'"
	s.Helper()
	s.wantRows(ids, table, "--where", where, "--fields", "id")
	if plan := s.run("query", s.prefix+table, "--where", where, "--explain"); !strings.Contains(plan, index) {
		s.Errorf("%s is not answered through %s: %s", where, index, plan)
	}
}

func moveToOslo(id int) write {
	return write{action: put, table: "users", id: id, key: rowKey("users", id), column: city, value: "Oslo"}
}

func TestQueryFindsWhatOtherClientsPut(t *testing.T) {
	java := compileJava(t)
	onEveryBackEnd(t, func(s *site) {
		s.apply(usersSchema)
		check(s, errors.Join(s.sendThrift(s.Context(), moveToOslo(1)), s.sendREST(s.Context(), moveToOslo(2))))
		want := "1 2"
		if java != nil {
			check(s, s.startJava(java)(s.Context(), moveToOslo(3)))
			want += " 3"
		}
		s.wantInOslo(want, "users")
		if s.kind == onHBase {
			check(s, sendRaw(s.Context(), s.direct(), s.prefix, moveToOslo(4)))
			time.Sleep(catchUp)
			s.wantInOslo(want+" 4", "users")
		}
	})
}

// Apache HBase has no view of one moment.
func TestQueryIsWholeWhileValuesMoveWithinItsRange(t *testing.T) {
	t.Parallel()
	for _, kind := range []backEnd{onFolder, onServe} {
		t.Run(string(kind), func(t *testing.T) {
			const rows = 2000
			s := newSite(t, kind)
			s.apply(usersSchema)
			csv := []string{"id,grp"}
			for id := range rows {
				csv = append(csv, fmt.Sprintf("%d,%d", id, 100+id%101))
			}
			s.importRows("users", strings.Join(csv, "\n"))
			users, moving := s.table("users"), make(chan struct{})
			ctx, stop := context.WithCancel(t.Context())
			var writer sync.WaitGroup
			defer writer.Wait()
			defer stop()
			writer.Go(func() {
				defer close(moving)
				for rng := rand.New(rand.NewPCG(1, 0)); ctx.Err() == nil; {
					moved := make([]schema.Record, 50)
					for i, id := range rng.Perm(rows)[:len(moved)] {
						moved[i] = schema.Record{"id": id, "grp": 100 + rng.IntN(101)}
					}
					if err := users.Put(t.Context(), moved...); err != nil {
						t.Error(err)
						return
					}
					select {
					case moving <- struct{}{}:
					default:
					}
				}
			})
			for range testsize.Pick(8, 91) {
				<-moving
				ids := strings.Fields(s.run("query", "users", "--where", "grp between 100 and 200", "--index", "by_grp", "--fields", "id", "--format", "csv"))[1:]
				slices.Sort(ids)
				if found, distinct := len(ids), len(slices.Compact(ids)); found != rows || distinct != rows {
					t.Fatalf("the query found %d rows, %d of them distinct; want %d", found, distinct, rows)
				}
			}
		})
	}
}

func TestIndexOrderHasNullsFirst(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		s.apply(usersSchema)
		s.importRows("users", "id,grp,city\n1,7,Oslo\n2,,Oslo\n3,5,Oslo\n4,,Oslo\n")
		s.wantRows("2 4 3 1", "users", "--index", "by_grp", "--fields", "id")
		s.wantRows("1 3 4 2", "users", "--index", "by_grp", "--fields", "id", "--reverse")

		_, page, err := request(s.Context(), http.MethodGet, s.console+s.named("/tables/@users/data?index=by_grp"), "", nil)
		check(s, err)
		var keys []string
		for _, link := range regexp.MustCompile(`/row\?key=(\d+)`).FindAllStringSubmatch(page, -1) {
			keys = append(keys, link[1])
		}
		if got := fmt.Sprint(slices.Compact(keys)); got != "[0002 0004 0003 0001]" {
			s.Errorf("the console lists %s", got)
		}
	})
}

func TestTiesComeInKeyOrderWhateverTheSalt(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		s.apply(`
tables:
  "@payment":
    key: "{payment_id|salt 4}{payment_id|pad 5}"
    fields: {payment_id: int32}
    families:
      d: {columns: {customer_id: int32}}
    indexes:
      by_customer: [customer_id]
`)
		csv := []string{"payment_id,customer_id"}
		for id := 1; id <= 59; id++ { // as in Sakila, the first customer has 32
			csv = append(csv, fmt.Sprintf("%d,%d", id, 1+id/33))
		}
		s.importRows("payment", strings.Join(csv, "\n"))
		s.wantRows("32 31 30 29 28", "payment", "--where", "customer_id = 1", "--reverse", "--limit", "5", "--fields", "payment_id")
	})
}

// revisionLife is how long a program that dials HBase itself may still see a deleted row.
const revisionLife = 15 * time.Second

func TestDeletedRowIsGoneForEveryClient(t *testing.T) {
	java := compileJava(t)
	onEveryBackEnd(t, func(s *site) {
		s.apply(usersSchema)
		check(s, s.table("users").Put(s.Context(), schema.Record{"id": 1, "city": "Oslo"}, schema.Record{"id": 2, "city": "Oslo"}))
		if count := s.shell("deleteall '@users', '0001'\ncount '@users'"); !strings.Contains("\n"+count, "\n1 row(s)") {
			s.Errorf("count printed %q, want 1 row", count)
		}
		if status, _, _ := request(s.Context(), http.MethodGet, s.rest+s.named("/@users/0001"), "", nil); status != http.StatusNotFound {
			s.Errorf("REST answers %d", status)
		}
		if java != nil {
			check(s, s.startJava(java)(s.Context(), write{action: "requireAbsent", table: "users", key: "0001", column: city}))
		}
		if s.kind == onHBase {
			time.Sleep(revisionLife)
		}
		if row := must(s.direct().Get(s.Context(), s.prefix+"users", store.Get{Row: []byte("0001")})); !row.Empty() {
			s.Errorf("a client of the tables themselves still reads %v", row)
		}
	})
}

func TestNewMirrorIsFilled(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		s.apply(strings.NewReplacer(`, mirror: "@clubs.member"`, "", `mirror: "@writings"`, "").Replace(worldSchema))
		s.importRows(articles, "id,author,title\n1,li,春\n2,王,B\n")
		check(s, s.table(people).Put(s.Context(), schema.Record{"id": 1, "club": map[string]any{"7": 3, "8": nil}}))
		s.apply(worldSchema)
		s.wantRows("li,1,春 王,2,B", writings, "--fields", "author,id,title")
		s.wantRows("7 8", clubs, "--where", "member has 1", "--fields", "number")
		_, err := s.reader().checkAll(0)
		check(s, err)
	})
}

func TestWriteToAMirrorIsRefused(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		s.apply(worldSchema)
		s.importRows(articles, "id,author,title\n1,li,A\n")
		check(s, s.table(people).Put(s.Context(), schema.Record{"id": 1, "club": map[string]any{"7": 3}}))
		before := must(s.reader().state())
		for _, w := range []write{
			{action: put, table: writings, key: "li_0001", column: title, value: "B", refusal: articles},
			{action: put, table: writings, key: "li_0002", column: title, value: "B", refusal: articles},
			{action: deleteRow, table: writings, key: "li_0001", refusal: articles},
			{action: put, table: clubs, key: "7", column: "member:2", value: "1", refusal: people},
			{action: deleteColumn, table: clubs, key: "7", column: "member:1", refusal: people},
		} {
			for _, p := range choose(s.protocols(nil), w, before) {
				if err := p.send(s.Context(), w); !names(err, w.refusal) {
					s.Errorf("%s, %+v: got %v, want a refusal that names the source", p.name, w, err)
				}
			}
		}
		if err := s.table(writings).Put(s.Context(), schema.Record{"author": "li", "id": 1, "title": "B"}); !errors.Is(err, store.ErrInvalid) {
			s.Errorf("a typed put: got %v, want a refusal", err)
		}
		if after := must(s.reader().state()); fmt.Sprint(after) != fmt.Sprint(before) {
			s.Errorf("the tables went from %v to %v", before, after)
		}
	})
}

func TestDeletingWhatAMirrorsKeyNeedsIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFolder)
	s.apply(worldSchema)
	s.importRows(articles, "id,author,title\n1,li,A\n")
	err := s.sendREST(t.Context(), write{action: deleteColumn, table: articles, key: "0001", column: author})
	if !names(err, "author") {
		t.Errorf("got %v, want a refusal that names the column", err)
	}
	_, err = s.reader().checkAll(0)
	check(t, err)
}

func TestIndexFollowsACloneAndADrop(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		s.apply(usersSchema)
		s.importRows("users", "id,city,email\n1,Oslo,ann\n2,Bergen,bo\n")
		s.shell("snapshot '@users', '@taken'\nclone_snapshot '@taken', '@clone'\ndelete_snapshot '@taken'\nput '@clone', '0003', 'd:city', 'Oslo'")
		s.wantInOslo("1 3", "clone")
		s.wantInOslo("1", "users")
		if err := s.table("clone").Insert(s.Context(), schema.Record{"id": 4, "email": "bo"}); !errors.Is(err, schema.ErrDuplicate) {
			s.Errorf("a taken value in the clone: got %v, want ErrDuplicate", err)
		}
		s.run("index", "verify", s.prefix+"clone")

		direct, index := s.direct(), s.prefix+"clone-index"
		must(direct.Table(s.Context(), index))
		if status, text, err := request(s.Context(), http.MethodDelete, s.rest+s.named("/@clone/schema"), "", nil); status != http.StatusOK {
			s.Fatalf("dropping through REST: %d %s %v", status, text, err)
		}
		if _, err := direct.Table(s.Context(), index); !errors.Is(err, store.ErrNoTable) {
			s.Errorf("the dropped table's index: got %v, want ErrNoTable", err)
		}
	})
}

func TestThreeWritersOnTheSameRowsLeaveNoStrays(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		s.apply(usersSchema)
		var writers sync.WaitGroup
		for seed, db := range []store.Store{s.db, s.db, s.port} {
			users := must(schema.Open[schema.Record](s.Context(), db, s.prefix+"users"))
			writers.Go(func() {
				rng := rand.New(rand.NewPCG(uint64(seed), 0))
				for range testsize.Pick(100, 2000) {
					err := users.Put(s.Context(), schema.Record{"id": rng.IntN(4), "grp": rng.IntN(5), "email": fmt.Sprint(rng.IntN(12))})
					if err != nil && !errors.Is(err, schema.ErrDuplicate) {
						s.Error(err)
					}
				}
			})
		}
		writers.Wait()
		s.run("index", "verify", s.prefix+"users")
	})
}

func TestDeletedRowsUniqueValueLeavesTheIndex(t *testing.T) {
	onEveryBackEnd(t, func(s *site) {
		const address = "ann.example.org"
		s.apply(usersSchema)
		direct := s.direct()
		inIndex := func() (found bool) {
			for row, err := range direct.Scan(s.Context(), s.prefix+"users-index", store.Scan{}) {
				check(s, err)
				found = found || strings.Contains(string(row.Key), address)
			}
			return found
		}
		for way, remove := range []func(){
			func() { check(s, s.table("users").Delete(s.Context(), 1)) },
			func() { s.shell("deleteall '@users', '0001'") },
		} {
			check(s, s.table("users").Insert(s.Context(), schema.Record{"id": 1, "email": address}))
			if !inIndex() {
				s.Fatal("the value is not in the index to begin with")
			}
			if remove(); inIndex() {
				s.Errorf("delete %d left the value in the index", way)
			}
		}
		check(s, s.table("users").Insert(s.Context(), schema.Record{"id": 2, "email": address}))
	})
}
