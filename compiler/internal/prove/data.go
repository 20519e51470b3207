package prove

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// DataBounds is a range that holds an integer made from data. Unlike an index, that may wrap, and is then bounded by its type alone.
func DataBounds(root *ir.Expr) Interval { return (*Scope)(nil).dataBounds(root) }

func (s *Scope) dataBounds(root *ir.Expr) Interval {
	known := map[*ir.Expr]Interval{}
	ir.WalkShared(func(e *ir.Expr) {
		whole := typeInterval(e.Type.Elem)
		i := unwrappedInterval(e, func(n int) Interval { return known[e.Args[n]] })
		if e.Op == ir.Ref && e.Type.Elem != graph.Index {
			i, _ = s.knownInterval(e)
		}
		picks := e.Op == ir.Min || e.Op == ir.Max || e.Op == ir.Select
		if e.Type.Elem.IsFloat() || !i.Within(whole.Min, whole.Max) || !picks && !i.Within(1-Unbounded, Unbounded-1) {
			i = whole
		}
		known[e] = i
	}, root)
	return known[root]
}

// unwrappedInterval adds to operationInterval what no index has, or what a Sum takes apart.
func unwrappedInterval(e *ir.Expr, arg func(n int) Interval) Interval {
	negated := Interval{-1, -1}.times
	switch e.Op {
	case ir.Const:
		return numberInterval(e)
	case ir.Cast, ir.Splat:
		return arg(0)
	case ir.Add:
		return arg(0).plus(arg(1))
	case ir.Sub:
		return arg(0).plus(negated(arg(1)))
	case ir.Neg:
		return negated(arg(0))
	case ir.And:
		for n := range e.Args {
			if mask := arg(n); mask.Min >= 0 {
				return Interval{0, mask.Max}
			}
		}
	}
	return operationInterval(e, arg)
}
