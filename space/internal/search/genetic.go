package search

import (
	"slices"

	"github.com/autotune/autotune/space/internal/grid"
)

// newGenetic is a steady-state genetic algorithm: the population is the best trials so far, parents
// win tournaments, and a child that is already known mutates until it is not.
func newGenetic(e *Engine) strategy {
	const populationSize, tournamentSize = 16, 3
	return func() grid.Point {
		if len(e.trials) < populationSize {
			return nil
		}
		population := rank(e.trials, e.rng).order[:populationSize]
		parent := func() grid.Point {
			winner := populationSize
			for range tournamentSize {
				winner = min(winner, e.rng.IntN(populationSize))
			}
			return e.trials[population[winner]].Point
		}
		mother := parent()
		child := e.repair(e.cross(mother, parent()), -1)
		if child == nil {
			child = mother
		}
		if e.fresh(child) {
			return child
		}
		return e.freshNear(child)
	}
}

func (e *Engine) cross(mother, father grid.Point) grid.Point {
	child := slices.Clone(mother)
	for axis := range child {
		if e.rng.IntN(2) == 0 {
			child[axis] = father[axis]
		}
	}
	return child
}
