// Package search holds the strategies.
//
// An Engine keeps the history and the promises that all strategies share: only valid points, none
// twice, and an end when the grid is spent. A strategy only suggests; when it has no suggestion, a
// random point is taken.
package search

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/autotune/autotune/space/internal/grid"
)

// A Problem is what a strategy may know before it starts.
type Problem struct {
	Grid     *grid.Grid
	Numbers  [][]float64                // by axis, the value at each position; nil for an axis of mere names
	Features func(grid.Point) []float64 // optional
	Priors   [][]Trial                  // from related problems; their points need not be valid
	After    grid.Point                 // optional: where listing starts, to come round to the earlier points last
}

// A Trial is a point and what it measured.
type Trial struct {
	Point  grid.Point
	Costs  []float64 // one for each objective; nil if it failed
	Excess float64   // how far it is over the limits
}

// A strategy returns a valid point that is still fresh, or nil.
type strategy func() grid.Point

var strategies = map[string]func(*Engine) strategy{
	"anneal":     newAnneal,
	"genetic":    newGenetic,
	"model":      newModel,
	"exhaustive": func(e *Engine) strategy { return e.nextInOrder },
	"random":     func(e *Engine) strategy { return e.randomPoint },
}

// Names lists the strategies.
func Names() []string { return slices.Sorted(maps.Keys(strategies)) }

// An Engine runs one strategy on one problem.
type Engine struct {
	Problem
	rng     *rand.Rand
	suggest strategy
	ordered [][]int // by axis, the positions from the least value to the greatest
	trials  []Trial
	pending []grid.Point    // the latest proposals that have not been told
	told    map[string]bool // has every point asked or told; true once told
	cursor  grid.Point      // how far listing has come
	spent   bool
}

// New returns nil if no strategy has that name.
func New(name string, problem Problem, seed uint64) *Engine {
	start, known := strategies[name]
	if !known {
		return nil
	}
	e := &Engine{Problem: problem, rng: rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15)), told: map[string]bool{}, cursor: problem.After}
	e.ordered = orderedPositions(problem)
	e.suggest = start(e)
	return e
}

// Ask returns the next point to measure, or nil if none is left.
func (e *Engine) Ask() grid.Point {
	if e.spent {
		return nil
	}
	p := e.suggest()
	if p == nil {
		p = e.randomPoint()
	}
	if p != nil {
		const remembered = 32
		e.told[p.Key()] = false
		e.pending = append(e.pending[max(0, len(e.pending)+1-remembered):], p)
	}
	return p
}

// Tell records the first result for a valid point.
func (e *Engine) Tell(t Trial) {
	if key := t.Point.Key(); !e.told[key] {
		e.told[key] = true
		e.trials = append(e.trials, t)
		e.pending = slices.DeleteFunc(e.pending, func(p grid.Point) bool { return slices.Equal(p, t.Point) })
	}
}

func (e *Engine) fresh(p grid.Point) bool {
	_, seen := e.told[string(p.AppendKey(make([]byte, 0, 64)))]
	return !seen
}

// randomPoint falls back on listing when draws keep hitting known points, as then few are left.
func (e *Engine) randomPoint() grid.Point {
	const draws = 64
	for range draws {
		if p := e.Grid.Draw(e.rng); e.fresh(p) {
			return p
		}
	}
	return e.nextInOrder()
}

func (e *Engine) nextInOrder() grid.Point {
	for !e.spent {
		if e.cursor = e.Grid.Next(e.cursor); e.cursor == nil {
			e.spent, e.After = e.After == nil, nil
		} else if e.fresh(e.cursor) {
			return e.cursor
		}
	}
	return nil
}
