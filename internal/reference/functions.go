package reference

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
)

// Over a change of argument below gentle, no slope here grows by more than steepening.
const gentle, steepening = 0.01, 1.03

// A function is an operation on one float. Given y = f(x), spread bounds the change
// in y as x moves by d; it is infinite if it cannot tell, and then f is monotonic.
type function struct {
	f      func(x float64) float64
	spread func(x, y, d float64) float64
	ulps   float64
}

var functions = map[graph.Kind]function{
	graph.Neg:   {func(x float64) float64 { return -x }, unitSlope, 0},
	graph.Abs:   {math.Abs, unitSlope, 0},
	graph.Floor: {math.Floor, func(x, y, d float64) float64 { return max(math.Floor(x+d)-y, y-math.Floor(x-d)) }, 0},
	graph.Exp:   {math.Exp, func(_, y, d float64) float64 { return sloped(y, d) }, functionULPs},
	graph.Log:   {math.Log, func(x, _, d float64) float64 { return sloped(1, d/math.Abs(x)) }, functionULPs},
	graph.Sqrt:  {math.Sqrt, rootSlope, divisionULPs},
	graph.Rsqrt: {func(x float64) float64 { return 1 / math.Sqrt(x) }, rootSlope, functionULPs},
	graph.Tanh:  {math.Tanh, func(_, y, d float64) float64 { return sloped(1-y*y, d) }, functionULPs},
	graph.Erf:   {math.Erf, func(_, _, d float64) float64 { return sloped(2/math.SqrtPi, d) }, functionULPs},
	graph.Sin:   {math.Sin, waveSlope, functionULPs},
	graph.Cos:   {math.Cos, waveSlope, functionULPs},
	graph.Sigmoid: {
		func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
		func(_, y, d float64) float64 { return sloped(y*(1-y), d) }, functionULPs,
	},
}

func unitSlope(_, _, d float64) float64 { return d }
func rootSlope(x, y, d float64) float64 { return sloped(y/2, d/math.Abs(x)) }

func waveSlope(_, _, d float64) float64 {
	if d == unbounded {
		return d
	}
	return min(d, 2)
}

func sloped(slope, d float64) float64 {
	if d > gentle {
		return unbounded
	}
	return slope * d * steepening
}

func (p precision) apply(out, a row, fn function, periodic bool) {
	for i := range out.floats {
		x, change := a.floats[i], a.bounds[i]
		if periodic {
			change += p.ulp * math.Abs(x) // taking whole turns off the argument rounds it
		}
		y := fn.f(x)
		bound := fn.spread(x, y, change)
		if fn.ulps > 0 {
			bound += p.rounding(math.Abs(y)+bound, fn.ulps)
		}
		if !p.ordinary(y, bound) {
			y, bound = p.atCorners(func(x, _ float64) float64 { return fn.f(x) }, x, a.bounds[i], 0, 0, fn.ulps)
		}
		out.floats[i], out.bounds[i] = y, bound
	}
}
