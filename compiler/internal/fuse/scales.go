package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A scaled 16-bit operand no longer fits 16 bits, and would keep a product from the instructions for those.
// So a scale that is the same for all terms multiplies their sum instead, as does one that neither operand can take.

// scaledSum stands for a stage: scale is in terms of the kept axes, which the two share.
type scaledSum struct {
	sum   *stage
	scale *ir.Expr
}

func (in *inliner) scaleAfterwards(s *stage) (_ scaledSum, ok bool) {
	const fewestTerms = 4
	if Points(s.reduced) < fewestTerms || s.turned || s.ofGroups {
		return scaledSum{}, false
	}
	term, scale := in.withoutScales(s)
	if term == nil || scale == nil {
		return scaledSum{}, false
	}
	if term = in.asProduct(s, term); term == nil || in.program.halfType(term.Args[0], term.Args[1]) == 0 && in.asProduct(s, s.value) != nil {
		return scaledSum{}, false
	}
	if in.guardsRange(scale) && !slices.ContainsFunc(term.Args, func(factor *ir.Expr) bool { return in.program.ExactIn(graph.F16, factor) }) {
		return scaledSum{}, false
	}
	for _, a := range s.reduced {
		if a.Extent.Op != ir.Const { // a sum of no terms reads nothing, and is 0 whatever the scale
			scale = onlyWhere(ir.Apply(ir.Lt, ir.Int(0), a.Extent), scale)
		}
	}
	return scaledSum{in.add(&stage{name: s.name, kept: s.kept, reduced: s.reduced, fold: s.fold, value: term}), scale}, true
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

// onlyWhere is scale, or 1 with nothing loaded.
func onlyWhere(condition, scale *ir.Expr) *ir.Expr {
	loading := Containing(func(e *ir.Expr) bool { return e.Op == ir.Load }, scale)
	return ir.Apply(ir.Select, condition, maskedBy(condition, scale, loading), ir.Number(scale.Type.Elem, 1))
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

// readScaled has s apply the scales of the sums that it reads.
func (in *inliner) readScaled(s *stage, scaled map[*stage]scaledSum) {
	if len(scaled) == 0 {
		return
	}
	s.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		by, ok := scaled[in.byResult[e.Buffer]]
		if !ok {
			return in.intern(e)
		}
		from, scale := by.sum.result.At(e.Args...), in.substitute(by.scale, by.sum.kept, e.Args, nil)
		if from.Mask = e.Mask; e.Mask != nil {
			scale = onlyWhere(e.Mask, scale)
		}
		return in.substitute(ir.Apply(ir.Mul, from.Load(), scale), nil, nil, s.axes())
	})(s.value)
}
