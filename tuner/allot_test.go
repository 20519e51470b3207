package tuner

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
)

// slowScript makes each trial take a few seconds of a synctest bubble's clock.
func slowScript(t *testing.T) *script {
	d := newScript(t)
	d.sleeps, d.seconds = true, func(space.Schedule) float64 { return 0.5 }
	return d
}

func weighing(weight float64, p *Problem) *Problem {
	p.Weight = weight
	return p
}

func TestALongBudgetIsUsedUpAndSharedByWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, started := slowScript(t), time.Now()
		o := d.tuneAll(t.Context(), Options{Budget: 30 * time.Minute, Strategy: "random"},
			weighing(1, d.problem("light", tiles(900))), weighing(3, d.problem("heavy", tiles(900))), weighing(100, d.problem("tiny", tiles(3)))).Outcomes
		if used := time.Since(started); used < 29*time.Minute || used > 30*time.Minute+6*time.Second {
			t.Errorf("used %v of 30 minutes", used)
		}
		if ratio := o[1].Seconds / o[0].Seconds; ratio < 2.3 || ratio > 3.9 || o[2].Trials != 3 || o[2].Seconds > 30 {
			t.Errorf("weights of 1, 3 and 100 got %.0f, %.0f and %.0f s", o[0].Seconds, o[1].Seconds, o[2].Seconds)
		}
		for _, one := range o {
			if !one.Winner.Fresh {
				t.Errorf("%s ended without a final", one.Workload)
			}
		}
	})
}

func TestTimeGoesToTheProblemThatStillImproves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := slowScript(t)
		d.seconds = func(s space.Schedule) float64 {
			if _, improves := s["slope"]; improves {
				return 0.9 * math.Pow(float64(s["tile"].Int()), -0.15)
			}
			return 0.5
		}
		flat, sloping := d.problem("flat", tiles(900)), d.problem("sloping", tiles(900), space.Knob{Name: "slope", Values: ints(1)})
		// The second run knows the first only from the database.
		for range 2 {
			o := d.tuneAll(t.Context(), Options{Budget: 10 * time.Minute, Strategy: "exhaustive"}, flat, sloping).Outcomes
			if o[1].Seconds < 3*o[0].Seconds || o[0].Trials < fewTrials {
				t.Errorf("the flat problem got %.0f s and has %d trials, and the improving one got %.0f s", o[0].Seconds, o[0].Trials, o[1].Seconds)
			}
		}
	})
}

// stalling is a device on which the reference of some problems, or the trial of some tiles, takes an hour.
type stalling struct {
	*script
	problem, tile string
}

func stall(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Hour):
	}
	return ctx.Err()
}

func (s stalling) Begin(ctx context.Context, p *Problem, seed int64) (Session, error) {
	if p.Workload == s.problem {
		return nil, stall(ctx)
	}
	_, err := s.script.Begin(ctx, p, seed)
	return s, err
}

func (s stalling) Trial(ctx context.Context, b *measure.Binary, timing measure.Timing) (measure.Result, error) {
	if b.Program.Source == s.tile {
		return measure.Result{}, stall(ctx)
	}
	return s.script.Trial(ctx, b, timing)
}

func TestAShortBudgetEndsEvenAReference(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, started, said := newScript(t), time.Now(), ""
		summary, err := Tune(t.Context(), d.db, stalling{script: d, problem: "a"}, []*Problem{d.problem("a", tiles(9)), d.problem("b", tiles(9))},
			Options{Budget: time.Second, Notify: func(message string) { said += message }})
		must(t, err)
		if used := time.Since(started); used > 2100*time.Millisecond || summary.Interrupted || summary.Outcomes[0].Error != "" || !strings.Contains(said, "before 2 of") {
			t.Errorf("used %v, said %q, and gave %+v", used, said, summary)
		}
	})
}

func TestAnEndTimeCutsATrialOffBlamelessAndLeavesTimeForTheFinal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newScript(t)
		d.sleeps = true
		end := time.Now().Add(time.Minute)
		summary, err := Tune(t.Context(), d.db, stalling{script: d, tile: "tile=6"}, []*Problem{d.problem("p", tiles(99))},
			Options{Until: end, Budget: time.Hour, Strategy: "exhaustive"})
		must(t, err)
		if o := summary.Outcomes[0]; time.Since(end).Abs() > 4*time.Second || o.Trials != 5 || o.Failed != 0 || !o.Winner.Fresh {
			t.Errorf("ended %v after the end time with %+v", time.Since(end), o)
		}
	})
}

// watched tells whether a session of its own began while another device had one.
type watched struct {
	*script
	besideAnother *atomic.Bool
	all           *atomic.Int32
}

func (w watched) Begin(ctx context.Context, p *Problem, seed int64) (Session, error) {
	if w.all.Add(1) > 1 {
		w.besideAnother.Store(true)
	}
	_, err := w.script.Begin(ctx, p, seed)
	return w, err
}

func (w watched) Close() {
	w.all.Add(-1)
	w.script.Close()
}

func TestGPUsWorkSideBySideAndTheCPUAloneWithinOneBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			assignments  []Assignment
			sessions     atomic.Int32
			onGPU, onCPU atomic.Bool
		)
		db, started := newScript(t).db, time.Now()
		for _, name := range []string{"cuda:0", "cuda:1", "cpu"} {
			d := slowScript(t)
			device := watched{d, &onCPU, &sessions}
			if d.info.ID = name; name != "cpu" {
				d.info.Target, device.besideAnother = compiler.Target{Arch: "sm_90"}, &onGPU
			}
			assignments = append(assignments, Assignment{name, device, []*Problem{d.problem("p", tiles(900))}})
		}
		summary, err := TuneAll(t.Context(), db, assignments, nil, Options{Budget: 4 * time.Minute, Strategy: "random"})
		must(t, err)
		if used := time.Since(started); used > 246*time.Second || onCPU.Load() || !onGPU.Load() {
			t.Errorf("used %v; beside another: the CPU %v, a GPU %v", used, onCPU.Load(), onGPU.Load())
		}
		for _, o := range summary.Outcomes {
			if math.Abs(o.Seconds-120) > 20 {
				t.Errorf("%s got %.0f s, want about 120", o.Device, o.Seconds)
			}
		}
	})
}

func TestBalanceIsEvenAndRepeatsItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		weights, allOnOne, parts := map[string]float64{}, map[string]int{}, 1+random.IntN(5)
		var names []string
		for i := range parts + random.IntN(20) {
			names = append(names, fmt.Sprint(i))
			weights[names[i]], allOnOne[names[i]] = float64(1+random.IntN(4)), 0
		}
		for _, homes := range []map[string]int{nil, allOnOne} {
			owners, loads, total := balance(weights, names, parts, homes), make([]float64, parts), 0.0
			for name, again := range balance(weights, names, parts, owners) {
				if loads[again], total = loads[again]+weights[name], total+weights[name]; again != owners[name] {
					t.Fatalf("%v in %d parts: %s moved", weights, parts, name)
				}
			}
			for _, load := range loads {
				if load >= total/float64(parts)+4 {
					t.Fatalf("%v in %d parts: loads %v", weights, parts, loads)
				}
			}
		}
	}
}
