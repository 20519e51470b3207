package timing

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
)

// machine is a device on the fake clock, which is slower by a factor that depends on the time.
type machine struct {
	t        *testing.T
	slowdown func(since time.Duration) float64
	start    time.Time
	rng      *rand.Rand
	watch    *Watch
	// crowded machines say that they are, and others show it only by the reference kernel.
	crowded bool
	notices []string
	looking time.Duration
}

func onMachine(t *testing.T, slowdown func(time.Duration) float64, test func(*machine)) {
	synctest.Test(t, func(t *testing.T) {
		m := &machine{t: t, slowdown: slowdown, start: time.Now(), rng: rand.New(rand.NewPCG(5, 6))}
		m.watch = NewWatch(func(message string) { m.notices = append(m.notices, message) })
		test(m)
	})
}

func (m *machine) elapsed() time.Duration { return time.Since(m.start) }

func (m *machine) takes(seconds float64) float64 {
	return seconds * m.slowdown(m.elapsed()) * math.Exp(0.02*m.rng.NormFloat64())
}

func (m *machine) time(rule Rule, seconds ...float64) (all []*Series) {
	for _, s := range seconds {
		all = append(all, simulated(func() float64 { return m.takes(s) }))
	}
	err := Interleave(all, rule, m.watch, func() (backend.Reading, error) {
		const cost = 200 * time.Microsecond
		time.Sleep(cost)
		m.looking += cost
		if m.crowded && m.slowdown(m.elapsed()) > 1 {
			return backend.Reading{Trouble: "a neighbour"}, nil
		}
		return backend.Reading{Reference: m.takes(40e-6)}, nil
	})
	if err != nil {
		m.t.Fatal(err)
	}
	return all
}

func slowWhile(factor float64, slow func(since time.Duration) bool) func(time.Duration) float64 {
	return func(since time.Duration) float64 {
		if slow(since) {
			return factor
		}
		return 1
	}
}

func TestAQuietDeviceLosesLittleToTheWatchAndHearsNothing(t *testing.T) {
	onMachine(t, func(time.Duration) float64 { return 1 }, func(m *machine) {
		for i := range 100 {
			if s := m.time(Search, 1e-6*math.Pow(1.1, float64(i)))[0]; s.Disturbed().Cause != "" || s.Pace == 0 {
				t.Errorf("trial %d is disturbed by %q, at a pace of %v", i, s.Disturbed().Cause, s.Pace)
			}
		}
		if share := m.looking.Seconds() / m.elapsed().Seconds(); share > 0.03 || len(m.notices) > 0 {
			t.Errorf("watching took %.3f of the time, and said %q", share, m.notices)
		}
	})
}

func TestWhatANeighbourTouchedIsMeasuredAgainAndNotCutOff(t *testing.T) {
	onMachine(t, slowWhile(5, func(since time.Duration) bool { return since%(2*time.Second) > 1400*time.Millisecond }), func(m *machine) {
		m.crowded = true
		for m.elapsed() < 10*time.Second {
			s := m.time(Rule{Best: 1e-3}.Or(Search), 1e-3)[0]
			if s.CutOff || s.Disturbed().Cause != "" || slices.Max(s.Samples) > 1.1e-3 {
				t.Fatalf("at %v: cut off: %v, disturbed by %q, samples %v", m.elapsed(), s.CutOff, s.Disturbed().Cause, s.Samples)
			}
		}
		if len(m.notices) != 1 || !strings.Contains(m.notices[0], "measuring again") {
			t.Errorf("the user was told %q", m.notices)
		}
	})
}

func TestAFinalWaitsOutANeighbourThatATrialDoesNot(t *testing.T) {
	onMachine(t, slowWhile(2, func(since time.Duration) bool { return since > 4*time.Second && since < 12*time.Second }), func(m *machine) {
		m.crowded = true
		for m.time(Search, 1e-3)[0].Disturbed().Cause == "" {
		}
		if m.elapsed() > 6500*time.Millisecond {
			t.Errorf("a trial waited until %v", m.elapsed())
		}
		for _, s := range m.time(Finalist, 1e-3, 1e-3) {
			if s.Disturbed().Cause != "" || slices.Max(s.Samples) > 1.1e-3 {
				t.Errorf("disturbed by %q, samples %v", s.Disturbed().Cause, s.Samples)
			}
		}
	})
}

func TestAClockThatFallsTo58PercentForGoodIsWaitedForOnceAndBecomesUsual(t *testing.T) {
	onMachine(t, slowWhile(1/0.58, func(since time.Duration) bool { return since > 3*time.Second }), func(m *machine) {
		var waits, marked int
		first := m.time(Search, 1e-3)[0]
		last := first
		for m.elapsed() < 20*time.Second {
			began := m.elapsed()
			if last = m.time(Search, 1e-3)[0]; last.Disturbed().Cause != "" {
				marked++
			}
			if m.elapsed()-began > 2*Search.Budget {
				waits++
			}
		}
		if waits != 1 || marked == 0 || last.Disturbed().Cause != "" || last.Pace < 1.6*first.Pace || len(m.notices) != 2 {
			t.Errorf("%d waits, %d marked, a pace from %v to %v, notices %q", waits, marked, first.Pace, last.Pace, m.notices)
		}
	})
}

func TestAPaceThatWandersAllDayCostsATenthOfTheTimeAndWhatItTouchedIsMarked(t *testing.T) {
	onMachine(t, slowWhile(1.5, func(since time.Duration) bool { return since%time.Second > 400*time.Millisecond }), func(m *machine) {
		var sampling time.Duration
		for m.elapsed() < time.Minute {
			s := m.time(Search, 5e-3)[0]
			if d := s.Disturbed(); Summarize(s.Samples).Median > 6e-3 && !d.Drifted {
				t.Errorf("at %v, %v are not marked: %+v", m.elapsed(), s.Samples, d)
			}
			sampling += s.spent + s.perSample
		}
		if lost := time.Minute - sampling - m.looking; lost > 7*time.Second {
			t.Errorf("%v of a minute were lost", lost)
		}
	})
}

func TestWaitingEndsAtTheDeadline(t *testing.T) {
	onMachine(t, slowWhile(2, func(since time.Duration) bool { return since > 5*time.Second }), func(m *machine) {
		for m.elapsed() < 4900*time.Millisecond {
			m.time(Search, 1e-3)
		}
		time.Sleep(200 * time.Millisecond)
		s := m.time(Rule{Deadline: m.start.Add(6 * time.Second)}.Or(Finalist), 1e-3)[0]
		if !strings.Contains(s.Disturbed().Cause, "longer than usual") || m.elapsed() < 6*time.Second || m.elapsed() > 6600*time.Millisecond {
			t.Errorf("ended at %v, disturbed by %q", m.elapsed(), s.Disturbed().Cause)
		}
	})
}

func TestADeviceThatIsHardlyEverQuietLosesABoundedShareOfItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch, looks, start := NewWatch(func(string) {}), 0, time.Now()
		var useful time.Duration
		for time.Since(start) < time.Minute {
			s := simulated(func() float64 { return 1e-3 })
			err := Interleave([]*Series{s}, Search, watch, func() (r backend.Reading, _ error) {
				if looks++; looks%10 != 0 {
					r.Trouble = "a neighbour"
				}
				return r, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			useful += s.spent
		}
		if useful < 25*time.Second { // a third is lost, and each series has a first call that is not counted
			t.Errorf("%v of a minute gave samples", useful)
		}
	})
}

func TestAShortRunOnABusyDeviceIsNotHeldUpForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := simulated(func() float64 { return 1e-3 }), time.Now()
		busy := func() (backend.Reading, error) { return backend.Reading{Trouble: "a neighbour"}, nil }
		if err := Interleave([]*Series{s}, Finalist, NewWatch(func(string) {}), busy); err != nil || s.Disturbed().Cause != "a neighbour" {
			t.Fatalf("got %v, disturbed by %q", err, s.Disturbed().Cause)
		}
		if took := time.Since(start); took < firstCredit || took > firstCredit+2*time.Second {
			t.Errorf("it took %v", took)
		}
	})
}
