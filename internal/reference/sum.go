package reference

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
)

// A summation bounds one sum of floats, added in any order that does not depend on the data.
type summation struct {
	*evaluation
	precision
	length     float64
	mayBeExact bool
	divisible  bool
	// Multiples of the terms' total size: the worst error of any order, and the worst that is likely.
	worst, likely float64
}

func (e *evaluation) summation(n *node) summation {
	s := summation{evaluation: e, precision: precisionOf(n.elem), length: volume(n.over), mayBeExact: !n.inexact, divisible: n.divisible}
	s.worst, s.integers = s.worstOf(s.length), math.Ldexp(s.integers, -n.sharing)
	// The roundings of a long sum cancel like a random walk, unless one term is added over and over.
	s.likely = s.worst
	if !slices.ContainsFunc(n.over, func(a *axis) bool { return a.extent > 1 && !n.args[0].dependsOn(a) }) {
		s.likely = s.ulp * (64 + math.Sqrt(s.length))
	}
	return s
}

// worstOf lets each addition err by half a unit. Short sums get twice that, for running maxima and means.
func (s summation) worstOf(length float64) float64 { return s.ulp * (min(length, 64) + length + 4) / 2 }

// inParts is for a sum of sums of these lengths. What one serial sum of them all may lose would hide a missing term.
func (s summation) inParts(lengths []float64) summation {
	if lengths != nil {
		s.worst, s.likely = 0, 64*s.ulp
	}
	for _, length := range lengths {
		s.worst, s.likely = s.worst+s.worstOf(length), s.likely+s.ulp*math.Sqrt(length)
	}
	return s
}

// bound takes the sum, the total size and total bound of its terms, and their grain.
func (s *summation) bound(sum, size, inherited, grain float64) (float64, float64) {
	switch {
	case !finite(inherited) || s.divisible && math.IsNaN(sum):
		return sum, unbounded
	case !finite(sum) || size+inherited == 0:
		return sum, 0
	}
	// No partial sum exceeds that of all the terms of one sign.
	if peak := (size + math.Abs(sum)) / 2; s.mayBeExact && inherited == 0 && grain > 0 {
		if peak <= s.integers*grain {
			set(&s.exactSums)
			return sum, 0
		}
		set(&s.largeSums)
	}
	// Where terms mostly share a sign, a large total swallows each one the same way, and the errors add up.
	size += inherited
	drift := s.worst * math.Abs(sum) * min(1, 2*math.Abs(sum)/size)
	bound := inherited + min(s.worst*size, s.likely*size+drift) + s.length*s.smallest
	if size > s.largest && math.Abs(sum) <= s.largest {
		return sum, unbounded
	}
	return s.settle(sum, bound)
}

// A grid finds the largest power of two, down to finestGrain, that divides every term.
type grid struct {
	units int64
	off   bool
}

const finestGrain = 0x1p-16

func (g *grid) add(terms []float64) {
	for i := 0; i < len(terms) && !g.off; i++ {
		units := terms[i] / finestGrain
		g.units |= int64(units)
		g.off = !(math.Abs(units) < 0x1p62) || float64(int64(units)) != units
	}
}

// grain is 0 if there is no such power.
func (g *grid) grain() float64 {
	if g.off {
		return 0
	}
	return finestGrain * float64(int64(1)<<min(bits.TrailingZeros64(uint64(g.units)), 62))
}

// kinds notes whether some numbers were finite, and whether some were infinite.
type kinds uint8

const someFinite, someInfinite kinds = 1, 2

func kindsOf(numbers ...float64) (k kinds) {
	for _, x := range numbers {
		if finite(x) {
			k |= someFinite
		} else if !math.IsNaN(x) {
			k |= someInfinite
		}
	}
	return k
}

// infinitelyScaled reports whether terms or factors are as an infinite scale leaves them. A kernel may apply that after the sum, and so give an infinity for NaN.
func (k kinds) infinitelyScaled() bool { return k == someInfinite }

// sums accumulates a row of float sums.
type sums struct {
	summation
	grid                  grid
	totals, sizes, bounds []float64
	kinds                 []kinds // nil for a single sum, which is no product of matrices
}

func (e *evaluation) newSums(n *node, capacity int) *sums {
	s := &sums{summation: e.summation(n), totals: make([]float64, capacity), sizes: make([]float64, capacity), bounds: make([]float64, capacity)}
	if len(n.free) > 0 {
		s.kinds = make([]kinds, capacity)
	}
	return s
}

func (s *sums) reset() {
	s.grid = grid{}
	clear(s.totals)
	clear(s.sizes)
	clear(s.bounds)
	clear(s.kinds)
}

func (s *sums) add(r row) {
	s.grid.add(r.floats)
	totals, sizes := s.totals[:len(r.floats)], s.sizes[:len(r.floats)]
	for i, x := range r.floats {
		totals[i] += x
		sizes[i] += math.Abs(x)
	}
	for i := 0; s.kinds != nil && i < len(r.floats); i++ {
		s.kinds[i] |= kindsOf(r.floats[i])
	}
	if !r.exact {
		for i, bound := range r.bounds {
			s.bounds[i] += bound
		}
	}
}

func (s *sums) collapse() {
	var total, size, bound float64
	for i := range s.totals {
		total, size, bound = total+s.totals[i], size+s.sizes[i], bound+s.bounds[i]
	}
	s.totals[0], s.sizes[0], s.bounds[0] = total, size, bound
	for _, k := range s.kinds {
		s.kinds[0] |= k
	}
}

func (s *sums) finish(out row) {
	grain := s.grid.grain()
	for i := range out.floats {
		out.floats[i], out.bounds[i] = s.bound(s.totals[i], s.sizes[i], s.bounds[i], grain)
		if s.kinds != nil && s.kinds[i].infinitelyScaled() && math.IsNaN(out.floats[i]) {
			out.bounds[i] = unbounded
		}
	}
}

// set looks first, so that cores do not fight over the flag.
func set(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
