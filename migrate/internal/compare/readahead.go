package compare

import (
	"context"
	"iter"

	"github.com/widerow/widerow/cell"
)

// Scanned rows are handed over in batches, of which enough may wait to hold a usual span.
const (
	aheadBytes   = 128 << 10
	aheadBatches = 8
)

// readAhead scans on a goroutine of its own.
type readAhead struct {
	cancel  context.CancelFunc
	batches chan []cell.Row
	batch   []cell.Row
	err     error // set before batches is closed
}

func startReading(ctx context.Context, scan func(context.Context) iter.Seq2[cell.Row, error]) *readAhead {
	ctx, cancel := context.WithCancel(ctx)
	r := &readAhead{cancel: cancel, batches: make(chan []cell.Row, aheadBatches)}
	go func() {
		defer close(r.batches)
		var batch []cell.Row
		size := 0
		for row, err := range scan(ctx) {
			if r.err = err; err != nil {
				return
			}
			batch = append(batch, row)
			for i := range row.Cells {
				size += row.Cells[i].Size(len(row.Key))
			}
			if size >= aheadBytes {
				r.batches <- batch
				batch, size = make([]cell.Row, 0, len(batch)), 0
			}
		}
		r.batches <- batch
	}()
	return r
}

func (r *readAhead) next() (row cell.Row, more bool, err error) {
	for len(r.batch) == 0 {
		if r.batch, more = <-r.batches; !more {
			return cell.Row{}, false, r.err
		}
	}
	row, r.batch = r.batch[0], r.batch[1:]
	return row, true, nil
}

// stop ends the scan and waits for that.
func (r *readAhead) stop() {
	r.cancel()
	for open := true; open; {
		_, open = <-r.batches
	}
}
