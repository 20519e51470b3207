package fuse

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Tensor cores multiply bytes, and a byte less its zero point is none. But the sum of (a - y)(b - z) is that of ab, less z times that of a
// and y times that of b - z. Integers wrap alike on both sides, so no result changes.

// withoutZeroPoints is s in those terms, or nil.
func (in *inliner) withoutZeroPoints(s *stage) *ir.Expr {
	const fewestTerms = 16
	if in.forCPU || s.value.Op != ir.Mul || s.value.Type.Elem != graph.I32 || Points(s.reduced) < fewestTerms || Draws(s.value) || !in.isContraction(s) {
		return nil
	}
	var bytes, zeros [2]*ir.Expr
	for i, factor := range s.value.Args {
		if bytes[i] = factor; factor.Op == ir.Sub && len(UsedBy(factor.Args[1], s.reduced)) == 0 {
			bytes[i], zeros[i] = factor.Args[0], s.whereItHasTerms(factor.Args[1])
		}
	}
	sumsLittle := func(factor *ir.Expr) bool { own := len(UsedBy(factor, s.kept)); return own > 0 && own < len(s.kept) }
	if zeros == [2]*ir.Expr{} || AsByte(bytes[0]) == nil || AsByte(bytes[1]) == nil || !sumsLittle(s.value.Args[0]) || !sumsLittle(s.value.Args[1]) {
		return nil
	}
	total := in.sumLike(s, ir.Apply(ir.Mul, bytes[0], bytes[1]))
	for i, other := range []*ir.Expr{s.value.Args[1], bytes[0]} {
		if zeros[i] != nil {
			total = ir.Apply(ir.Add, ir.Apply(ir.Neg, ir.Apply(ir.Mul, zeros[i], in.sumLike(s, other))), total)
		}
	}
	return total
}
