package search

import (
	"math"

	"github.com/autotune/autotune/space/internal/grid"
)

// annealer walks by small moves and accepts a worse point with a probability that falls as it
// cools. The budget is unknown, so it reheats in rounds, each starting from the best point so far.
type annealer struct {
	*Engine
	current int // the trial where the walk stands
	judged  int // how many trials it has accepted or refused
}

func newAnneal(e *Engine) strategy { return (&annealer{Engine: e}).suggest }

func (a *annealer) suggest() grid.Point {
	const randomStarts, roundLength = 6, 80
	const hottest, coldest = 0.3, 0.01 // a temperature of 0.1 often accepts a point 10% slower
	if len(a.trials) < randomStarts {
		return nil
	}
	standing := rank(a.trials, a.rng)
	for ; a.judged < len(a.trials); a.judged++ {
		age := a.judged % roundLength
		temperature := hottest * math.Pow(coldest/hottest, float64(age)/roundLength)
		switch {
		case age < randomStarts:
			a.current = standing.order[0]
		case standing.losses[a.judged] <= standing.losses[a.current]+temperature*a.rng.ExpFloat64():
			a.current = a.judged
		}
	}
	return a.freshNear(a.trials[a.current].Point)
}
