package windfarm

import (
	"context"
	"encoding/csv"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// maxSample bounds the dots of the power curve.
const maxSample = 1500

// Figure is a sum of the values that were reported.
type Figure struct {
	Sum   float64
	Count int
}

func (f *Figure) add(value *float64) {
	if value != nil && !math.IsNaN(*value) && !math.IsInf(*value, 0) {
		f.Sum, f.Count = f.Sum+*value, f.Count+1
	}
}

// Mean is NaN if nothing was reported.
func (f Figure) Mean() float64 { return f.Sum / float64(f.Count) }

// Mega returns a sum of kWh in MWh, or NaN if nothing was reported.
func (f Figure) Mega() float64 { return f.Mean() * float64(f.Count) / 1000 }

// Totals sums up some days.
type Totals struct {
	Rows                                   int
	Output, Theory, Wind, Faults, Downtime Figure
}

func (t Totals) plus(d Day) Totals {
	t.Rows++
	t.Output.add(d.Output)
	t.Theory.add(d.Theory)
	t.Wind.add(d.Wind)
	t.Faults.add(d.Faults)
	t.Downtime.add(d.Downtime)
	return t
}

// Availability is the percentage of hours without a fault, on the days that report it.
func (t Totals) Availability() float64 { return 100 * (1 - t.Downtime.Mean()/24) }

// Report is all that the charts need. Its size does not depend on the number of rows.
type Report struct {
	Totals
	ByDate    []Totals // from the selection's first day
	ByTurbine map[int]Totals
	ByWind    map[float64]Totals // in steps of 1 m/s
	Sample    []Day              // of the days with both wind and output
}

// Report reads a selection once, and sums it up.
func (s *Service) Report(ctx context.Context, of Selection) (Report, error) {
	if err := of.check(); err != nil {
		return Report{}, err
	}
	r := Report{ByDate: make([]Totals, of.days()), ByTurbine: map[int]Totals{}, ByWind: map[float64]Totals{}}
	random, seen := rand.New(rand.NewPCG(1, 1)), 0
	for day, err := range s.Days(ctx, of) {
		if err != nil {
			return Report{}, err
		}
		r.Totals = r.plus(day)
		r.ByDate[of.index(day.Date)] = r.ByDate[of.index(day.Date)].plus(day)
		r.ByTurbine[day.Turbine] = r.ByTurbine[day.Turbine].plus(day)
		if alone := (Totals{}).plus(day); alone.Wind.Count == 0 || alone.Output.Count == 0 {
			continue
		}
		r.ByWind[math.Round(*day.Wind)] = r.ByWind[math.Round(*day.Wind)].plus(day)
		if seen++; seen <= maxSample {
			r.Sample = append(r.Sample, day)
		} else if i := random.IntN(seen); i < maxSample { // each day has the same chance to stay
			r.Sample[i] = day
		}
	}
	return r, nil
}

// WriteCSV streams a selection's rows, in a form that Excel reads as UTF-8.
func (s *Service) WriteCSV(ctx context.Context, w io.Writer, of Selection) error {
	out := csv.NewWriter(w)
	if err := out.Write([]string{"\uFEFFfarm", "turbine", "date", "output_kwh", "theory_kwh", "wind_m_s", "faults", "downtime_h"}); err != nil {
		return err
	}
	for d, err := range s.Days(ctx, of) {
		if err == nil {
			err = out.Write([]string{
				noFormula(d.Farm), strconv.Itoa(d.Turbine), d.Date.Format(time.DateOnly),
				decimal(d.Output), decimal(d.Theory), decimal(d.Wind), decimal(d.Faults), decimal(d.Downtime),
			})
		}
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// noFormula keeps a spreadsheet from running stored text.
func noFormula(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}

func decimal(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}
