package windfarm

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/apps/internal/tables"
	"github.com/widerow/widerow/schema"
)

type sampleDay struct {
	Day
	Lost                                          float64 `widerow:"userate.power"`
	Unpower, Coup, Used, Running, Stopped, Repair float64
}

// AddSamples stores a simulated 2015 for three farms of ten 2 MW turbines.
func AddSamples(ctx context.Context, space tables.Space) error {
	var table *schema.Table[sampleDay]
	if err := tables.Open(ctx, space, "kpi", &table); err != nil {
		return err
	}
	var farms errgroup.Group
	for farm := 1; farm <= 3; farm++ {
		farms.Go(func() error { return table.Put(ctx, simulateYear(farm)...) })
	}
	return farms.Wait()
}

func simulateYear(farm int) (days []sampleDay) {
	random, weather := rand.New(rand.NewPCG(uint64(farm), 2015)), 0.0
	for date := time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() == 2015; date = date.AddDate(0, 0, 1) {
		weather = 0.75*weather + 1.5*random.NormFloat64()
		season := 1.3 * math.Cos(2*math.Pi*float64(date.YearDay()-20)/365)
		faultRate := 0.06
		if season+weather > 4 { // gales break things
			faultRate = 0.45
		}
		for turbine := 1; turbine <= 10; turbine++ {
			wind, faults, down := max(0.5, 7.6-0.3*float64(farm)+season+weather+0.5*random.NormFloat64()), 0.0, 0.0
			if random.Float64() < faultRate {
				faults, down = float64(1+random.IntN(3)), tenths(min(24, 0.5+7*random.ExpFloat64()))
			}
			theory := 48000 / (1 + math.Exp((8.3-wind)/1.3))
			output := theory * (1 - down/24) * (0.86 + 0.12*random.Float64())
			idle := tenths((24 - down) / (1 + math.Exp(wind-3)))
			days = append(days, sampleDay{
				Day:  Day{Key{fmt.Sprint("F", farm), turbine, date}, new(tenths(output)), new(tenths(theory)), new(tenths(wind)), &faults, &down},
				Lost: tenths(theory * down / 24), Unpower: tenths(theory - output), Coup: tenths(100 * output / theory),
				Used: tenths(60 + output/150), Running: tenths(24 - down - idle), Stopped: idle, Repair: down,
			})
		}
	}
	return days
}

func tenths(v float64) float64 { return math.Round(v*10) / 10 }
