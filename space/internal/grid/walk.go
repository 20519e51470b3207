package grid

import (
	"math"
	"math/rand/v2"
)

// A walk is a depth-first search for one valid point, which gives up when its steps are spent.
type walk struct {
	*group
	point Point
	steps int
	rng   *rand.Rand // nil tries positions in order
}

func (w *walk) complete(depth int) bool {
	if depth == len(w.axes) {
		return true
	}
	axis := w.axes[depth]
	size, start := w.sizes[axis], 0
	if w.rng != nil {
		start = w.rng.IntN(size)
	}
	for i := 0; i < size && w.steps > 0; i++ {
		w.steps--
		w.point[axis] = (start + i) % size
		if w.fits(w.point, depth) && w.complete(depth+1) {
			return true
		}
	}
	return false
}

// rewind sets the group's axes of p to its first valid point.
func (g *group) rewind(p Point) {
	(&walk{group: g, point: p, steps: math.MaxInt}).complete(0)
}

// advance moves the group's axes of p to its next valid point, if there is one.
func (g *group) advance(p Point) bool {
	w := walk{group: g, point: p, steps: math.MaxInt}
	for depth := len(g.axes) - 1; depth >= 0; depth-- {
		axis := g.axes[depth]
		for p[axis]++; p[axis] < g.sizes[axis]; p[axis]++ {
			if g.fits(p, depth) && w.complete(depth+1) {
				return true
			}
		}
	}
	return false
}

// dive looks for a valid point by short random walks: one long walk can be lost under an early mistake.
func (g *group) dive(p Point, rng *rand.Rand, tries int) bool {
	steps := 0
	for _, axis := range g.axes {
		steps += 4 * g.sizes[axis]
	}
	for range tries {
		if (&walk{group: g, point: p, steps: steps, rng: rng}).complete(0) {
			return true
		}
	}
	return false
}

// findPoint returns a valid point or nil; proven says that nil means there is none.
func (g *group) findPoint() (p Point, proven bool) {
	const quickSteps, dives = 20_000, 2000
	p = make(Point, len(g.sizes))
	w := walk{group: g, point: p, steps: quickSteps}
	if w.complete(0) {
		return p, true
	}
	if w.steps > 0 {
		return nil, true
	}
	rng := fixedRand()
	if g.dive(p, rng, dives) {
		return p, true
	}
	d := g.diagram()
	if d == nil || d.paths() == 0 {
		return nil, d != nil
	}
	d.sample(p, rng)
	return p, true
}

// fixedRand makes estimates and messages the same on every run.
func fixedRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }
