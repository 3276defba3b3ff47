// Package progress shows how far long jobs are: as bars on a terminal, and as
// occasional lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/widerow/widerow/internal/base/plural"
)

const lineInterval = 10 * time.Second

// Display shows any number of named jobs. It is safe for concurrent use.
type Display struct {
	out  io.Writer
	unit string
	bars *mpb.Progress // nil off a terminal

	mu   sync.Mutex
	jobs map[string]*job
}

type job struct {
	bar              *mpb.Bar
	started, printed time.Time
	first            int64 // what was done before this run, which says nothing of its speed
}

// New returns a display on out that counts in unit, such as "row".
func New(out io.Writer, unit string) *Display {
	d := &Display{out: out, unit: unit, jobs: map[string]*job{}}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		d.bars = mpb.New(mpb.WithOutput(out), mpb.WithWidth(30))
	}
	return d
}

// Update sets how much of a job is done. The total may be an estimate, or zero
// if it is unknown.
func (d *Display) Update(name string, done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	j := d.job(name, done)
	switch {
	case j.bar != nil:
		j.bar.SetTotal(max(total, 0), false)
		j.bar.SetCurrent(done)
	case time.Since(j.printed) >= lineInterval:
		j.printed = time.Now()
		fmt.Fprintf(d.out, "%s: %s\n", name, d.describe(j, done, total))
	}
}

// Finish removes a job from the display.
func (d *Display) Finish(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if j := d.jobs[name]; j != nil && j.bar != nil {
		j.bar.Abort(true)
	}
	delete(d.jobs, name)
}

// Close removes all jobs and gives the terminal back.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bars == nil {
		return
	}
	for _, j := range d.jobs {
		j.bar.Abort(true)
	}
	d.bars.Wait()
	d.bars = nil
	clear(d.jobs)
}

func (d *Display) job(name string, done int64) *job {
	if j := d.jobs[name]; j != nil {
		return j
	}
	j := &job{started: time.Now(), printed: time.Now(), first: done}
	if d.bars != nil {
		j.bar = d.bars.AddBar(0,
			mpb.PrependDecorators(decor.Name(name, decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string { return d.describe(j, s.Current, s.Total) })))
	}
	d.jobs[name] = j
	return j
}

func (d *Display) describe(j *job, done, total int64) string {
	if total <= done || done <= j.first {
		return plural.Of(done, d.unit)
	}
	left := time.Duration(float64(time.Since(j.started)) * float64(total-done) / float64(done-j.first))
	return fmt.Sprintf("%d of about %s, %s left", done, plural.Of(total, d.unit), left.Round(time.Second))
}
