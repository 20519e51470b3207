package timing

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
)

// simulated is a binary whose calls take the given time, on the fake clock of synctest.
func simulated(seconds func() float64) *Series {
	return &Series{Source: func(ask backend.Ask) ([]float64, error) {
		samples := make([]float64, ask.Samples)
		for i := range samples {
			samples[i] = seconds()
			time.Sleep(time.Duration(samples[i] * float64(ask.Batch(4096)) * 1e9))
		}
		return samples, nil
	}}
}

func noisy(seconds, noise float64, rng *rand.Rand) *Series {
	return simulated(func() float64 { return seconds * math.Exp(noise*rng.NormFloat64()) })
}

func interleave(t *testing.T, rule Rule, all ...*Series) {
	t.Helper()
	if err := Interleave(all, rule, nil, nil); err != nil {
		t.Fatal(err)
	}
}

func TestSamplingStopsWhenTightOrOutOfTime(t *testing.T) {
	for name, test := range map[string]struct {
		seconds, noise, best float64
		least, most          int
		cutOff               bool
	}{
		"steady":                       {seconds: 1e-3, noise: 0.001, least: 10, most: 15},
		"noisy":                        {seconds: 2e-3, noise: 0.3, least: 40, most: 55},
		"short and noisy":              {seconds: 1e-6, noise: 0.5, least: 100, most: 100},
		"slow":                         {seconds: 2, noise: 0.1, least: 3, most: 3},
		"hopeless":                     {seconds: 2, best: 0.1, least: 1, most: 1, cutOff: true},
		"twice the best":               {seconds: 10e-3, best: 5e-3, least: 2, most: 2, cutOff: true},
		"a third slower":               {seconds: 10e-3, best: 7.5e-3, least: 6, most: 6, cutOff: true},
		"within the noise of the best": {seconds: 10e-3, noise: 0.1, best: 9e-3, least: 9, most: 12},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := noisy(test.seconds, test.noise, rand.New(rand.NewPCG(1, 2)))
			interleave(t, Rule{Best: test.best}.Or(Search), s)
			if n := len(s.Samples); n < test.least || n > test.most || s.CutOff != test.cutOff {
				t.Errorf("%s: %d samples, cut off: %v", name, n, s.CutOff)
			}
		})
	}
}

func TestWarmUpOutlastsASlowStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		s := simulated(func() float64 {
			if time.Since(start) < 150*time.Millisecond {
				return 1.3e-3
			}
			return 1e-3
		})
		if err := s.WarmUp(Search.WarmUp()); err != nil {
			t.Fatal(err)
		}
		if interleave(t, Search, s); slices.Max(s.Samples) != 1e-3 {
			t.Errorf("samples %v", s.Samples)
		}
	})
}

// In a cache that keeps the last kernel's data for eight calls, a kernel that will be the faster starts as the slower.
func TestAKernelIsTimedOnceTheCacheHasSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var owner float64
		calls := 0
		cached := func(early, settled float64) *Series {
			s := simulated(func() float64 {
				if calls++; owner != settled {
					owner, calls = settled, 1
				}
				if calls <= 8 {
					return early
				}
				return settled
			})
			s.Settles = true
			return s
		}
		candidate := cached(0.8e-3, 0.4e-3)
		interleave(t, Rule{Best: 0.45e-3}.Or(Search), candidate)
		if got := slices.Max(candidate.Samples); got != 0.4e-3 || candidate.CutOff {
			t.Errorf("alone, its slowest sample is %g; cut off: %v", got, candidate.CutOff)
		}
		finalist := cached(0.8e-3, 0.41e-3)
		interleave(t, Finalist, cached(0.45e-3, 0.45e-3), finalist)
		if got := slices.Max(finalist.Samples); got != 0.41e-3 {
			t.Errorf("in turns, its slowest sample is %g", got)
		}
	})
}

func TestSettlingComesOutOfTheBudgetAndTakesHalfAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rng, start := rand.New(rand.NewPCG(1, 2)), time.Now()
		a, b := noisy(1e-3, 0.05, rng), noisy(1e-3, 0.05, rng)
		a.Settles, b.Settles = true, true
		interleave(t, Rule{MaxSamples: 60, Budget: 100 * time.Millisecond, Precision: 0.001}.Or(Finalist), a, b)
		if took := time.Since(start); took > 240*time.Millisecond || len(a.Samples) < 40 {
			t.Errorf("two budgets of 100ms took %v, for %d samples each", took, len(a.Samples))
		}
	})
}

func TestThreePercentShowsThroughNoiseAndDrift(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			rng, start := rand.New(rand.NewPCG(seed, 0)), time.Now()
			var finalists []*Series
			for _, seconds := range []float64{1e-3, 1e-3, 1e-3, 1e-3, 0.97e-3} {
				finalists = append(finalists, simulated(func() float64 {
					drift := 1 + 0.1*time.Since(start).Seconds() // one after the other, the last would lose by 20%
					return seconds * drift * (1 + 0.05*rng.NormFloat64())
				}))
			}
			interleave(t, Finalist, finalists...)
			for _, other := range finalists[:4] {
				if Summarize(other.Samples).Median <= Summarize(finalists[4].Samples).Median {
					t.Errorf("seed %d: a slower one won", seed)
				}
			}
		})
	}
}

func TestFaultEndsOneSeriesAndOtherErrorsEndAll(t *testing.T) {
	failing := func(err error) *Series {
		return &Series{Source: func(backend.Ask) ([]float64, error) { return nil, err }}
	}
	synctest.Test(t, func(t *testing.T) {
		bad, good := failing(backend.Faultf(backend.Crashed, "crash")), simulated(func() float64 { return 0 })
		if interleave(t, Search, bad, good); bad.Fault == nil || len(good.Samples) == 0 || slices.Min(good.Samples) <= 0 {
			t.Errorf("fault %v, samples %v", bad.Fault, good.Samples)
		}
		lost := errors.New("lost")
		if err := Interleave([]*Series{failing(lost)}, Search, nil, nil); !errors.Is(err, lost) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSummaryIsFiniteAndCoversTheTrueMedian(t *testing.T) {
	if got := Summarize([]float64{3, 1, 2}); got != (Summary{Median: 2, Low: 1, High: 3, Count: 3}) || Summarize(nil) != (Summary{}) {
		t.Errorf("got %+v", got)
	}
	rng, covered := rand.New(rand.NewPCG(3, 4)), 0
	for range 1000 {
		samples := make([]float64, 50)
		for i := range samples {
			samples[i] = rng.ExpFloat64()
		}
		if s := Summarize(samples); s.Low <= math.Ln2 && math.Ln2 <= s.High {
			covered++
		}
	}
	if covered < 930 || covered > 990 {
		t.Errorf("%d intervals of 1000 hold the median", covered)
	}
}
