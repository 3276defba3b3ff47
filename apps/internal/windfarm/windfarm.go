// Package windfarm reports on the daily figures of wind turbines. It only reads,
// so it can run on a table that a migration keeps up to date.
package windfarm

import (
	"cmp"
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// Schema describes the table.
//
//go:embed schema.yaml
var Schema []byte

const maxDays = 3660

// Key names one turbine's day.
type Key struct {
	Farm    string    `widerow:"farmid"`
	Turbine int       `widerow:"turbineid"`
	Date    time.Time `widerow:"vtime"`
}

// Day is a turbine's figures for a day. Each is nil if it was not reported.
type Day struct {
	Key
	Output   *float64 `widerow:"gpower.power"`     // kWh
	Theory   *float64 `widerow:"gpower.theory"`    // kWh
	Wind     *float64 `widerow:"gpower.windspeed"` // m/s
	Faults   *float64 `widerow:"userate.num"`
	Downtime *float64 `widerow:"userate.time"` // hours
}

// plannedDay is a Day under the names that widerow migrate plan keeps from MySQL.
type plannedDay struct {
	Key
	Output   *float64 `widerow:"gpower.value"`
	Theory   *float64 `widerow:"gpower.theory"`
	Wind     *float64 `widerow:"gpower.windspeed"`
	Faults   *float64 `widerow:"userate.faults"`
	Downtime *float64 `widerow:"userate.downtime"`
}

// Selection is some turbines of one farm, from one day to another, both included.
type Selection struct {
	Farm     string
	Turbines []int
	From, To time.Time
}

func (s Selection) days() int { return s.index(s.To) + 1 }

func (s Selection) index(day time.Time) int { return int(day.Sub(s.From).Hours() / 24) }

func (s Selection) check() error {
	return cmp.Or(
		rule.Require(!s.To.Before(s.From), "The first day is after the last. Swap them."),
		rule.Require(s.days() <= maxDays, "Choose at most ten years at a time."))
}

// Service reads a table of figures.
type Service struct {
	table string
	find  func(context.Context, schema.Query) iter.Seq2[Day, error]
}

// Open opens a table by its full name.
func Open(ctx context.Context, db store.Store, table string) (*Service, error) {
	s, err := openAs[Day](ctx, db, table)
	if !errors.Is(err, store.ErrInvalid) {
		return s, err
	}
	if s, planned := openAs[plannedDay](ctx, db, table); planned == nil {
		return s, nil
	}
	return nil, fmt.Errorf("table %q does not hold wind-farm figures: it needs the key (farmid, turbineid, vtime) and the columns "+
		"gpower.power, gpower.theory, gpower.windspeed, userate.num and userate.time, as in examples/schemas/windfarm.yaml", table)
}

func openAs[T Day | plannedDay](ctx context.Context, db store.Store, name string) (*Service, error) {
	table, err := schema.Open[T](ctx, db, name)
	if err != nil {
		return nil, err
	}
	return &Service{name, func(ctx context.Context, q schema.Query) iter.Seq2[Day, error] {
		return func(yield func(Day, error) bool) {
			table.All(ctx, q)(func(row T, err error) bool { return yield(Day(row), err) })
		}
	}}, nil
}

// Farms lists the farms, with one seek for each.
func (s *Service) Farms(ctx context.Context) (farms []string, _ error) {
	for day, err := range s.find(ctx, schema.Query{Distinct: "farmid"}) {
		if err != nil {
			return nil, err
		}
		farms = append(farms, day.Farm)
	}
	slices.Sort(farms)
	return farms, nil
}

// Turbines lists a farm's turbines, and the last day on which any reported.
func (s *Service) Turbines(ctx context.Context, farm string) (turbines []int, last time.Time, _ error) {
	for day, err := range s.find(ctx, schema.Query{Where: "farmid = ?", Args: []any{farm}, Distinct: "turbineid", Reverse: true}) {
		if err != nil {
			return nil, last, err
		}
		if turbines = append(turbines, day.Turbine); day.Date.After(last) {
			last = day.Date
		}
	}
	slices.Sort(turbines)
	return turbines, last, nil
}

// Days streams a selection's rows. The store reads one key range for each turbine.
func (s *Service) Days(ctx context.Context, of Selection) iter.Seq2[Day, error] {
	return s.find(ctx, schema.Where("farmid = ? and turbineid in (?) and vtime between ? and ?", of.Farm, of.Turbines, of.From, of.To))
}

// OnDay returns each farm's totals for a day, through the index by_day.
func (s *Service) OnDay(ctx context.Context, date time.Time) (map[string]Totals, error) {
	farms := map[string]Totals{}
	for day, err := range s.find(ctx, schema.Where("vtime = ?", date)) {
		if err != nil {
			return nil, err
		}
		farms[day.Farm] = farms[day.Farm].plus(day)
	}
	return farms, nil
}
