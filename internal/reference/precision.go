package reference

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// precision describes the type that a kernel computes in.
type precision struct {
	ulp      float64 // the largest relative size of a unit in the last place: twice the rounding error
	smallest float64 // the least normal number: what is below it may be flushed to zero
	largest  float64
	integers float64 // every integer up to this is held exactly
}

func precisionOf(t graph.DType) precision {
	if t == graph.F64 {
		// The unit is doubled because here the reference rounds as much as the kernel does.
		return precision{0x1p-51, 0x1p-1022, math.MaxFloat64, 0x1p53}
	}
	return precision{0x1p-23, 0x1p-126, math.MaxFloat32, 0x1p24}
}

// rounding is the allowance for a result x that is good to ulps.
func (p precision) rounding(x, ulps float64) float64 { return ulps*p.ulp*math.Abs(x) + p.smallest }

// ordinary reports whether everything within bound of x is finite.
func (p precision) ordinary(x, bound float64) bool { return math.Abs(x)+bound <= p.largest }

// settle makes x an infinity if it is certain to overflow, and unbounded if it might.
func (p precision) settle(x, bound float64) (float64, float64) {
	switch {
	case p.ordinary(x, bound):
		return x, bound
	case !finite(bound):
		return x, unbounded
	case !finite(x):
		return x, 0
	case math.Abs(x)-bound > p.largest:
		return math.Copysign(math.Inf(1), x), 0
	}
	return x, unbounded
}

// atCorners is f(a, b) and its bound, found by trying the ends of each operand's
// interval. It is the slow way, for any f that is monotonic there, and for any values.
func (p precision) atCorners(f func(a, b float64) float64, a, aBound, b, bBound, ulps float64) (float64, float64) {
	x, bound := f(a, b), 0.0
	if aBound == unbounded || bBound == unbounded {
		return x, unbounded
	}
	x32, _ := p.settle(x, 0)
	for _, a := range [3]float64{a - aBound, a, a + aBound} {
		for _, b := range [3]float64{b - bBound, b, b + bBound} {
			corner := f(a, b)
			if !finite(x32) {
				corner, _ = p.settle(corner, 0)
			}
			bound = max(bound, distance(corner, x32))
		}
	}
	if finite(x) && ulps > 0 {
		bound += p.rounding(math.Abs(x)+bound, ulps)
	}
	return p.settle(x, bound)
}

func finite(x float64) bool { return x-x == 0 }

// short reports whether x has so few digits that the product of two such is exact in float64.
func short(x float64) bool { return float64(float32(x)) == x }

// distance is |a - b|, where NaN and each infinity are near only to themselves.
func distance(a, b float64) float64 {
	if a == b || math.IsNaN(a) && math.IsNaN(b) {
		return 0
	}
	if d := math.Abs(a - b); finite(d) {
		return d
	}
	return unbounded
}

func intDistance(a, b int64) float64 { return float64(uint64(max(a, b) - min(a, b))) }

// rounded is x in the float type t, and a bound that covers every rounding of what is within bound of x.
func rounded(t graph.DType, x, bound float64) (float64, float64) {
	nearest := tensor.Round(t, x)
	if bound == 0 || bound == unbounded || t == graph.F64 {
		return nearest, bound
	}
	return nearest, max(distance(tensor.Round(t, x-bound), nearest), distance(tensor.Round(t, x+bound), nearest))
}

func cast(from, to graph.DType) operation {
	switch {
	case from.IsFloat() && to.IsFloat():
		widens := to == graph.F64 || to == graph.F32 && from != graph.F64
		return func(out, a, _, _ row) {
			if widens {
				copy(out.floats, a.floats)
				copy(out.bounds, a.bounds)
				return
			}
			for i := range out.floats {
				out.floats[i], out.bounds[i] = rounded(to, a.floats[i], a.bounds[i])
			}
		}
	case from.IsFloat():
		return func(out, a, _, _ row) {
			for i := range out.ints {
				out.ints[i], out.bounds[i] = truncated(to, a.floats[i], a.bounds[i])
			}
		}
	case to.IsFloat():
		return func(out, a, _, _ row) {
			for i := range out.floats {
				x, bound := float64(a.ints[i]), a.bounds[i]
				if math.Abs(x) > 0x1p24 && to != graph.F64 { // a kernel may round in one step or in two
					bound += math.Abs(x) * 0x1p-24
				}
				out.floats[i], out.bounds[i] = rounded(to, x, bound)
			}
		}
	}
	return intLoop(from, to, true, func(a, _ int64) int64 { return a })
}

func truncated(t graph.DType, x, bound float64) (int64, float64) {
	n := tensor.Truncate(t, x)
	switch {
	case bound == 0:
		return n, 0
	case t == graph.Bool:
		return n, float64(truth(bound == unbounded || math.Abs(x) <= bound))
	case bound == unbounded:
		return n, unbounded
	}
	return n, max(intDistance(tensor.Truncate(t, x-bound), n), intDistance(tensor.Truncate(t, x+bound), n))
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
