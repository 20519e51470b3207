package survey

import (
	"cmp"
	"math"
	"slices"
)

// Importance is how much of the differences in time one knob accounts for.
type Importance struct {
	Knob string `json:"knob"`
	// Share is the part of the variance of log time that it explains, beyond what chance would.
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
	// LeastForImportance is the number of passing trials below which knobs are not judged.
	LeastForImportance = 12
	mostForImportance  = 20_000
	fittingRounds      = 10
	// priorTrials pulls the effect of a value that was seldom tried towards none.
	priorTrials = 1
)

// Importances ranks the knobs that varied, by a model in which each value multiplies the time by a
// factor. All are fitted together, so a knob gets no credit for the company that the search gave it.
func (s *Survey) Importances() []Importance {
	rows := Spread(s.Passed(), mostForImportance)
	if len(rows) < LeastForImportance {
		return nil
	}
	residuals, mean := make([]float64, len(rows)), 0.0
	for i, row := range rows {
		residuals[i] = math.Log(s.Time(row))
		mean += residuals[i] / float64(len(rows))
	}
	for i := range residuals {
		residuals[i] -= mean
	}
	total := sumOfSquares(residuals)
	var terms []*term
	for _, k := range s.Knobs {
		if t := newTerm(k, rows); t.freedom() > 0 {
			terms = append(terms, t)
		}
	}
	for range fittingRounds {
		for _, t := range terms {
			t.refit(residuals)
		}
	}
	return rank(terms, total, residuals)
}

func rank(terms []*term, total float64, residuals []float64) (ranked []Importance) {
	freedom := float64(len(residuals) - 1)
	for _, t := range terms {
		freedom -= t.freedom()
	}
	// With about as many values as trials the fit leaves no measure of chance, and all of the variance stands in.
	chance := total / float64(len(residuals)-1)
	if freedom >= 3 {
		chance = min(chance, sumOfSquares(residuals)/freedom)
	}
	sum := 0.0
	for _, t := range terms {
		importance := t.describe()
		if total > 1e-12 {
			importance.Share = max(0, t.explained()-t.freedom()*chance) / total
		}
		ranked, sum = append(ranked, importance), sum+importance.Share
	}
	for i := range ranked {
		ranked[i].Share /= max(sum, 1)
	}
	slices.SortStableFunc(ranked, func(a, b Importance) int { return cmp.Compare(b.Share, a.Share) })
	return ranked
}

// A term is a knob's part of the model. Its level 0 is for trials that lack the knob.
type term struct {
	knob            *Knob
	levels          []int32 // of each trial
	counts, effects []float64
}

func newTerm(k *Knob, rows []int) *term {
	t := &term{knob: k, levels: make([]int32, len(rows)), counts: make([]float64, len(k.Values)+1), effects: make([]float64, len(k.Values)+1)}
	for i, row := range rows {
		t.levels[i] = k.chosen[row] + 1
		t.counts[t.levels[i]]++
	}
	return t
}

// freedom is the number of factors that the term is free to choose.
func (t *term) freedom() float64 {
	tried := 0.0
	for _, count := range t.counts {
		tried += min(count, 1)
	}
	return tried - 1
}

func (t *term) refit(residuals []float64) {
	changes := make([]float64, len(t.effects))
	for i, level := range t.levels {
		changes[level] += residuals[i] + t.effects[level]
	}
	for level, sum := range changes {
		changes[level] = sum/(t.counts[level]+priorTrials) - t.effects[level]
		t.effects[level] += changes[level]
	}
	for i, level := range t.levels {
		residuals[i] -= changes[level]
	}
}

func (t *term) explained() float64 {
	var sum, squares float64
	for level, effect := range t.effects {
		sum, squares = sum+t.counts[level]*effect, squares+t.counts[level]*effect*effect
	}
	return squares - sum*sum/float64(len(t.levels))
}

func (t *term) describe() Importance {
	importance, best := Importance{Knob: t.knob.Name}, math.Inf(1)
	for place, value := range t.knob.Values {
		if count, effect := t.counts[place+1], t.effects[place+1]; count > 0 {
			importance.Effects = append(importance.Effects, Effect{Value: value.String(), Trials: int(count), Slowdown: math.Exp(effect)})
			best = min(best, math.Exp(effect))
		}
	}
	for i := range importance.Effects {
		importance.Effects[i].Slowdown = math.Round(1e3*importance.Effects[i].Slowdown/best) / 1e3
	}
	return importance
}

func sumOfSquares(values []float64) (sum float64) {
	for _, x := range values {
		sum += x * x
	}
	return sum
}
