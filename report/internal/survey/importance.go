package survey

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Importance is how much of the differences in time one knob accounts for.
type Importance struct {
	Knob string `json:"knob"`
	// Share is the part of the variance of log time that it explains, beyond chance and the knobs
	// before it. A knob that cannot be told from chance has no Share and no Effects.
	Share   float64  `json:"share"`
	Effects []Effect `json:"effects"`
}

// Effect is what one value of a knob does, the other knobs being equal.
type Effect struct {
	Value  string `json:"value"`
	Trials int    `json:"trials"`
	// Slowdown is the time with this value over the time with the knob's best.
	Slowdown float64 `json:"slowdown"`
}

const (
	leastForImportance, mostForImportance = 12, 20_000
	fittingRounds                         = 3
	// byChance is how often a knob that does nothing may seem to matter.
	byChance = 0.01
)

// Importances ranks the knobs that varied, by a model in which each value multiplies the time by a factor.
// Knobs join the model one at a time, the one that explains most of what is left first, so none gets credit
// for the company that the search gave it, and a short search is not asked to settle more factors than it has trials.
func (s *Survey) Importances() (ranked []Importance) {
	rows := Spread(s.Passed(), mostForImportance)
	if len(rows) < leastForImportance {
		return nil
	}
	m := s.newModel(rows)
	var waiting []*term
	for _, k := range s.Knobs {
		if t := newTerm(k, rows); t.freedom > 0 {
			waiting = append(waiting, t)
		}
	}
	for next := m.mostTelling(waiting); next >= 0; next = m.mostTelling(waiting) {
		m.admit(waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	for _, t := range m.terms {
		ranked = append(ranked, Importance{Knob: t.knob.Name, Share: t.share, Effects: t.describe()})
	}
	slices.SortStableFunc(ranked, func(a, b Importance) int { return cmp.Compare(b.Share, a.Share) })
	for _, t := range waiting {
		ranked = append(ranked, Importance{Knob: t.knob.Name, Effects: []Effect{}})
	}
	return ranked
}

type model struct {
	terms     []*term
	residuals []float64 // of log time
	// left is the sum of the squared residuals, freedom their degrees of freedom, and variance that of log time.
	left, freedom, variance float64
}

func (s *Survey) newModel(rows []int) *model {
	m, mean := &model{residuals: make([]float64, len(rows)), freedom: float64(len(rows) - 1)}, 0.0
	for i, row := range rows {
		m.residuals[i] = math.Log(s.Time(row))
		mean += m.residuals[i] / float64(len(rows))
	}
	for i := range m.residuals {
		m.residuals[i] -= mean
	}
	m.left = sumOfSquares(m.residuals)
	m.variance = m.left / m.freedom
	return m
}

// mostTelling gives the place of the term that would leave the least variance, of those that pass an F test, or -1.
func (m *model) mostTelling(terms []*term) int {
	best, least := -1, math.Inf(1)
	for i, t := range terms {
		freedom := m.freedom - t.freedom
		if freedom < 3 || m.left < 1e-12 {
			continue
		}
		left := m.left
		for level, sum := range t.sums(m.residuals) {
			left -= sum * sum / max(t.counts[level], 1)
		}
		if left = min(max(left, 0), m.left); left/freedom < least && mathext.RegIncBeta(freedom/2, t.freedom/2, left/m.left) < byChance {
			best, least = i, left/freedom
		}
	}
	return best
}

func (m *model) admit(t *term) {
	before := m.left / m.freedom
	m.terms = append(m.terms, t)
	for range fittingRounds {
		for _, t := range slices.Backward(m.terms) {
			t.refit(m.residuals)
		}
	}
	m.left, m.freedom = sumOfSquares(m.residuals), m.freedom-t.freedom
	t.share = (before - m.left/m.freedom) / m.variance
}

// A term is a knob's part of the model. Its level 0 is for trials that lack the knob.
type term struct {
	knob            *Knob
	levels          []int32 // of each trial
	counts, effects []float64
	// freedom is the number of factors that it is free to choose.
	freedom, share float64
}

func newTerm(k *Knob, rows []int) *term {
	t := &term{knob: k, levels: make([]int32, len(rows)), counts: make([]float64, len(k.Values)+1), effects: make([]float64, len(k.Values)+1)}
	for i, row := range rows {
		t.levels[i] = k.chosen[row] + 1
		t.counts[t.levels[i]]++
	}
	t.freedom = -1
	for _, count := range t.counts {
		t.freedom += min(count, 1)
	}
	return t
}

func (t *term) sums(residuals []float64) []float64 {
	sums := make([]float64, len(t.counts))
	for i, level := range t.levels {
		sums[level] += residuals[i]
	}
	return sums
}

func (t *term) refit(residuals []float64) {
	changes := t.sums(residuals)
	for level := range changes {
		changes[level] /= max(t.counts[level], 1)
		t.effects[level] += changes[level]
	}
	for i, level := range t.levels {
		residuals[i] -= changes[level]
	}
}

func (t *term) describe() (effects []Effect) {
	best := math.Inf(1)
	for place, value := range t.knob.Values {
		if count, factor := t.counts[place+1], math.Exp(t.effects[place+1]); count > 0 {
			effects, best = append(effects, Effect{Value: value.String(), Trials: int(count), Slowdown: factor}), min(best, factor)
		}
	}
	for i := range effects {
		effects[i].Slowdown = math.Round(1e3*effects[i].Slowdown/best) / 1e3
	}
	return effects
}

func sumOfSquares(values []float64) (sum float64) {
	for _, x := range values {
		sum += x * x
	}
	return sum
}
