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
			if place < favouritesEach && trials[i].Costs != nil {
				byPlace[place] = append(byPlace[place], e.repair(slices.Clone(trials[i].Point), -1))
			}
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
