package tuner

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

func (d *script) goal(objectives string, limits ...string) store.Goal {
	goal, err := store.ParseGoal(strings.Fields(objectives), limits)
	must(d.t, err)
	return goal
}

func (d *script) best(selection report.Selection) *report.Winner {
	d.t.Helper()
	winners, err := report.Winners(d.db, selection)
	must(d.t, err)
	return winners[0]
}

// A script's scratch is 100 bytes for each tile, so faster is always larger.
func TestTheWinnerKeepsToTheLimitsOfItsLastRun(t *testing.T) {
	d := newScript(t)
	p := d.problem("p", tiles(12))
	if o := d.tune(Options{Goal: d.goal("", "scratch<=500")}, p); tileOf(o) != 5 || !o.Winner.Fresh || o.Trials != 12 {
		t.Errorf("tile %d won: %+v", tileOf(o), o)
	}
	if d.tune(Options{Goal: d.goal("", "scratch<=500")}, p); len(d.timed)+d.retimed > 0 {
		t.Errorf("the second run timed %v, and %d again", d.timed, d.retimed)
	}
	for limits, want := range map[string]int64{"": 5, "none": 12, "scratch<400": 3, "scratch<=1KiB time<=1.2ms": 10} {
		if w := d.best(report.Selection{Limits: strings.Fields(limits)}); w.Schedule["tile"].Int() != want {
			t.Errorf("within %q the best is %s, want tile %d", limits, w.Schedule, want)
		}
	}
	if o := d.tune(Options{Goal: d.goal("", "scratch<=50")}, p); o.Winner != nil {
		t.Errorf("%s won, though it is over the limit", o.Winner.Schedule)
	}
	if o := d.tune(Options{}, p); tileOf(o) != 12 || !o.Winner.Fresh || len(d.timed) > 0 {
		t.Errorf("without limits tile %d won, after timing %v", tileOf(o), d.timed)
	}
}

func TestTheFirstObjectivePicksTheWinnerAndAllShapeTheFront(t *testing.T) {
	d := newScript(t)
	d.seconds = func(s space.Schedule) float64 { return []float64{5, 6, 3, 4, 1, 2}[s["tile"].Int()-1] * 1e-3 }
	p := d.problem("p", tiles(6))
	o := d.tune(Options{Goal: d.goal("time scratch")}, p)
	var front []int64
	for _, point := range o.Winner.Front.Points {
		front = append(front, point.Schedule["tile"].Int())
	}
	if tileOf(o) != 5 || !slices.Equal(front, []int64{5, 3, 1}) {
		t.Errorf("tile %d won, and the front is %v", tileOf(o), front)
	}
	if o := d.tune(Options{Goal: d.goal("scratch", "time<=4.5ms")}, p); tileOf(o) != 3 || !o.Winner.Fresh {
		t.Errorf("tile %d won: %+v", tileOf(o), o.Winner)
	}
}

func TestALimitSteersTheSearch(t *testing.T) {
	d := newScript(t)
	d.tune(Options{Trials: 30, Goal: d.goal("", "scratch<=4000")}, d.problem("p", tiles(1000)))
	if within := slices.DeleteFunc(d.trials(), func(t store.Trial) bool { return *t.ScratchBytes > 4000 }); len(within) < 8 {
		t.Errorf("%d of 30 trials were within a limit that 4%% of the space keeps", len(within))
	}
}

// metered is a script with an energy counter. Tile 3 takes least.
type metered struct {
	*script
	readings int
}

func (*metered) CheckEnergy() error { return nil }

func (m *metered) Begin(ctx context.Context, p *Problem, seed int64) (Session, error) {
	_, err := m.script.Begin(ctx, p, seed)
	return m, err
}

func (m *metered) Energy(_ context.Context, b *measure.Binary) (measure.Result, error) {
	m.readings++
	off := float64(scheduleIn(b.Program)["tile"].Int() - 3)
	return measure.Result{Status: measure.StatusOK, Joules: 1 + off*off}, nil
}

func TestEnergyIsMeasuredOnceAndOnlyWhenAskedFor(t *testing.T) {
	d := newScript(t)
	m, p := &metered{script: d}, d.problem("p", tiles(6))
	if _, err := Tune(t.Context(), d.db, d, []*Problem{p}, Options{Goal: d.goal("energy")}); err == nil {
		t.Error("a device without a counter took energy as an objective")
	}
	_, err := Tune(t.Context(), d.db, m, []*Problem{p}, Options{Trials: 4})
	must(t, err)
	if slices.ContainsFunc(d.trials(), func(t store.Trial) bool { return t.EnergyJ != nil }) {
		t.Error("a trial has an energy that was not measured")
	}
	for range 2 {
		summary, err := Tune(t.Context(), d.db, m, []*Problem{p}, Options{Goal: d.goal("energy time")})
		must(t, err)
		if o := summary.Outcomes[0]; tileOf(o) != 3 || *o.Winner.EnergyJ != 1 || m.readings != 6 {
			t.Errorf("tile %d won after %d readings", tileOf(o), m.readings)
		}
	}
}

func TestRelatedResultsSteerTheSearchButAreMeasuredAgain(t *testing.T) {
	for name, change := range map[string]func(d *script, p *Problem){
		"size":    func(_ *script, p *Problem) { p.Sizes = store.Sizes{"n": 2} },
		"device":  func(d *script, _ *Problem) { d.info.Name = "other chip" },
		"version": func(_ *script, p *Problem) { p.GraphHash = "edited" },
		"generator": func(d *script, p *Problem) {
			p.Generator, d.source = "2", func(s space.Schedule) (string, error) { return s.String() + ",version=2", nil }
		},
	} {
		for _, cold := range []bool{false, true} {
			d := newScript(t)
			d.seconds = func(s space.Schedule) float64 {
				return map[bool]float64{true: 1e-3, false: 2e-3}[s["tile"].Int() == 77]
			}
			p := d.problem("p", tiles(90))
			d.tune(Options{Strategy: "exhaustive"}, p)
			change(d, p)
			o := d.tune(Options{Trials: 4, NoWarmStart: cold}, p)
			if found := tileOf(o) == 77; found == cold || len(d.timed) != 4 || (len(o.WarmStart) == 0) != cold {
				t.Errorf("another %s, cold %v: timed %v after a warm start from %v", name, cold, d.timed, o.WarmStart)
			}
			before := d.timed
			d.tune(Options{Trials: 12, NoWarmStart: cold}, p)
			if len(d.timed) != 8 || slices.ContainsFunc(d.timed, func(s string) bool { return slices.Contains(before, s) }) {
				t.Errorf("another %s: after %v, a total of 12 timed %v", name, before, d.timed)
			}
		}
	}
}

func TestAnInterruptedBudgetGoesOnWithWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newScript(t)
		d.sleeps, d.seconds = true, func(space.Schedule) float64 { return 0.03 }
		p, options := d.problem("p", tiles(5000)), Options{Budget: time.Minute, Strategy: "random", Command: "tune p"}
		var seen []string
		spends := func(limit, least, most time.Duration) Outcome {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			started := time.Now()
			o := d.tuneAll(ctx, options, p).Outcomes[0]
			if used := time.Since(started); used < least || used > most {
				t.Errorf("used %v, want %v to %v", used, least, most)
			}
			// The trial in flight at an interrupt is not stored.
			stored := d.timed[:o.New]
			if slices.ContainsFunc(stored, func(s string) bool { return slices.Contains(seen, s) }) {
				t.Error("a stored trial was timed again")
			}
			seen = append(seen, stored...)
			time.Sleep(time.Hour) // costs nothing
			return o
		}
		spends(20*time.Second, 20*time.Second, 21*time.Second)
		spends(15*time.Second, 15*time.Second, 16*time.Second)
		if o := spends(time.Hour, 17*time.Second, 26*time.Second); !o.Winner.Fresh || o.Trials != len(seen) {
			t.Errorf("the last part ended with %+v", o)
		}
		spends(time.Hour, 40*time.Second, 62*time.Second) // a finished command starts a new budget
	})
}
