package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Tensor cores multiply bytes, and a byte less its zero point is none. But the sum of (a - y)(b - z) is that of ab, less z times that of a
// and y times that of b - z. Integers wrap alike on both sides, so no result changes.

// withoutZeroPoints is s in those terms, or nil.
func (in *inliner) withoutZeroPoints(s *stage) *ir.Expr {
	const fewestTerms = 16
	product := productOf32Bits(s.value)
	if in.forCPU || product == nil || Points(s.reduced) < fewestTerms || Draws(product) || !in.isContraction(s) {
		return nil
	}
	var bytes, zeros [2]*ir.Expr
	for i, factor := range product.Args {
		if bytes[i] = factor; factor.Op == ir.Sub && len(UsedBy(factor.Args[1], s.reduced)) == 0 {
			bytes[i], zeros[i] = factor.Args[0], s.whereItHasTerms(factor.Args[1])
		}
		if own := len(UsedBy(factor, s.kept)); AsByte(bytes[i]) == nil || own == 0 || own == len(s.kept) {
			return nil
		}
	}
	if zeros == [2]*ir.Expr{} {
		return nil
	}
	elem := s.value.Type.Elem
	total := in.foldLike(s, ir.Add, ir.Convert(elem, ir.Apply(ir.Mul, bytes[0], bytes[1])))
	for i, other := range []*ir.Expr{product.Args[1], bytes[0]} {
		if zeros[i] != nil {
			excess := ir.Apply(ir.Mul, ir.Convert(elem, zeros[i]), in.foldLike(s, ir.Add, ir.Convert(elem, other)))
			total = ir.Apply(ir.Add, ir.Apply(ir.Neg, excess), total)
		}
	}
	return total
}

// productOf32Bits is the product of i32 that term is, or that it widens if nothing in it can wrap. Otherwise it is nil.
func productOf32Bits(term *ir.Expr) *ir.Expr {
	mayWrap := func(factor *ir.Expr) bool { return !prove.DataBounds(factor).Within(math.MinInt16, math.MaxInt16) }
	product := term
	if term.Op == ir.Cast && term.Type.Elem == graph.I64 {
		product = term.Args[0]
	}
	if product.Op != ir.Mul || product.Type.Elem != graph.I32 || product != term && slices.ContainsFunc(product.Args, mayWrap) {
		return nil
	}
	return product
}
