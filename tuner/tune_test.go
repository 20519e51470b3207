package tuner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

func tileOf(o Outcome) int64 { return o.Winner.Schedule["tile"].Int() }

func TestTheBestWinsThoughItComesFirstWhileTheDeviceIsSlow(t *testing.T) {
	d := newScript(t)
	d.seconds = func(s space.Schedule) float64 { return min(1e-3*float64(s["tile"].Int()), 1.1e-3) }
	d.slowdown = func(clock float64) float64 {
		if clock < 0.15 {
			return 1.3
		}
		return 1
	}
	if o := d.tune(Options{Strategy: "exhaustive"}, d.problem("p", tiles(40))); tileOf(o) != 1 || o.Winner.Median != 1000 {
		t.Errorf("tile %d won at %v µs, want tile 1 at 1000", tileOf(o), o.Winner.Median)
	}
}

func TestOneOf500ThatIs3PercentBetterIsPickedThrough5PercentNoise(t *testing.T) {
	for seed := range int64(3) {
		d := newScript(t)
		best := 100 + 150*seed
		d.noise, d.random = 0.05, rand.New(rand.NewPCG(uint64(seed), 7))
		d.seconds = func(s space.Schedule) float64 {
			if s["tile"].Int() == best {
				return 0.97e-3
			}
			return 1e-3
		}
		o := d.tune(Options{Strategy: "exhaustive"}, d.problem("p", tiles(500)))
		searched := d.trials()[slices.IndexFunc(d.trials(), func(t store.Trial) bool { return t.Schedule == keyOf(o.Winner.Schedule) })]
		if tileOf(o) != best || !o.Winner.Fresh || o.Winner.Median == searched.Median || math.Abs(o.Winner.Median-970) > 20 {
			t.Errorf("seed %d: tile %d won at %v µs (%v in the search), want tile %d near 970", seed, tileOf(o), o.Winner.Median, searched.Median, best)
		}
	}
}

func TestASecondRunRepeatsNothingAndAHigherTotalOnlyAdds(t *testing.T) {
	for _, strategy := range space.Strategies() {
		d := newScript(t)
		d.noise = 0.02
		p := d.problem("p", tiles(200), registerize)
		first := d.tune(Options{Trials: 12, Strategy: strategy}, p)
		measured := slices.Clone(d.timed)
		if first.Trials != 12 || measured[0] != p.Default.String() {
			t.Errorf("%s: %d trials, starting with %s", strategy, first.Trials, measured[0])
		}
		second := d.tune(Options{Trials: 12, Strategy: strategy, Seed: 5}, p)
		if len(d.built)+len(d.timed)+d.retimed > 0 || second.Winner.Median != first.Winner.Median {
			t.Errorf("%s: the second run built %v, timed %v and timed %d again", strategy, d.built, d.timed, d.retimed)
		}
		third := d.tune(Options{Trials: 20, Strategy: strategy}, p)
		if third.Trials != 20 || len(d.timed) != 8 || slices.ContainsFunc(d.timed, func(s string) bool { return slices.Contains(measured, s) }) {
			t.Errorf("%s: after %v, a total of 20 timed %v", strategy, measured, d.timed)
		}
	}
}

func TestResultsAreReusedOnlyIfNothingThatMattersChanged(t *testing.T) {
	for name, c := range map[string]struct {
		change func(d *script, p *Problem)
		want   int
	}{
		"compiler":             {func(d *script, _ *Problem) { d.info.Compiler = "cc 2" }, 4},
		"flags":                {func(d *script, _ *Problem) { d.info.Flags = "-O0" }, 4},
		"driver":               {func(d *script, _ *Problem) { d.info.Driver = "2" }, 4},
		"device":               {func(d *script, _ *Problem) { d.info.Name = "other chip" }, 4},
		"device of that name":  {func(d *script, _ *Problem) { d.info.ID = "second" }, 4},
		"method":               {func(d *script, _ *Problem) { d.info.Method = "other" }, 4},
		"cache":                {func(d *script, _ *Problem) { d.info.Cache = measure.Cold }, 4},
		"sizes":                {func(_ *script, p *Problem) { p.Sizes = store.Sizes{"n": 2} }, 4},
		"data":                 {func(_ *script, p *Problem) { p.DataHash = "real" }, 4},
		"graph":                {func(_ *script, p *Problem) { p.GraphHash = "edited" }, 4},
		"the tuner, no source": {func(_ *script, p *Problem) { p.Generator = "2" }, 0},
		"the winner's source": {func(d *script, p *Problem) {
			p.Generator = "2"
			d.source = func(s space.Schedule) (string, error) { return strings.Replace(s.String(), "=4", "=4,new=1", 1), nil }
		}, 1},
	} {
		d := newScript(t)
		p := d.problem("p", tiles(4))
		d.tune(Options{Trials: 4}, p)
		c.change(d, p)
		if o := d.tune(Options{Trials: 4}, p); len(d.timed) != c.want || o.Trials != 4 || tileOf(o) != 4 || !o.Winner.Fresh {
			t.Errorf("%s changed: timed %v, want %d of them; %+v", name, d.timed, c.want, o)
		}
	}
}

func TestGoingBackToAnEarlierGeneratorRevivesItsTrials(t *testing.T) {
	d := newScript(t)
	p := d.problem("p", tiles(4))
	d.tune(Options{}, p)
	p.Generator, d.source = "2", func(s space.Schedule) (string, error) { return s.String() + ",new=1", nil }
	d.tune(Options{}, p)
	p.Generator, d.source = "1", nil
	if o := d.tune(Options{}, p); len(d.timed) != 0 || o.Trials != 4 || !o.Winner.Fresh {
		t.Errorf("timed %v; %+v", d.timed, o)
	}
}

func TestAddingAValueCostsOneMeasurement(t *testing.T) {
	d := newScript(t)
	narrowed := func(values string) *Problem {
		p := d.problem("p", space.Knob{Name: "tile", Values: ints(32, 64, 128, 256)})
		must(t, narrow([]*Problem{p}, []string{"tile=" + values}))
		return p
	}
	d.tune(Options{}, narrowed("32,64"))
	if o := d.tune(Options{}, narrowed("32,64,128")); !slices.Equal(d.timed, []string{"tile=128"}) || tileOf(o) != 128 {
		t.Errorf("timed %v, and tile %d won", d.timed, tileOf(o))
	}
	if o := d.tune(Options{}, narrowed("64")); len(d.timed) != 0 || tileOf(o) != 64 {
		t.Errorf("pinned to 64: timed %v, and tile %d won", d.timed, tileOf(o))
	}
	studies, err := d.db.LatestStudies(nil)
	must(t, err)
	if standing, err := d.db.Standing(studies[0], false); err != nil || standing.Winner.Trial.Schedule != `{"tile":128}` {
		t.Errorf("the pinned run displaced the overall winner: %+v, %v", standing.Winner, err)
	}
}

func TestThreeValidPointsEndAnyStrategy(t *testing.T) {
	for _, strategy := range space.Strategies() {
		d := newScript(t)
		p := d.problem("p", tiles(50))
		var err error
		p.Space, err = space.New(p.Space.Knobs(), []space.Constraint{{
			Name: "rare", Knobs: []string{"tile"}, Holds: func(v []space.Value) bool { return v[0].Int()%20 == 1 },
		}})
		must(t, err)
		d.tune(Options{Trials: 100, Strategy: strategy}, p)
		if slices.Sort(d.timed); !slices.Equal(d.timed, []string{"tile=1", "tile=21", "tile=41"}) {
			t.Errorf("%s timed %v", strategy, d.timed)
		}
		if d.tune(Options{Trials: 100, Strategy: strategy}, p); len(d.built)+d.retimed > 0 {
			t.Errorf("%s went on after the space was spent", strategy)
		}
	}
}

func TestEachFailureCostsOneTrialAndIsNotRepeated(t *testing.T) {
	d := newScript(t)
	fates := []measure.Status{"crash", "ok", "timeout", "wrong", "compile_error", "illegal", "lowering_error", "ok"}
	d.status = func(s space.Schedule, _ bool) measure.Status { return fates[s["tile"].Int()-1] }
	d.source = func(s space.Schedule) (string, error) {
		return s.String(), map[int64]error{6: &compiler.IllegalError{}, 7: errors.New("a bug")}[s["tile"].Int()]
	}
	p := d.problem("p", tiles(8))
	o := d.tune(Options{Strategy: "exhaustive"}, p)
	var got []measure.Status
	for _, trial := range d.trials() {
		got = append(got, measure.Status(trial.Status))
	}
	if !slices.Equal(got, fates) || o.Failed != 6 || tileOf(o) != 8 || o.Winner.OverDefault != nil {
		t.Errorf("statuses %v, outcome %+v", got, o)
	}
	if d.tune(Options{Strategy: "exhaustive"}, p); len(d.built) > 0 {
		t.Errorf("the second run built %v", d.built)
	}
}

func TestFinalistsThatFailWhenRunAgainDoNotWin(t *testing.T) {
	d := newScript(t)
	d.status = func(s space.Schedule, again bool) measure.Status {
		if again && s["tile"].Int() > 4 {
			return measure.StatusWrong
		}
		return measure.StatusOK
	}
	if o := d.tune(Options{}, d.problem("p", tiles(9))); tileOf(o) != 4 || o.Failed != 5 || !o.Winner.Fresh {
		t.Errorf("tile %d won: %+v", tileOf(o), o)
	}
}

func TestEqualSourcesAreBuiltOnceAndEqualCodeIsTimedOnce(t *testing.T) {
	d := newScript(t)
	d.source = func(s space.Schedule) (string, error) {
		return fmt.Sprintf("tile=%d,registerize=%s", (s["tile"].Int()+1)/2, s["registerize"]), nil
	}
	d.code = func(s space.Schedule) string { return s["tile"].String() }
	o := d.tune(Options{Strategy: "exhaustive"}, d.problem("p", tiles(6), registerize))
	ties := len(slices.DeleteFunc(d.trials(), func(t store.Trial) bool { return t.SameAs == 0 }))
	if o.Trials != 12 || len(d.built) != 6 || len(d.timed) != 3 || ties != 9 || o.Winner.Registerization.String() != "tie (same code)" {
		t.Errorf("%d trials and %d ties; built %v; timed %v; registerization %v", o.Trials, ties, d.built, d.timed, o.Winner.Registerization)
	}
}

func TestTheWinnersTwinIsMeasuredWithinTheTotal(t *testing.T) {
	for _, bought := range []float64{2, 0.5} {
		d := newScript(t)
		d.seconds = func(s space.Schedule) float64 {
			seconds := 1e-3 + 1/float64(1000*s["tile"].Int())
			if s["registerize"].Bool() {
				return seconds / bought
			}
			return seconds
		}
		o := d.tune(Options{Trials: 6, Strategy: "random"}, d.problem("p", tiles(1000), registerize))
		if gain := o.Winner.Registerization; o.Trials != 6 || gain == nil || math.Abs(gain.Speedup-bought) > 1e-6 || gain.Tie {
			t.Errorf("%d trials, and registerization bought %v, want %v", o.Trials, gain, bought)
		}
	}
}

func TestOneBrokenWorkloadDoesNotStopTheOthers(t *testing.T) {
	d := newScript(t)
	d.refuse = func(p *Problem) error { return map[string]error{"a": errors.New("all NaN")}[p.Workload] }
	outcomes := d.tuneAll(t.Context(), Options{}, d.problem("a", tiles(3)), d.problem("b", tiles(3))).Outcomes
	if outcomes[0].Error != "all NaN" || outcomes[0].Trials != 0 || outcomes[1].Winner == nil {
		t.Errorf("got %+v", outcomes)
	}
}

func TestAnInterruptKeepsResultsBlamesNoScheduleAndResumes(t *testing.T) {
	d := newScript(t)
	ctx, interrupt := context.WithCancel(t.Context())
	d.status = func(space.Schedule, bool) measure.Status {
		if len(d.timed) == 4 {
			interrupt()
			return measure.StatusCrash
		}
		return measure.StatusOK
	}
	p := d.problem("p", tiles(20))
	summary := d.tuneAll(ctx, Options{Trials: 10}, p)
	if o := summary.Outcomes[0]; !summary.Interrupted || o.Trials != 3 || o.Failed != 0 || o.Winner == nil || o.Winner.Fresh {
		t.Fatalf("got %+v", summary)
	}
	d.status = nil
	if o := d.tune(Options{Trials: 10}, p); o.New != 7 || !o.Winner.Fresh {
		t.Errorf("resumed: %+v", o)
	}
}

// The clock of a synctest bubble moves only when the scripted device sleeps.
func TestTheBudgetIsSharedAndWhatOneLeavesGoesToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newScript(t)
		d.sleeps, d.seconds = true, func(s space.Schedule) float64 { return 0.02 + 0.02/float64(s["tile"].Int()) }
		started := time.Now()
		o := d.tuneAll(t.Context(), Options{Budget: time.Minute, Strategy: "random"},
			d.problem("a", tiles(5000)), d.problem("b", tiles(5000)), d.problem("tiny", tiles(2))).Outcomes
		if used := time.Since(started); used < 48*time.Second || used > 62*time.Second {
			t.Errorf("used %v of a minute", used)
		}
		if o[0].Trials < 45 || o[1].Trials < 45 || o[2].Trials != 2 || !o[0].Winner.Fresh || !o[1].Winner.Fresh {
			t.Errorf("got %+v", o)
		}
	})
}
