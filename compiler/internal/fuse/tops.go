package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// scaleBeforeTops turns the max(f) * c of exp(f * c - max(f) * c) into max(f * c), which softmaxes and attention know.
// For a positive c, the two are the same number.
func (in *inliner) scaleBeforeTops(outputs []*stage) {
	if in.program.Tier < Weights {
		return
	}
	stages, scaled := in.ordered(outputs), map[*stage]step{}
	for _, s := range stages {
		ir.WalkShared(func(e *ir.Expr) {
			if e.Op != ir.Exp || e.Args[0].Op != ir.Sub {
				return
			}
			f, top := scaling(e.Args[0].Args[0]), scaling(e.Args[0].Args[1])
			if f.isLike(top) && slices.ContainsFunc(s.axes(), func(a Axis) bool { return in.foldsAlong(s, a)(top.input(), ir.Max, f.input()) }) {
				scaled[in.byResult[top.input().Buffer]] = f
			}
		}, s.value)
	}
	if len(scaled) == 0 {
		return
	}
	for _, s := range stages {
		s.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
			if top := scaling(e); top.node != nil && top.input().Mask == nil {
				if old := in.byResult[top.input().Buffer]; scaled[old].isLike(top) {
					greatest := in.add(&stage{name: old.name, kept: old.kept, reduced: old.reduced, fold: ir.Max, value: in.intern(scaled[old].of(old.value))})
					e = greatest.result.At(top.input().Args...).Load()
				}
			}
			return in.intern(e)
		})(s.value)
	}
}

// isLike reports whether both are steps, and do the same.
func (s step) isLike(other step) bool {
	return s.node != nil && other.node != nil && s.node.Op == other.node.Op && ir.Equal(s.operand(), other.operand())
}
