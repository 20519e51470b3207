package reference

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

const (
	divisionULPs = 2 // a reciprocal, then a product
	functionULPs = 8 // twice what the functions of either device promise
)

func floatOperation(n *node) operation {
	p := precisionOf(n.args[0].elem)
	if isComparison(n.kind) {
		return compare(n.kind, n.args[0] == n.args[1])
	}
	switch n.kind {
	case graph.Add:
		return func(out, a, b, _ row) { p.add(out, a, b, 1) }
	case graph.Sub:
		return func(out, a, b, _ row) { p.add(out, a, b, -1) }
	case graph.Mul:
		return p.multiply
	case graph.Div:
		divisor := n.args[1]
		return p.divide(divisor.kind == graph.Const || divisor.kind == graph.Read && divisor.table.given)
	case graph.Min:
		return extreme(-1)
	case graph.Max:
		return extreme(1)
	case graph.Pow:
		return pairwise(p.power)
	case graph.FloorDiv:
		return pairwise(p.floorDiv)
	case graph.Mod:
		return pairwise(p.mod)
	}
	fn := functions[n.kind]
	return func(out, a, _, _ row) { p.apply(out, a, fn, n.kind == graph.Sin || n.kind == graph.Cos) }
}

func pairwise(f func(a, aBound, b, bBound float64) (float64, float64)) operation {
	return func(out, a, b, _ row) {
		for i := range out.floats {
			out.floats[i], out.bounds[i] = f(a.floats[i], a.bounds[i], b.floats[i], b.bounds[i])
		}
	}
}

func (p precision) add(out, a, b row, sign float64) {
	for i := range out.floats {
		x, y := a.floats[i], sign*b.floats[i]
		sum, bound := x+y, a.bounds[i]+b.bounds[i]
		if bound != 0 || !short(sum) || !short(x) || !short(y) {
			bound += p.rounding(math.Abs(sum)+bound, 1)
		}
		if !p.ordinary(sum, bound) {
			sum, bound = p.atCorners(func(x, y float64) float64 { return x + y }, x, a.bounds[i], y, b.bounds[i], 1)
		}
		out.floats[i], out.bounds[i] = sum, bound
	}
}

func (p precision) multiply(out, a, b, _ row) {
	for i := range out.floats {
		x, y, xBound, yBound := a.floats[i], b.floats[i], a.bounds[i], b.bounds[i]
		product, bound := x*y, xBound*(math.Abs(y)+yBound)+yBound*math.Abs(x)
		if bound != 0 || !short(product) || !short(x) || !short(y) {
			bound += p.rounding(math.Abs(product)+bound, 1)
		}
		if !p.ordinary(product, bound) {
			product, bound = p.atCorners(func(x, y float64) float64 { return x * y }, x, xBound, y, yBound, 1)
		}
		out.floats[i], out.bounds[i] = product, bound
	}
}

// divide is told whether a zero divisor has a known sign: that of a computed one depends on the order of operations.
func (p precision) divide(signedZero bool) operation {
	return pairwise(func(a, aBound, b, bBound float64) (float64, float64) {
		quotient := a / b
		if math.Abs(b) <= bBound && (bBound > 0 || !signedZero && math.IsInf(quotient, 0)) {
			return quotient, unbounded
		}
		bound := (aBound + math.Abs(quotient)*bBound) / (math.Abs(b) - bBound)
		if byPowerOfTwo := math.Float64bits(b)<<12 == 0; bound != 0 || !byPowerOfTwo || !short(quotient) {
			bound += p.rounding(math.Abs(quotient)+bound, divisionULPs)
		}
		if !p.ordinary(quotient, bound) {
			return p.atCorners(func(a, b float64) float64 { return a / b }, a, aBound, b, bBound, divisionULPs)
		}
		return quotient, bound
	})
}

// extreme is the maximum, or with sign -1 the minimum. A clear loser passes on none of its doubt.
func extreme(sign float64) operation {
	return pairwise(func(a, aBound, b, bBound float64) (float64, float64) {
		x := sign * max(sign*a, sign*b)
		if aBound+bBound == 0 || aBound+bBound == unbounded {
			return x, aBound + bBound
		}
		if !finite(x) {
			return x, 0
		}
		return x, max(aBound-math.Abs(x-a), bBound-math.Abs(x-b))
	})
}

func (p precision) power(a, aBound, b, bBound float64) (float64, float64) {
	x := math.Pow(a, b)
	// Computed as exp(b*log(a)), it loses digits in proportion to the result's exponent.
	_, exponent := math.Frexp(x)
	ulps := functionULPs + math.Abs(float64(exponent))
	if change := math.Abs(aBound / a); bBound == 0 && change*(1+math.Abs(b)) < gentle {
		if bound := math.Abs(x*b)*change*steepening + p.rounding(x, ulps); p.ordinary(x, bound) {
			return x, bound
		}
	}
	if aBound > 0 && math.Abs(a) <= aBound && b-bBound < 0 {
		return x, unbounded
	}
	return p.atCorners(math.Pow, a, aBound, b, bBound, ulps)
}

func (p precision) floorDiv(a, aBound, b, bBound float64) (float64, float64) {
	if bBound > 0 && math.Abs(b) <= bBound {
		return tensor.FloorDiv(a, b), unbounded
	}
	if finite(a) && (aBound+bBound > 0 || math.Mod(a, b) != 0) {
		aBound += p.rounding(a, divisionULPs)
	}
	x, bound := p.atCorners(tensor.FloorDiv, a, aBound, b, bBound, 0)
	if finite(x) && math.Abs(x) > p.integers/4 {
		bound += p.rounding(x, divisionULPs)
	}
	return x, bound
}

func (p precision) mod(a, aBound, b, bBound float64) (float64, float64) {
	x := tensor.Mod(a, b)
	quotient, doubt := p.floorDiv(a, aBound, b, bBound)
	switch {
	case doubt == unbounded:
		return x, unbounded
	case !finite(x) || !finite(b):
		return p.atCorners(tensor.Mod, a, aBound, b, bBound, 0)
	case doubt > 0: // it may wrap around
		return p.settle(x, math.Abs(b)+bBound+p.rounding(a, divisionULPs))
	}
	return p.settle(x, aBound+math.Abs(quotient)*bBound+p.rounding(math.Abs(a)+math.Abs(b), divisionULPs))
}

// compare is told whether both operands are one number, as in a test for NaN.
func compare(kind graph.Kind, withItself bool) operation {
	return func(out, a, b, _ row) {
		for i := range out.ints {
			x, y, bound := a.floats[i], b.floats[i], a.bounds[i]+b.bounds[i]
			holds := x == y
			switch kind {
			case graph.Ne:
				holds = !holds
			case graph.Lt:
				holds = x < y
			case graph.Le:
				holds = x <= y
			}
			nearTie := bound == unbounded || bound > 0 && !withItself && math.Abs(x-y) <= bound
			out.ints[i], out.bounds[i] = truth(holds), float64(truth(nearTie))
		}
	}
}
