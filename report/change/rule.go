// Package change decides whether kernels got slower between tracked runs, and says why.
//
// Times from different days are not trusted. Two snapshots of the same kernel are
// unchanged whatever their times say. Two kernels are compared by a duel: rounds in
// which both are loaded afresh and take turns, so that drift touches both alike and
// the luck of one load is one observation among many. Only where there is no duel do
// stored samples count, with an interval that allows for drift between runs.
//
// The package times nothing itself. A [Judge] asks its [Timer] for duels.
package change

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/autotune/autotune/store"
)

const (
	// DefaultThreshold lies halfway between no change and the 5% that must be caught.
	DefaultThreshold = 0.025
	// Confidence is the chance that all intervals of a comparison hold together.
	Confidence = 0.99

	// A duel may end after firstLook rounds and after each doubling, up to maxRounds.
	firstLook = 16
	looks     = 5
	maxRounds = firstLook << (looks - 1)

	// minSamples is the fewest that give a stored median an interval.
	minSamples = 6
	// leastDrift is the standard deviation that is assumed between runs, unless they show more.
	leastDrift = 0.05
)

// Ratio is the new time over the old, with its confidence interval.
type Ratio struct {
	Value float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func (r *Ratio) String() string {
	if r == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f× [%.3f, %.3f]", r.Value, r.Low, r.High)
}

// Percent spells the change, as in +5.0%.
func (r *Ratio) Percent() string { return fmt.Sprintf("%+.1f%%", 100*(r.Value-1)) }

// Rule says what counts as a change.
type Rule struct {
	// Threshold is the fraction by which a time must grow.
	Threshold float64
	// Comparisons is how many share the chance of a false alarm.
	Comparisons int
}

// ParseThreshold reads 5%, 5 and 0.05 alike.
func ParseThreshold(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	x, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || math.IsNaN(x) || x < 0 || math.IsInf(x, 0) {
		return 0, fmt.Errorf("give a percentage of 0 or more, as in %g%%", 100*DefaultThreshold)
	}
	// Taking half a percent for a half would let regressions pass unseen.
	if !percent && x > 0.2 && x < 1 {
		return 0, fmt.Errorf("it could mean %g%% or %g%%: write the one that you mean", x, 100*x)
	}
	if percent || x >= 1 {
		x /= 100
	}
	return x, nil
}

func (r Rule) risk() float64 { return (1 - Confidence) / float64(max(r.Comparisons, 1)) }

// Paired is the median of the rounds' ratios, or nil if there are too few for an interval. It
// assumes nothing of their distribution, and holds at whichever look the duel ended.
func (r Rule) Paired(d *store.Duel) *Ratio {
	logs := make([]float64, min(len(d.Old), len(d.New)))
	for i := range logs {
		logs[i] = math.Log(d.New[i] / d.Old[i])
	}
	if len(logs) == 0 {
		return nil
	}
	s := benchmath.AssumeNothing.Summary(benchmath.NewSample(logs, &benchmath.DefaultThresholds), 1-r.risk()/looks)
	if len(s.Warnings) > 0 {
		return nil
	}
	return &Ratio{math.Exp(s.Center), math.Exp(s.Lo), math.Exp(s.Hi)}
}

// Settled reports whether a duel may end: it is at a look, and the threshold lies outside the interval both ways.
func (r Rule) Settled(d *store.Duel) bool {
	rounds := len(d.New)
	if rounds < firstLook || rounds&(rounds-1) != 0 {
		return false
	}
	ratio := r.Paired(d)
	holds := func(x float64) bool { return ratio == nil || ratio.Low <= x && x <= ratio.High }
	return rounds >= maxRounds || !holds(1+r.Threshold) && !holds(1/(1+r.Threshold))
}

// unpaired compares the medians of two runs, each of which may be off by drift however many samples it has.
func (r Rule) unpaired(old, next store.Samples, drift float64) *Ratio {
	if min(len(old), len(next)) < minSamples {
		return nil
	}
	// Drift is only guessed at, so even a single comparison is held to a history's standard.
	r.Comparisons = max(r.Comparisons, HistoryComparisons)
	a, b := summarize(old), summarize(next)
	standardError := func(s benchmath.Summary) float64 { return math.Log(s.Hi/s.Lo) / 4 }
	spread := math.Hypot(math.Hypot(standardError(a), standardError(b)), math.Sqrt2*drift)
	value, margin := b.Center/a.Center, math.Exp(spread*distuv.UnitNormal.Quantile(1-r.risk()/2))
	return &Ratio{value, value / margin, value * margin}
}

func summarize(samples store.Samples) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(append([]float64{}, samples...), &benchmath.DefaultThresholds), 0.95)
}

// Verdict is what a comparison says of one workload.
type Verdict string

// The verdicts.
const (
	Unchanged   Verdict = "unchanged" // the same kernel, so nothing was timed
	Same        Verdict = "same speed"
	Slower      Verdict = "slower"
	Faster      Verdict = "faster"
	Unsure      Verdict = "unsure" // a regression is neither shown nor ruled out
	Added       Verdict = "added"
	Fixed       Verdict = "fixed"
	Vanished    Verdict = "vanished"
	Failing     Verdict = "failing"
	TooFew      Verdict = "too few samples"
	OtherDevice Verdict = "different devices"
)

// Regressed reports whether the verdict must stop a merge.
func (v Verdict) Regressed() bool { return v == Slower || v == Vanished || v == Failing }

// Refused reports whether the two sides could not be compared.
func (v Verdict) Refused() bool { return v == TooFew || v == OtherDevice }

// Verdict asks of a change that it is beyond the threshold, and that its interval leaves 1 out.
func (r Rule) Verdict(ratio *Ratio) Verdict {
	switch limit := 1 + r.Threshold; {
	case ratio == nil:
		return TooFew
	case ratio.Value > limit && ratio.Low > 1:
		return Slower
	case ratio.Value < 1/limit && ratio.High < 1:
		return Faster
	case ratio.High > limit:
		return Unsure
	}
	return Same
}
