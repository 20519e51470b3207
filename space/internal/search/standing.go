package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A standing puts trials in one order, whatever the number of objectives.
type standing struct {
	losses []float64 // by trial; differences are logarithms of cost ratios, and a failure's is infinite
	order  []int     // the trials, best first
}

// rank orders trials by loss. Several objectives are weighed afresh at random on each call, so
// that successive proposals aim at different parts of the front.
func rank(trials []Trial, rng *rand.Rand) standing {
	s := standing{losses: make([]float64, len(trials)), order: upTo(len(trials))}
	scales := objectiveScales(trials, rng)
	worstWithin := 0.0
	for i, t := range trials {
		s.losses[i] = loss(t.Costs, scales)
		if t.Costs != nil && t.Excess == 0 {
			worstWithin = max(worstWithin, s.losses[i])
		}
	}
	for i, t := range trials {
		if t.Costs != nil && t.Excess > 0 {
			s.losses[i] = worstWithin + t.Excess
		}
	}
	slices.SortFunc(s.order, func(a, b int) int { return cmp.Or(cmp.Compare(s.losses[a], s.losses[b]), a-b) })
	return s
}

// A scale measures one objective from the least cost seen.
type scale struct {
	least, unit, weight float64
}

func (s scale) of(cost float64) float64 { return math.Log1p((cost - s.least) / s.unit) }

func objectiveScales(trials []Trial, rng *rand.Rand) []scale {
	first := slices.IndexFunc(trials, func(t Trial) bool { return t.Costs != nil })
	if first < 0 {
		return nil
	}
	scales := make([]scale, len(trials[first].Costs))
	for objective := range scales {
		least, most := math.Inf(1), math.Inf(-1)
		for _, t := range trials {
			if t.Costs != nil {
				least, most = min(least, t.Costs[objective]), max(most, t.Costs[objective])
			}
		}
		s := scale{least: least, unit: least, weight: 1}
		if least <= 0 { // ratios mean nothing, as for zero bytes of scratch
			s.unit = cmp.Or((most-least)/4, 1)
		}
		if len(scales) > 1 {
			s.weight = rng.ExpFloat64() / cmp.Or(s.of(most), 1)
		}
		scales[objective] = s
	}
	return scales
}

// loss is Chebyshev's weighted maximum, which reaches concave fronts too; a little of the sum breaks its ties.
func loss(costs []float64, scales []scale) float64 {
	if costs == nil {
		return math.Inf(1)
	}
	const tieBreak = 0.05
	worst, sum := 0.0, 0.0
	for objective, s := range scales {
		weighted := s.weight * s.of(costs[objective])
		worst, sum = max(worst, weighted), sum+weighted
	}
	return (1-tieBreak)*worst + tieBreak*sum
}

// merits scores the chosen trials, given best first, for a model to learn. Rank ignores how bad the
// bad ones are, its logarithm spreads out the leaders, and speed relative to the best keeps a large
// lead visible. Failures share the last rank and have no speed.
func (s standing) merits(chosen []int) []float64 {
	merits := make([]float64, len(chosen))
	place := 0
	for i, trial := range chosen {
		if s.losses[trial] > s.losses[chosen[place]] {
			place = i
		}
		quantile := (float64(place) + 0.5) / float64(len(chosen))
		merits[i] = (1-quantile)/2 - math.Log(quantile)/8
		if !math.IsInf(s.losses[trial], 1) {
			merits[i] += math.Exp(s.losses[chosen[0]]-s.losses[trial]) / 2
		}
	}
	return merits
}

// digest picks at most n trials, best first: the best ones, and an even spread of the rest.
func (s standing) digest(n int) []int {
	if len(s.order) <= n {
		return s.order
	}
	chosen, rest := slices.Clone(s.order[:n/2]), s.order[n/2:]
	for i := range n - n/2 {
		chosen = append(chosen, rest[i*len(rest)/(n-n/2)])
	}
	return chosen
}
