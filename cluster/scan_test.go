package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// describe lists each result's cells, as "row/qualifier" words.
func describe(rows []cell.Row) []string {
	var results []string
	for _, row := range rows {
		var words []string
		for _, c := range row.Cells {
			words = append(words, fmt.Sprintf("%s/%s", row.Key, c.Qualifier))
		}
		results = append(results, strings.Join(words, " "))
	}
	return results
}

// sameResults ignores where rows are cut if the scan leaves that to the store.
func sameResults(got, want []cell.Row, allowPartial bool) bool {
	if allowPartial {
		return strings.Join(describe(got), " ") == strings.Join(describe(want), " ")
	}
	return slices.Equal(describe(got), describe(want))
}

func wideRow(key []byte, width int) cell.Row {
	row := cell.Row{Key: key}
	for i := range width {
		row.Cells = append(row.Cells, cell.Cell{Family: "d", Qualifier: fmt.Appendf(nil, "%02d", i), Timestamp: 1, Kind: cell.Put, Value: make([]byte, 1000)})
	}
	return row
}

// expected is what a scan of all the rows, in the order given, returns.
func expected(rows []cell.Row, batch, limit int) (results []cell.Row) {
	for i, row := range rows {
		if limit > 0 && i == limit {
			break
		}
		size := batch
		if size == 0 {
			size = len(row.Cells)
		}
		for cells := range slices.Chunk(row.Cells, size) {
			results = append(results, cell.Row{Key: row.Key, Cells: cells})
		}
	}
	return results
}

func collect(t *testing.T, db store.Store, table string, scan store.Scan) (rows []cell.Row) {
	t.Helper()
	for row, err := range db.Scan(t.Context(), table, scan) {
		check(t, err)
		rows = append(rows, row.Clone())
		// The results are the caller's, so this must not disturb the scan.
		clear(row.Key)
		for _, c := range row.Cells {
			clear(c.Qualifier)
		}
	}
	return rows
}

func TestScansSurviveCutsInsideRows(t *testing.T) { onBothServers(t, testScansSurviveCutsInsideRows) }

func testScansSurviveCutsInsideRows(t *testing.T, url string) {
	direct := open(t, url, Options{})
	table := newTable(t, direct, rowKey(3), rowKey(4), []byte("r0000045"), rowKey(8))
	var rows []cell.Row
	for i := range 10 {
		rows = append(rows, wideRow(rowKey(i), 1+i*7%10))
		_, err := direct.Mutate(t.Context(), table, store.Mutation{Row: rows[i].Key, Cells: rows[i].Cells})
		check(t, err)
	}
	var calls, cuts atomic.Int32
	tap := &wiretap{onRequest: func(method string, param *[]byte) (f fault) {
		if method != "Scan" {
			return deliver
		}
		rewrite(param, func(m *pb.ScanRequest) {
			if m.GetCloseScanner() {
				return
			}
			if m.Scan != nil {
				m.Scan.MaxResultSize = new(uint64(2500)) // so that the server cuts rows
			}
			if n := calls.Add(1); n%7 == 0 {
				f = []fault{loseReply, loseRequest}[cuts.Add(1)%2]
			}
		})
		return f
	}}
	db := open(t, url, Options{Dialer: tap.dial})
	backwards := slices.Clone(rows)
	slices.Reverse(backwards)
	for _, c := range []struct {
		scan store.Scan
		rows []cell.Row
	}{
		{store.Scan{}, rows},
		{store.Scan{Reversed: true}, backwards},
		{store.Scan{AllowPartial: true}, rows},
		{store.Scan{AllowPartial: true, Reversed: true, Limit: 7}, backwards},
		{store.Scan{Batch: 4}, rows},
		{store.Scan{Batch: 2, Limit: 6, Caching: 1}, rows},
		{store.Scan{Start: rowKey(3), ExcludeStart: true, Stop: rowKey(8), IncludeStop: true}, rows[4:9]},
		{store.Scan{Start: rowKey(8), ExcludeStart: true, Stop: rowKey(3), IncludeStop: true, Reversed: true}, backwards[2:7]},
	} {
		before := cuts.Load()
		got, want := collect(t, db, table, c.scan), expected(c.rows, c.scan.Batch, c.scan.Limit)
		if !sameResults(got, want, c.scan.AllowPartial) {
			t.Errorf("%+v:\n got %q\nwant %q", c.scan, describe(got), describe(want))
		}
		if cuts.Load() == before {
			t.Errorf("%+v: no connection was cut", c.scan)
		}
	}

	t.Run("a scan that is left closes its scanner", func(t *testing.T) {
		closed := make(chan struct{}, 1)
		tap := &wiretap{onRequest: func(method string, param *[]byte) fault {
			rewrite(param, func(m *pb.ScanRequest) {
				if method == "Scan" && m.ScannerId != nil && m.GetCloseScanner() {
					closed <- struct{}{}
				}
			})
			return deliver
		}}
		for _, err := range open(t, url, Options{Dialer: tap.dial}).Scan(t.Context(), table, store.Scan{Batch: 1, Caching: 1}) {
			check(t, err)
			break
		}
		<-closed
	})
	t.Run("a row that always breaks off ends the scan", func(t *testing.T) {
		tap := &wiretap{onRequest: func(method string, param *[]byte) (f fault) {
			if method == "Scan" {
				rewrite(param, func(m *pb.ScanRequest) {
					if m.Scan == nil {
						f = loseRequest
					} else if !m.GetCloseScanner() {
						m.Scan.MaxResultSize = new(uint64(1))
					}
				})
			}
			return f
		}}
		impatient := newClient(direct.quorum, Options{Dialer: tap.dial, ConnectTimeout: time.Hour, RetryTimeout: 50 * time.Millisecond})
		defer impatient.Close()
		for _, err := range impatient.Scan(t.Context(), table, store.Scan{Start: rowKey(1)}) {
			wantError(t, err, store.ErrUnreachable, "gave up")
		}
	})
	t.Run("a cancelled scan ends with the context's error", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var errs []error
		for _, err := range direct.Scan(ctx, table, store.Scan{}) {
			errs = append(errs, err)
			cancel()
		}
		if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], context.Canceled) {
			t.Errorf("got %v, want a row and then context.Canceled", errs)
		}
	})
}

// A model of a server cuts rows anywhere, may mark a row's last piece partial,
// and loses its scanner at any time.
func TestAssemblerDeliversEachCellOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows []cell.Row
		for i, width := range rapid.SliceOfN(rapid.IntRange(1, 7), 1, 6).Draw(t, "widths") {
			rows = append(rows, wideRow(rowKey(i), width))
		}
		a := assembler{
			batch: rapid.IntRange(0, 3).Draw(t, "batch"), limit: rapid.IntRange(0, 4).Draw(t, "limit"),
			allowPartial: rapid.Bool().Draw(t, "allowPartial"),
		}
		var got []cell.Row
		for row, sent, losses := 0, 0, 0; row < len(rows) && a.remaining() > 0; {
			if losses < 5 && rapid.IntRange(0, 3).Draw(t, "loss") == 0 {
				a.rewind()
				row, _ = slices.BinarySearchFunc(rows, a.resume.row, func(r cell.Row, key []byte) int { return slices.Compare(r.Key, key) })
				if sent, losses = 0, losses+1; a.resume.exclusive {
					row++
				}
				continue
			}
			cells := rows[row].Cells
			end := rapid.IntRange(sent+1, len(cells)).Draw(t, "end")
			piece := cell.Row{Key: rows[row].Key, Cells: cells[sent:end:end], Partial: end < len(cells) || rapid.Bool().Draw(t, "marked")}
			if sent = end; end == len(cells) {
				row, sent = row+1, 0
			}
			got = append(got, a.add([]cell.Row{piece}, row == len(rows))...)
		}
		if want := expected(rows, a.batch, a.limit); !sameResults(got, want, a.allowPartial) {
			t.Fatalf("got %q, want %q", describe(got), describe(want))
		}
	})
}
