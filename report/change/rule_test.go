package change

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/autotune/autotune/store"
)

// machine is noisier than any that should time kernels: it drifts from round to round, each load
// has its own luck, the kernel that is loaded first has an advantage, and one time in ten is far off.
type machine struct{ *rand.Rand }

func newMachine(seed uint64) machine { return machine{rand.New(rand.NewPCG(seed, 7))} }

func (m machine) duel(ratio float64, rule Rule) *store.Duel {
	d, drift := new(store.Duel), 1.0
	time := func(first bool) float64 {
		t := 100 * drift * math.Exp(0.015*m.NormFloat64())
		if first {
			t *= 0.99
		}
		if m.IntN(10) == 0 {
			t *= 1 + m.ExpFloat64()
		}
		return t
	}
	for round := 0; !rule.Settled(d); round++ {
		drift *= math.Exp(0.05 * m.NormFloat64())
		d.Old, d.New = append(d.Old, time(round%2 == 0)), append(d.New, ratio*time(round%2 == 1))
	}
	return d
}

func TestDuelsOnANoisyMachine(t *testing.T) {
	const duels = 1000
	for _, c := range []struct {
		ratio, threshold float64
		least, most      int // called slower
	}{
		{1, DefaultThreshold, 0, 1}, {1.05, DefaultThreshold, 995, duels}, {1.05, 0.1, 0, 0}, {0.95, DefaultThreshold, 0, 0},
		{1, 0, 0, duels / 100}, // with no threshold to hide behind, all rests on the allowance for repeated looks
	} {
		m, rule := newMachine(1), Rule{Threshold: c.threshold}
		var slower, missed, rounds int
		for range duels {
			d := m.duel(c.ratio, rule)
			ratio := rule.Paired(d)
			if rounds += len(d.New); rule.Verdict(ratio) == Slower {
				slower++
			}
			if ratio.Low > c.ratio || ratio.High < c.ratio {
				missed++
			}
		}
		if slower < c.least || slower > c.most || missed > duels/100 {
			t.Errorf("%+v: %d were called slower, and %d intervals missed the truth", c, slower, missed)
		}
		if c.threshold > 0 && rounds/duels > maxRounds/2 {
			t.Errorf("%+v: a duel took %d rounds on average, so it does not end early", c, rounds/duels)
		}
	}
}

func TestManyWorkloadsShareOneChanceOfAFalseAlarm(t *testing.T) {
	alarms := func(rule Rule) (n int) {
		m := newMachine(2)
		for range 30 * 40 {
			if verdict := rule.Verdict(rule.Paired(m.duel(1, rule))); verdict == Slower || verdict == Faster {
				n++
			}
		}
		return n
	}
	if alone, shared := alarms(Rule{}), alarms(Rule{Comparisons: 40}); shared > 0 || alone == 0 {
		t.Errorf("30 comparisons of 40 workloads gave %d alarms, and %d without the correction", shared, alone)
	}
}

func TestSameSpeedRulesARegressionOut(t *testing.T) {
	for ratio, want := range map[Ratio]Verdict{
		{1.02, 1.01, 1.2}: Unsure, {1.1, 0.99, 1.2}: Unsure, {1, 0.9, 1.1}: Unsure,
		{1.02, 1.01, 1.024}: Same, {1.03, 1.01, 1.2}: Slower, {0.9, 0.8, 0.99}: Faster,
	} {
		if got := (Rule{Threshold: DefaultThreshold}).Verdict(&ratio); got != want {
			t.Errorf("%v is %s, want %s", &ratio, got, want)
		}
	}
}

func TestParseThreshold(t *testing.T) {
	for text, want := range map[string]float64{"5%": 0.05, " 5 ": 0.05, "0.05": 0.05, "0.5%": 0.005, "0": 0, "200": 2} {
		if got, err := ParseThreshold(text); got != want || err != nil {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "NaN", "inf", "5%%", "five", "0.5"} {
		if _, err := ParseThreshold(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
