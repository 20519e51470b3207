package search

import (
	"math"
	"slices"

	"github.com/autotune/autotune/space/internal/grid"
)

// opening mixes scattered points, which give the model contrast, with whatever is known to be good.
func (m *model) opening(standing standing) grid.Point {
	const scatterEvery = 5
	if i := slices.IndexFunc(m.warm.favourites, m.fresh); i >= 0 && m.turn%2 == 1 {
		return m.warm.favourites[i]
	}
	if m.guided && m.turn%scatterEvery != 0 {
		best := m.trials[standing.order[0]]
		if p := m.stray(best.Point, 2+len(best.Point)/8); best.Costs != nil && m.fresh(p) {
			return p
		}
	}
	return m.scattered()
}

// scattered picks, of a few random points, one with few values that are not powers of two, as
// hardware comes in such sizes, and among those the one least like the trials so far.
func (m *model) scattered() (best grid.Point) {
	const draws, oddPenalty = 16, 2
	least := math.Inf(1)
	for range draws {
		p := m.Grid.Draw(m.rng)
		if penalty := oddPenalty*m.oddValues(p) + m.familiarity(p); penalty < least && m.fresh(p) {
			best, least = p, penalty
		}
	}
	return best
}

func (m *model) oddValues(p grid.Point) (count float64) {
	for axis, numbers := range m.Numbers {
		if numbers != nil && numbers[p[axis]] > 0 {
			count += 1 - isPowerOfTwo(numbers[p[axis]])
		}
	}
	return count
}

// familiarity is how often the trials have p's values, where chance gives about 1.
func (m *model) familiarity(p grid.Point) (total float64) {
	for _, t := range m.trials {
		for axis, position := range p {
			if position == t.Point[axis] {
				total += float64(len(m.ordered[axis])) * m.encoding.share / float64(len(m.trials))
			}
		}
	}
	return total
}
