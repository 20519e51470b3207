// Package pairing finds the cheapest order in which to take a sum of products one part at a time.
//
// The sum over j and k of a[i, j] * b[j, k] * c[k, l] has n⁴ terms. Summing over j first, which c has no part in,
// leaves two matrix products of n³ terms each.
package pairing

import (
	"math"
	"math/bits"
	"slices"
)

// Axes is a set of axes, one bit for each.
type Axes uint64

// Has reports whether the set holds axis number i.
func (a Axes) Has(i int) bool { return a>>i&1 != 0 }

// Sum is the product of Factors, added up over the Summed axes.
type Sum struct {
	Extents []int64
	Summed  Axes
	Factors []Axes // what each varies along
}

// Step multiplies some factors and adds them up over some axes. Its result is a further factor, numbered after all before it.
type Step struct {
	Factors    []int
	Over, Kept Axes
}

const (
	mostSummed = 10 // the search takes time exponential in this
	// Costs, in terms of a sum: of a kernel, and of an element that is stored and read again, within the cache or beyond it.
	stepCost, cachedCost, spilledCost = 1024, 8, 48
	mostCached                        = 1 << 21
	leastGain                         = 1.5
)

// Steps is nil unless parts take much less work than the whole. The last step gives the result, and may sum over nothing.
func (s Sum) Steps() []Step {
	var all Axes
	for _, f := range s.Factors {
		all |= f
	}
	if s.Summed == 0 || len(s.Extents) > 64 || bits.OnesCount64(uint64(s.Summed)) > mostSummed || s.Summed&^all != 0 {
		return nil
	}
	search := search{s, map[Axes]route{}}
	pending := make([]factor, len(s.Factors))
	for i, f := range s.Factors {
		pending[i] = factor{i, f}
	}
	if search.cheapest(pending, s.Summed).cost*leastGain > s.Points(all)*products(pending) {
		return nil
	}
	var steps []Step
	for left := s.Summed; left != 0; left &^= steps[len(steps)-1].Over {
		var step Step
		step, pending = take(pending, search.routes[left].axis, left, len(s.Factors)+len(steps))
		steps = append(steps, step)
	}
	if len(pending) > 1 {
		last := Step{Kept: all &^ s.Summed}
		for _, f := range pending {
			last.Factors = append(last.Factors, f.number)
		}
		steps = append(steps, last)
	}
	return steps
}

// Divisible reports whether s has Steps at some extents, or could be a window with weights for each of its axes.
func (s Sum) Divisible() bool {
	single := 0
	for _, f := range s.Factors {
		if bits.OnesCount64(uint64(f&s.Summed)) == 1 && f&s.Summed != s.Summed {
			single++
		}
	}
	if single >= 2 && slices.ContainsFunc(s.Factors, func(f Axes) bool { return f&s.Summed == s.Summed }) {
		return true
	}
	s.Extents = slices.Repeat([]int64{1 << 14}, len(s.Extents))
	return s.Steps() != nil
}

// Points is the product of the extents of axes.
func (s Sum) Points(axes Axes) float64 {
	n := 1.0
	for i, extent := range s.Extents {
		if axes.Has(i) {
			n *= float64(extent)
		}
	}
	return n
}

type factor struct {
	number int
	axes   Axes
}

// products is the multiplications for each term, and at least 1. A factor that only scales another is applied to that ahead of the sum.
func products(factors []factor) float64 {
	separate := 0
	for _, f := range factors {
		if !slices.ContainsFunc(factors, func(g factor) bool { return f.axes&^g.axes == 0 && (f.axes != g.axes || g.number < f.number) }) {
			separate++
		}
	}
	return float64(max(separate-1, 1))
}

// route is the axis to sum over next, and the cost from there to the end.
type route struct {
	axis int
	cost float64
}

type search struct {
	Sum
	routes map[Axes]route // by the axes that are left, which decide the factors that are
}

func (s search) cheapest(pending []factor, left Axes) route {
	best, known := s.routes[left]
	if known || left == 0 {
		return best
	}
	best.cost = math.Inf(1)
	for axis := range s.Extents {
		if left.Has(axis) {
			step, rest := take(pending, axis, left, -1-axis)
			own := slices.DeleteFunc(slices.Clone(pending), func(f factor) bool { return !f.axes.Has(axis) })
			cost := s.Points(step.Over|step.Kept)*products(own) + stepCost + s.cheapest(rest, left&^step.Over).cost
			if stored := s.Points(step.Kept); step.Over != left {
				cost += cachedCost*stored + (spilledCost-cachedCost)*max(stored-mostCached, 0)
			}
			if cost < best.cost {
				best = route{axis, cost}
			}
		}
	}
	s.routes[left] = best
	return best
}

// take sums the factors that vary along an axis, over all of left that no other needs. Rest has the result, by the given number.
func take(pending []factor, axis int, left Axes, number int) (step Step, rest []factor) {
	var own, others Axes
	for _, f := range pending {
		if f.axes.Has(axis) {
			step.Factors, own = append(step.Factors, f.number), own|f.axes
		} else {
			rest, others = append(rest, f), others|f.axes
		}
	}
	step.Over = own & left &^ others
	step.Kept = own &^ step.Over
	return step, append(rest, factor{number, step.Kept})
}
