package space_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/space"
)

type measure func(space.Schedule) space.Result

func timed(s space.Schedule, time float64) space.Result {
	return space.Result{Schedule: s, Metrics: map[string]float64{space.Time: time}}
}

// bowl takes 1 where the knob ki is (3i + 2) mod 10, and longer the further away.
func bowl(s space.Schedule) space.Result {
	time := 1.0
	for i := range len(s) {
		time += math.Pow(s[fmt.Sprint("k", i)].Float()-float64((3*i+2)%10), 2) / 20
	}
	return timed(s, time)
}

// explore runs a search and fails the test if it proposes a schedule that is invalid or not new.
func explore(t testing.TB, s *space.Space, strategy string, options space.Options, trials, batch int, f measure) (found []space.Result) {
	t.Helper()
	search, seen := must(space.NewSearch(s, strategy, options)), map[string]bool{}
	for {
		proposals := search.Ask(min(batch, trials-len(found)))
		if len(proposals) == 0 {
			return found
		}
		for _, schedule := range proposals {
			if err := s.Check(schedule); err != nil || seen[schedule.String()] {
				t.Fatalf("%s proposed %s again or wrongly: %v", strategy, schedule, err)
			}
			seen[schedule.String()] = true
			found = append(found, f(schedule))
			search.Tell(found[len(found)-1])
		}
	}
}

func fastest(results []space.Result, limits ...space.Limit) float64 {
	best := math.Inf(1)
	for _, r := range results {
		if !r.Failed && r.Within(limits) {
			best = min(best, r.Metrics[space.Time])
		}
	}
	return best
}

func digitSpace(n int) *space.Space {
	knobs, _ := digits(n)
	return must(space.New(knobs, nil))
}

// overSeeds averages a figure over five searches.
func overSeeds(t *testing.T, s *space.Space, strategy string, options space.Options, trials int, f measure, figure func([]space.Result) float64) (mean float64) {
	for options.Seed = range uint64(5) {
		mean += figure(explore(t, s, strategy, options, trials, 2, f)) / 5
	}
	return mean
}

func bestTime(results []space.Result) float64 { return fastest(results) }

func TestEveryStrategyVisitsASmallSpaceOnceAndStops(t *testing.T) {
	three := must(space.New([]space.Knob{ints("a", 1, 2, 3), ints("b", 1, 2, 3)}, []space.Constraint{pair("less", "a", "b", func(a, b int64) bool { return a < b })}))
	outcomes := []measure{
		func(s space.Schedule) space.Result { return timed(s, 1+s["block"].Float()) },
		func(s space.Schedule) space.Result { return timed(s, 0) },
		func(s space.Schedule) space.Result { return timed(s, math.NaN()) },
		func(s space.Schedule) space.Result { return space.Result{Schedule: s, Failed: true} },
	}
	for _, s := range []*space.Space{three, tiling(), must(space.New(nil, nil))} {
		want, _ := s.Count()
		for _, strategy := range space.Strategies() {
			for i, f := range outcomes {
				if got := explore(t, s, strategy, space.Options{}, 100, 1+i*i*11, f); int64(len(got)) != want.Int64() {
					t.Errorf("%s visited %d of %v schedules", strategy, len(got), want)
				}
			}
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	for _, strategy := range space.Strategies() {
		run := func(seed uint64) string {
			return fmt.Sprint(explore(t, digitSpace(5), strategy, space.Options{Seed: seed}, 40, 3, bowl))
		}
		if first := run(1); first != run(1) || strategy != "exhaustive" && first == run(2) {
			t.Errorf("%s does not follow its seed", strategy)
		}
	}
}

func TestResultsToldUnaskedAreNotProposedAndForeignOnesAreIgnored(t *testing.T) {
	all := slices.Collect(tiling().All())
	for _, strategy := range space.Strategies() {
		search := must(space.NewSearch(tiling(), strategy, space.Options{}))
		for _, text := range []string{"block=7,rows=1,tile=1,unroll=on", "block=32,rows=1,tile=3,unroll=on", "gone=1", ""} {
			search.Tell(timed(must(space.ParseSchedule(text)), 0.1))
		}
		for _, schedule := range slices.Concat(all[1:], all[1:]) {
			search.Tell(timed(schedule, 1))
		}
		if got := search.Ask(10); fmt.Sprint(got) != fmt.Sprint(all[:1]) {
			t.Errorf("%s proposed %v, want only %v", strategy, got, all[0])
		}
	}
}

func TestGuidedStrategiesBeatRandomSearch(t *testing.T) {
	excess := func(strategy string) float64 {
		return overSeeds(t, digitSpace(6), strategy, space.Options{}, 80, bowl, bestTime) - 1
	}
	random := excess("random")
	for strategy, share := range map[string]float64{space.DefaultStrategy: 0.05, "anneal": 0.6, "genetic": 0.6} {
		if got := excess(strategy); got > share*random {
			t.Errorf("%s ends %.3f above the optimum, and random search %.3f", strategy, got, random)
		}
	}
}

func TestTheModelLearnsToAvoidFailures(t *testing.T) {
	mostlyFails := func(s space.Schedule) space.Result {
		r := timed(s, 1)
		r.Failed = s["k0"].Int() > 2
		return r
	}
	failedShare := func(results []space.Result) (share float64) {
		for _, r := range results[20:] {
			if r.Failed {
				share += 1 / float64(len(results)-20)
			}
		}
		return share
	}
	if got := overSeeds(t, digitSpace(5), "", space.Options{}, 50, mostlyFails, failedShare); got > 0.25 {
		t.Errorf("%.2f of later trials failed, where 0.7 of the space does", got)
	}
}

func TestAWarmStartHelpsAcrossScalesAndSpaces(t *testing.T) {
	prior := explore(t, digitSpace(8), "", space.Options{Seed: 9}, 80, 1, func(s space.Schedule) space.Result {
		return timed(s, 1000*bowl(s).Metrics[space.Time]+30*s["k1"].Float())
	})
	prior = append(prior, timed(space.Schedule{"other": space.Int(1)}, 1e-9))
	s := must(digitSpace(8).Narrow("k0", ints("", 1, 3, 5, 7).Values))
	cold := overSeeds(t, s, "", space.Options{}, 14, bowl, bestTime)
	warm := overSeeds(t, s, "", space.Options{Priors: [][]space.Result{nil, prior}}, 14, bowl, bestTime)
	if warm-1 > (cold-1)/3 {
		t.Errorf("best time %.2f warm and %.2f cold", warm, cold)
	}
}

func TestTheCallersFeaturesRevealWhatKnobsHide(t *testing.T) {
	hidden := func(s space.Schedule) float64 {
		return float64((s["k0"].Int()*371 + s["k1"].Int()*613 + s["k2"].Int()*157 + s["k3"].Int()*839) % 1000)
	}
	f := func(s space.Schedule) space.Result { return timed(s, 100+hidden(s)) }
	features := func(s space.Schedule) []float64 {
		if s["k0"].Int() == 9 {
			return nil
		}
		return []float64{100 + hidden(s), 5, math.NaN()}
	}
	meanTime := func(results []space.Result) (mean float64) {
		for _, r := range results[20:] {
			mean += r.Metrics[space.Time] / float64(len(results)-20)
		}
		return mean
	}
	blind := overSeeds(t, digitSpace(4), "", space.Options{}, 40, f, meanTime)
	if seeing := overSeeds(t, digitSpace(4), "", space.Options{Features: features}, 40, f, meanTime); seeing > blind/2 {
		t.Errorf("later trials took %.0f with features and %.0f without", seeing, blind)
	}
}

// tradeOff is faster the more registers k0 takes; the other knobs only do harm away from their best.
func tradeOff(s space.Schedule) space.Result {
	registers, rest := 16*s["k0"].Float(), space.Schedule{}
	for i := range len(s) - 1 {
		rest[fmt.Sprint("k", i)] = s[fmt.Sprint("k", i+1)]
	}
	r := timed(s, bowl(rest).Metrics[space.Time]*200/(56+registers))
	r.Metrics["registers"] = registers
	return r
}

func TestSeveralObjectivesCoverMoreOfTheFront(t *testing.T) {
	options := space.Options{Objectives: []string{space.Time, "registers"}}
	volume := func(results []space.Result) float64 {
		var points [][]float64
		for _, r := range results {
			points = append(points, r.Costs(options.Objectives))
		}
		return space.Hypervolume(points, []float64{5, 160})
	}
	both := overSeeds(t, digitSpace(6), "", options, 80, tradeOff, volume)
	timeOnly := overSeeds(t, digitSpace(6), "", space.Options{}, 80, tradeOff, volume)
	random := overSeeds(t, digitSpace(6), "random", options, 80, tradeOff, volume)
	t.Logf("hypervolume %.0f; %.0f by time alone, %.0f at random", both, timeOnly, random)
	if both < 1.1*max(timeOnly, random) {
		t.Error("searching along the front gained under 10%")
	}
}

func TestALimitSteersTheSearchInsideIt(t *testing.T) {
	limit := must(space.ParseLimit(" Registers <= 48 "))
	within := func(results []space.Result) float64 { return fastest(results, limit) }
	got := overSeeds(t, digitSpace(6), "", space.Options{Limits: []space.Limit{limit}}, 70, tradeOff, within)
	if optimum := 200.0 / (56 + 48); got > 1.15*optimum {
		t.Errorf("best time within the limit is %.2f, and the optimum %.2f", got, optimum)
	}
	_, err := space.ParseLimit("registers>=64")
	wantError(t, err, "registers<=64")
}

func TestHypervolumeCountsTheDominatedCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for round := range 200 {
		reference := slices.Repeat([]float64{4}, 1+round%4)
		points := make([][]float64, rng.IntN(8))
		for i := range points {
			for range reference {
				points[i] = append(points[i], float64(rng.IntN(6)))
			}
		}
		want := 0.0
		for cell := range 1 << (2 * len(reference)) {
			if slices.ContainsFunc(points, func(p []float64) bool {
				for i, x := range p {
					if x > float64(cell>>(2*i)&3) {
						return false
					}
				}
				return true
			}) {
				want++
			}
		}
		if got := space.Hypervolume(points, reference); got != want {
			t.Fatalf("%v: got %v, want %v", points, got, want)
		}
	}
}

func TestAnUnknownStrategyNamesTheKnownOnes(t *testing.T) {
	_, err := space.NewSearch(tiling(), "bayes", space.Options{})
	wantError(t, err, "anneal, exhaustive, genetic, model, random")
}

// BenchmarkProposal times one Ask and its Tell, after so many trials.
func BenchmarkProposal(b *testing.B) {
	knobs, names := digits(40)
	spaces := []*space.Space{digitSpace(6), digitSpace(40), must(space.New(knobs, []space.Constraint{oneInAThousand(names)}))}
	for i, name := range []string{"million", "40knobs", "40knobs-sparse"} {
		for _, trials := range []int{200, 10_000} {
			b.Run(fmt.Sprintf("%s/after=%d", name, trials), func(b *testing.B) {
				search := must(space.NewSearch(spaces[i], "", space.Options{}))
				const guided = 200 // the rest are random, to keep the set-up short
				for _, r := range explore(b, spaces[i], "random", space.Options{}, trials-guided, 100, bowl) {
					search.Tell(r)
				}
				for range guided {
					search.Tell(bowl(search.Ask(1)[0]))
				}
				for b.Loop() {
					search.Tell(bowl(search.Ask(1)[0]))
				}
			})
		}
	}
}
