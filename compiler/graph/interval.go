package graph

import "math"

// interval holds every value that an expression can take, NaN aside. Either end may be infinite.
type interval struct{ lo, hi float64 }

var everything = interval{math.Inf(-1), math.Inf(1)}

func (a interval) within(b interval) bool { return b.lo <= a.lo && a.hi <= b.hi }

func (a interval) hull(b interval) interval { return interval{min(a.lo, b.lo), max(a.hi, b.hi)} }

// exact gives up on the ends that are too large for a float64 to count in ones.
func (a interval) exact() interval {
	if !(math.Abs(a.lo) < 1<<52) {
		a.lo = everything.lo
	}
	if !(math.Abs(a.hi) < 1<<52) {
		a.hi = everything.hi
	}
	return a
}

// corners applies an operator that is monotonic in each operand.
func corners(kind Kind, a, b interval) interval {
	result := interval{everything.hi, everything.lo}
	for _, x := range []float64{a.lo, a.hi} {
		for _, y := range []float64{b.lo, b.hi} {
			value := floatOp(kind, x, y)
			if math.IsNaN(value) {
				return everything
			}
			result = result.hull(interval{value, value})
		}
	}
	return result
}

func typeRange(t DType) interval {
	if t == Index {
		return everything
	}
	lo, hi := t.limits()
	return interval{lo, hi}
}

// floatRange bounds a float expression, given the bounds of its operands.
func floatRange(e *Expr, args []interval) interval {
	if len(args) == 0 {
		return everything
	}
	x, y := args[0], args[len(args)-1]
	switch e.Kind {
	case Select:
		return args[1].hull(y)
	case Floor, Neg, Min, Max:
		return corners(e.Kind, x, y)
	case Abs:
		return interval{0, max(-x.lo, x.hi)}
	case Cast, Add, Sub, Mul, Sqrt, Div:
		if e.Kind == Div && y.lo <= 0 && y.hi >= 0 || e.Kind == Cast && e.Type != e.Type.Computed() {
			return everything
		}
		// A device may round this step or fuse it into the next, and the reference works in f64.
		wide := corners(e.Kind, x, y)
		return wide.hull(interval{floatConst(wide.lo, e.Type).Float, floatConst(wide.hi, e.Type).Float})
	}
	return everything
}
