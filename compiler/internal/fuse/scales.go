package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A scaled 16-bit operand no longer fits 16 bits, and would keep a product from the instructions for those.
// So a scale that is the same for all terms multiplies their sum instead, as does one that neither operand can take.

// scaledAfterwards is s as such a sum times its scale, or nil.
func (in *inliner) scaledAfterwards(s *stage) *ir.Expr {
	const fewestTerms = 4
	if !s.value.Type.Elem.IsFloat() || Points(s.reduced) < fewestTerms {
		return nil
	}
	term, scale := in.withoutScales(s)
	if term == nil || scale == nil {
		return nil
	}
	if term = in.asProduct(s, term); term == nil || in.program.halfType(term.Args[0], term.Args[1]) == 0 && in.asProduct(s, s.value) != nil {
		return nil
	}
	if in.guardsRange(scale) && !slices.ContainsFunc(term.Args, func(factor *ir.Expr) bool { return in.program.ExactIn(graph.F16, factor) }) {
		return nil
	}
	return ir.Apply(ir.Mul, s.whereItHasTerms(scale), in.foldLike(s, ir.Add, term))
}

// guardsRange reports whether a scale may be what keeps products from overflowing or vanishing: it comes from a reduction, or is far from 1.
// A factor with the range of f16 needs no such guard.
func (in *inliner) guardsRange(scale *ir.Expr) bool {
	const moderate = 1 << 24
	return len(Containing(func(e *ir.Expr) bool {
		size := math.Abs(e.Float)
		return in.byResult[e.Buffer] != nil || e.Op == ir.Const && size != 0 && (size > moderate || size < 1.0/moderate)
	}, scale)) > 0
}

// withoutScales takes out of the term of s the factors and divisors that no reduced axis moves. Nil stands for 1.
func (in *inliner) withoutScales(s *stage) (term, scale *ir.Expr) {
	varies := Containing(func(e *ir.Expr) bool { return indexOf(s.reduced, e.Var) >= 0 }, s.value)
	done := map[*ir.Expr][2]*ir.Expr{}
	var part func(*ir.Expr) (_, _ *ir.Expr)
	part = func(e *ir.Expr) (_, _ *ir.Expr) {
		if !varies[e] {
			return nil, e
		}
		if e.Op != ir.Mul && (e.Op != ir.Div || varies[e.Args[1]]) {
			return e, nil
		}
		if _, known := done[e]; !known {
			a, scaleOfA := part(e.Args[0])
			b, scaleOfB := part(e.Args[1])
			done[e] = [2]*ir.Expr{in.joined(e.Op, a, b), in.joined(e.Op, scaleOfA, scaleOfB)}
		}
		return done[e][0], done[e][1]
	}
	return part(s.value)
}
