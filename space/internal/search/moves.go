package search

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/space/internal/grid"
)

func orderedPositions(problem Problem) [][]int {
	var ordered [][]int
	for axis, size := range problem.Grid.Sizes() {
		positions := upTo(size)
		if numbers := problem.Numbers[axis]; numbers != nil {
			slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(numbers[a], numbers[b]) })
		}
		ordered = append(ordered, positions)
	}
	return ordered
}

func upTo(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// otherPosition picks another position on an axis that has several: half the time an adjacent one.
func (e *Engine) otherPosition(axis, position int) int {
	ordered := e.ordered[axis]
	if e.rng.IntN(2) == 0 {
		if rank := slices.Index(ordered, position) + 2*e.rng.IntN(2) - 1; rank >= 0 && rank < len(ordered) {
			return ordered[rank]
		}
	}
	return (position + 1 + e.rng.IntN(len(ordered)-1)) % len(ordered)
}

// movableAxis picks one of the axes that has several positions, or returns -1.
func (e *Engine) movableAxis(axes []int, except int) int {
	chosen, seen := -1, 0
	for _, axis := range axes {
		if axis != except && len(e.ordered[axis]) > 1 {
			if seen++; e.rng.IntN(seen) == 0 {
				chosen = axis
			}
		}
	}
	return chosen
}

// stray makes up to so many moves from a valid point.
func (e *Engine) stray(p grid.Point, moves int) grid.Point {
	for range moves {
		if moved := e.mutate(p); moved != nil {
			p = moved
		}
	}
	return p
}

// mutate moves one axis of a valid point, and others if the rules demand it. It may fail and return nil.
func (e *Engine) mutate(p grid.Point) grid.Point {
	axis := e.movableAxis(upTo(len(p)), -1)
	if axis < 0 {
		return nil
	}
	moved := p.With(axis, e.otherPosition(axis, p[axis]))
	if e.Grid.ValidAt(moved, axis) {
		return moved
	}
	return e.repair(moved, axis)
}

// repair changes p until it is valid, or returns nil. It moves only axes of broken rules, and never
// the kept one; a move that leaves the same rule broken is mostly undone, to stay close to p.
func (e *Engine) repair(p grid.Point, kept int) grid.Point {
	const attempts = 12
	broken := e.Grid.Broken(p)
	for attempt := 0; broken != nil && attempt < attempts; attempt++ {
		axis := e.movableAxis(broken.Axes, kept)
		if axis < 0 {
			return nil
		}
		before := p[axis]
		p[axis] = e.otherPosition(axis, before)
		if now := e.Grid.Broken(p); now != broken {
			broken = now
		} else if e.rng.IntN(4) > 0 {
			p[axis] = before
		}
	}
	if broken != nil {
		return nil
	}
	return p
}

// freshNear returns a fresh point few moves from p, or nil.
func (e *Engine) freshNear(p grid.Point) grid.Point {
	const attemptsPerDistance, farthest = 30, 3
	for attempt := range attemptsPerDistance * farthest {
		if near := e.stray(p, 1+attempt/attemptsPerDistance); e.fresh(near) {
			return near
		}
	}
	return nil
}

// neighbours lists the fresh valid points that differ from p on one axis. Of many it takes a sample.
func (e *Engine) neighbours(p grid.Point) []grid.Point {
	const longAxis, most = 32, 128
	var found []grid.Point
	moved := slices.Clone(p)
	for axis, size := range e.Grid.Sizes() {
		for position := range min(size, longAxis) {
			if size > longAxis {
				position = e.otherPosition(axis, p[axis])
			}
			moved[axis] = position
			if position != p[axis] && e.fresh(moved) && e.Grid.ValidAt(moved, axis) {
				found = append(found, slices.Clone(moved))
			}
		}
		moved[axis] = p[axis]
	}
	if len(found) > most {
		e.rng.Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
		return found[:most]
	}
	return found
}
