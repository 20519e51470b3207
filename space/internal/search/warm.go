package search

import (
	"slices"

	"github.com/autotune/autotune/space/internal/gp"
	"github.com/autotune/autotune/space/internal/grid"
)

// A warmStart is what related problems say about this one: a model of each, and their best points.
type warmStart struct {
	models     []*gp.Posterior
	favourites []grid.Point // valid here; each problem's best, then each one's second best, and so on
}

// newWarmStart uses the first few priors that have a success, and only their first objective.
func newWarmStart(e *Engine, enc *encoding) *warmStart {
	const mostPriors, favouritesEach, learningSteps = 4, 12, 12
	w := &warmStart{}
	var byPlace [favouritesEach][]grid.Point
	for _, trials := range e.Priors {
		if len(w.models) == mostPriors || !slices.ContainsFunc(trials, func(t Trial) bool { return t.Costs != nil }) {
			continue
		}
		trials = firstObjective(trials)
		standing := rank(trials, e.rng)
		chosen := standing.digest(modelTrials)
		points, merits := make([][]float64, len(chosen)), standing.merits(chosen)
		for place, i := range chosen {
			points[place] = enc.appendTo(nil, trials[i].Point)
		}
		for place, p := range unlike(trials, chosen[:(len(chosen)+1)/2], favouritesEach) {
			byPlace[place] = append(byPlace[place], e.repair(slices.Clone(p), -1))
		}
		kernel := gp.NewKernel(enc.features)
		for range learningSteps {
			kernel.Learn(kernel.Fit(points, merits))
		}
		w.models = append(w.models, kernel.Fit(points, merits))
	}
	w.favourites = slices.DeleteFunc(slices.Concat(byPlace[:]...), func(p grid.Point) bool { return p == nil })
	return w
}

// unlike picks up to n successes, in the given order, that differ from each other on several axes.
// A problem's best points are mostly variants of one, and trying one of them says enough.
func unlike(trials []Trial, order []int, n int) (picked []grid.Point) {
	for _, i := range order {
		p := trials[i].Point
		near := func(q grid.Point) bool {
			differences := 0
			for axis := range p {
				if p[axis] != q[axis] {
					differences++
				}
			}
			return differences < min(3, (len(p)+2)/3)
		}
		if len(picked) < n && trials[i].Costs != nil && !slices.ContainsFunc(picked, near) {
			picked = append(picked, p)
		}
	}
	return picked
}

func firstObjective(trials []Trial) []Trial {
	trials = slices.Clone(trials)
	for i, t := range trials {
		if t.Costs != nil {
			trials[i].Costs = t.Costs[:1]
		}
	}
	return trials
}

// predict gives the mean merit that the related problems expect of an encoded point.
func (w *warmStart) predict(x []float64) float64 {
	total := 0.0
	for _, m := range w.models {
		total += m.Mean(x)
	}
	return total / float64(len(w.models))
}
