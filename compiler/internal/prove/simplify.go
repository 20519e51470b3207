package prove

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Simplify returns an expression of the same value. It puts indices in normal
// form and decides conditions; arithmetic on data is left as written.
func (s *Scope) Simplify(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.Const:
		return e
	case e.Type == ir.IndexType:
		if sum := s.sum(e); !sum.spelledAs(e) {
			return keepIfEqual(e, sum.Expr())
		}
		return e
	case e.Type == ir.BoolType && comparesIndices(e):
		return keepIfEqual(e, s.compare(e.Op, s.sum(e.Args[1]).Plus(-1, s.sum(e.Args[0]))))
	}
	return s.simplifyNode(e)
}

func keepIfEqual(old, next *ir.Expr) *ir.Expr {
	if ir.Equal(old, next) {
		return old
	}
	return next
}

func (s *Scope) simplifyNode(e *ir.Expr) *ir.Expr {
	if e.Op == ir.Select {
		return s.simplifySelect(e)
	}
	e = e.MapArgs(s.Simplify)
	switch e.Op {
	case ir.And, ir.Or:
		return simplifyLogic(e)
	case ir.Not:
		return s.simplifyNot(e)
	case ir.Cast:
		return simplifyCast(e)
	case ir.Lane:
		if vector := e.Args[0]; vector.Op == ir.Pack {
			return vector.Args[e.Int]
		} else if vector.Op == ir.Splat {
			return vector.Args[0]
		}
	case ir.Pack:
		return simplifyPack(e)
	}
	return e
}

// compare decides or spells "a op b", given gap = b - a.
func (s *Scope) compare(op ir.Op, gap Sum) *ir.Expr {
	if op == ir.Eq || op == ir.Ne {
		known := s.written(gap)
		switch {
		case s.bounds(known) == Interval{}:
			return truth(op == ir.Eq)
		case s.nonZero(known):
			return truth(op == ir.Ne)
		case len(gap.Terms) > 0 && gap.Terms[0].Coeff > 0:
			gap = negated(gap)
		}
		return spell(op, gap)
	}
	if op == ir.Lt {
		gap = gap.shifted(-1)
	}
	known := s.written(gap)
	switch {
	case s.nonNegative(known):
		return ir.True
	case s.nonNegative(negated(known).shifted(-1)):
		return ir.False
	}
	return spell(ir.Lt, reduced(gap).shifted(1))
}

// spell writes "0 op gap" with each term on the side where it is positive.
func spell(op ir.Op, gap Sum) *ir.Expr {
	var left, right Sum
	for _, term := range gap.Terms {
		if term.Coeff > 0 {
			right.Terms = append(right.Terms, term)
		} else {
			left.Terms = append(left.Terms, Term{term.Atom, -term.Coeff})
		}
	}
	if len(left.Terms) == 0 || gap.Const < 0 && len(right.Terms) > 0 {
		left.Const = -gap.Const
	} else {
		right.Const = gap.Const
	}
	return ir.Apply(op, left.Expr(), right.Expr())
}

func truth(holds bool) *ir.Expr {
	if holds {
		return ir.True
	}
	return ir.False
}

func (s *Scope) simplifySelect(e *ir.Expr) *ir.Expr {
	condition := s.Simplify(e.Args[0])
	if value, ok := condition.ConstInt(); ok {
		return s.Simplify(e.Args[2-value])
	}
	a, b := s.assume(condition, true).Simplify(e.Args[1]), s.assume(condition, false).Simplify(e.Args[2])
	switch {
	case ir.Equal(a, b) && !a.ReadsMemory() && ir.Equal(a, s.Simplify(e.Args[1])):
		return a
	case condition == e.Args[0] && a == e.Args[1] && b == e.Args[2]:
		return e
	}
	return e.WithArgs(condition, a, b)
}

func simplifyLogic(e *ir.Expr) *ir.Expr {
	if e.Type != ir.BoolType {
		return e
	}
	for i, arg := range e.Args {
		if value, ok := arg.ConstInt(); ok {
			if (value != 0) == (e.Op == ir.And) {
				return e.Args[1-i]
			}
			return arg
		}
	}
	if ir.Equal(e.Args[0], e.Args[1]) {
		return e.Args[0]
	}
	return e
}

func (s *Scope) simplifyNot(e *ir.Expr) *ir.Expr {
	switch c := e.Args[0]; {
	case e.Type != ir.BoolType:
	case c.Op == ir.Const:
		return truth(c.Int == 0)
	case c.Op == ir.Not:
		return c.Args[0]
	case c.Op == ir.Lt && comparesIndices(c):
		return s.Simplify(ir.Apply(ir.Le, c.Args[1], c.Args[0]))
	}
	return e
}

func simplifyCast(e *ir.Expr) *ir.Expr {
	from, to := e.Args[0], e.Type.Elem
	if from.Type == e.Type {
		return from
	}
	n, ok := from.ConstInt()
	if !ok || n < math.MinInt32 || n > math.MaxInt32 {
		return e
	}
	if to.IsFloat() || typeInterval(to).meet(Interval{n, n}) == (Interval{n, n}) {
		return ir.Number(to, n)
	}
	if to == graph.Bool {
		return ir.True
	}
	return e
}

// simplifyPack recognises a vector that was taken apart and put together again.
func simplifyPack(e *ir.Expr) *ir.Expr {
	for i, lane := range e.Args {
		if lane.Op != ir.Lane || lane.Int != int64(i) || lane.Args[0].Type != e.Type || !ir.Equal(lane.Args[0], e.Args[0].Args[0]) {
			return e
		}
	}
	return e.Args[0].Args[0]
}
