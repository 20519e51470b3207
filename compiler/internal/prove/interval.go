package prove

import (
	"math"
	"math/bits"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Unbounded is the Max of an interval with no upper limit; its negation is the Min of one with no lower.
const Unbounded = math.MaxInt64

// Interval holds every value from Min to Max.
type Interval struct{ Min, Max int64 }

var anything = Interval{-Unbounded, Unbounded}

// Within reports whether all of i lies from low to high.
func (i Interval) Within(low, high int64) bool { return i.Min >= low && i.Max <= high }

func (i Interval) meet(j Interval) Interval { return Interval{max(i.Min, j.Min), min(i.Max, j.Max)} }

func (i Interval) plus(j Interval) Interval {
	return Interval{-addUpper(-i.Min, -j.Min), addUpper(i.Max, j.Max)}
}

// addUpper adds two upper limits, erring upwards.
func addUpper(a, b int64) int64 {
	switch {
	case a == Unbounded || b == Unbounded || a > 0 && b > Unbounded-a:
		return Unbounded
	case a < 0 && b < 1-Unbounded-a:
		return 1 - Unbounded
	}
	return a + b
}

func (i Interval) times(j Interval) Interval {
	a, b, c, d := saturatingMul(i.Min, j.Min), saturatingMul(i.Min, j.Max), saturatingMul(i.Max, j.Min), saturatingMul(i.Max, j.Max)
	return Interval{min(a, b, c, d), max(a, b, c, d)}
}

func saturatingMul(a, b int64) int64 {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	if high != 0 || low > Unbounded {
		low = Unbounded
	}
	if (a < 0) != (b < 0) {
		return -int64(low)
	}
	return int64(low)
}

// Bounds is a range that holds the scalar index e.
func (s *Scope) Bounds(e *ir.Expr) Interval { return s.bounds(s.Normal(e)) }

// bounds narrows the plain interval of sum by each fact that shares an atom with it.
func (s *Scope) bounds(sum Sum) Interval {
	i := s.interval(sum)
	if len(sum.Terms) == 0 {
		return i
	}
	for f := s.lastFact(); f != nil; f = f.previous {
		if k := cancelling(sum, f.sum, 1); k > 0 {
			i.Min = max(i.Min, s.before(f).interval(sum.Plus(-k, f.sum)).Min)
		}
		if k := cancelling(sum, f.sum, -1); k > 0 {
			i.Max = min(i.Max, s.before(f).interval(sum.Plus(k, f.sum)).Max)
		}
	}
	return i
}

// cancelling finds k > 0 such that sign*sum - k*fact loses an atom, or returns 0.
func cancelling(sum, fact Sum, sign int64) int64 {
	for _, term := range fact.Terms {
		if c := sign * sum.Coeff(term.Atom); c%term.Coeff == 0 && c/term.Coeff > 0 {
			return c / term.Coeff
		}
	}
	return 0
}

func (s *Scope) interval(sum Sum) Interval {
	i := Interval{max(sum.Const, -Unbounded), sum.Const}
	for _, term := range sum.Terms {
		i = i.plus(s.atomInterval(term.Atom).times(Interval{term.Coeff, term.Coeff}))
	}
	return i
}

func (s *Scope) atomInterval(e *ir.Expr) Interval {
	switch {
	case e.Op == ir.Ref:
		return s.freshInterval(e)
	case s != nil && s.insideAtom:
		s = &Scope{ranges: s.ranges, insideAtom: true} // nothing else counts, so more questions are alike
	}
	return recentIntervals.recall(s, e, (*Scope).freshInterval)
}

func (s *Scope) freshInterval(e *ir.Expr) Interval {
	if i, ok := s.knownInterval(e); ok {
		return i
	}
	if e.Op == ir.Ref {
		return Interval{0, Unbounded}
	}
	if s == nil || s.insideAtom {
		return operationInterval(e, func(n int) Interval { return s.interval(Linear(e.Args[n])) })
	}
	inside := *s
	inside.insideAtom = true
	return operationInterval(e, func(n int) Interval { return inside.bounds(Linear(e.Args[n])) })
}

// operationInterval bounds e from the bounds of its operands.
func operationInterval(e *ir.Expr, arg func(n int) Interval) Interval {
	switch e.Op {
	case ir.Mul:
		return arg(0).times(arg(1))
	case ir.FloorDiv, ir.Quot:
		return quotientInterval(arg(0), arg(1))
	case ir.Mod, ir.Rem:
		a, b := arg(0), arg(1)
		if b.Min < 0 {
			return anything
		}
		i := Interval{0, max(addUpper(b.Max, -1), 0)}
		if a.Min >= 0 {
			i.Max = min(i.Max, a.Max)
		}
		return i
	case ir.Min:
		a, b := arg(0), arg(1)
		return Interval{min(a.Min, b.Min), min(a.Max, b.Max)}
	case ir.Max:
		a, b := arg(0), arg(1)
		return Interval{max(a.Min, b.Min), max(a.Max, b.Max)}
	case ir.Abs:
		a := arg(0)
		return Interval{max(0, a.Min, -a.Max), max(-a.Min, a.Max)}
	case ir.Select:
		a, b := arg(1), arg(2)
		return Interval{min(a.Min, b.Min), max(a.Max, b.Max)}
	case ir.Cast:
		return numberInterval(e.Args[0])
	}
	return anything
}

// numberInterval bounds a value that is no index, by its type or by the constants that it is clamped to.
func numberInterval(e *ir.Expr) Interval {
	if n, ok := e.ConstInt(); ok && n > -Unbounded {
		return Interval{n, n}
	}
	if (e.Op == ir.Min || e.Op == ir.Max) && e.Type.Elem.IsInteger() {
		return operationInterval(e, func(n int) Interval { return numberInterval(e.Args[n]) })
	}
	return typeInterval(e.Type.Elem)
}

func quotientInterval(a, b Interval) Interval {
	divide := func(n, d int64) int64 {
		if n == Unbounded || n == -Unbounded {
			return n
		}
		return ir.EvalInt(ir.FloorDiv, n, d)
	}
	switch {
	case b.Min > 0:
		return Interval{min(divide(a.Min, b.Min), divide(a.Min, b.Max)), max(divide(a.Max, b.Min), divide(a.Max, b.Max))}
	case b.Min == 0:
		return Interval{min(a.Min, 0), max(a.Max, 0)}
	}
	largest := max(-a.Min, a.Max)
	return Interval{-largest, largest}
}

func typeInterval(t graph.DType) Interval {
	switch t {
	case graph.Bool:
		return Interval{0, 1}
	case graph.I8:
		return Interval{math.MinInt8, math.MaxInt8}
	case graph.U8:
		return Interval{0, math.MaxUint8}
	case graph.I32:
		return Interval{math.MinInt32, math.MaxInt32}
	}
	return anything
}
