package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A replacement takes the place of a sum. It is arithmetic on other sums, in terms of the kept axes, which each reader does for itself.
// The contraction is its last load, so that this comes last among the kernels and takes the reader as its epilogue.

// readReplacements has s read those in place of their stages.
func (in *inliner) readReplacements(s *stage, replacements map[*stage]*ir.Expr) {
	if len(replacements) == 0 {
		return
	}
	s.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		producer := in.byResult[e.Buffer]
		if replacements[producer] == nil {
			return in.intern(e)
		}
		value := in.substitute(replacements[producer], producer.kept, e.Args, nil)
		if e.Mask != nil {
			value = onlyWhere(e.Mask, value)
		}
		return in.substitute(value, nil, nil, s.axes())
	})(s.value)
}

// foldLike is the load, at the kept axes of s, of a reduction of other terms along the same reduced axes.
func (in *inliner) foldLike(s *stage, fold ir.Op, term *ir.Expr) *ir.Expr {
	own, kept := UsedBy(term, s.kept), s.kept
	if len(own) < len(s.kept) {
		kept = in.standIns(own, s.kept)
	}
	index := refsOf(own)
	if len(kept) > len(own) {
		index = []*ir.Expr{ir.Int(0)}
	}
	like := in.add(&stage{name: s.name, kept: kept, reduced: s.reduced, fold: fold, value: in.substitute(term, own, refsOf(kept), slices.Concat(kept, s.reduced))})
	return like.result.At(index...).Load()
}

// whereItHasTerms is a part of the terms of s for use outside the sum. One of no terms reads nothing, and is 0 whatever that part is.
func (s *stage) whereItHasTerms(part *ir.Expr) *ir.Expr {
	for _, a := range s.reduced {
		if a.Extent.Op != ir.Const {
			part = onlyWhere(ir.Apply(ir.Lt, ir.Int(0), a.Extent), part)
		}
	}
	return part
}

// onlyWhere is value, or 0 with nothing loaded.
func onlyWhere(condition, value *ir.Expr) *ir.Expr {
	return ir.Apply(ir.Select, condition, loadingOnlyIf(condition, value), ir.Number(value.Type.Elem, 0))
}

// loadingOnlyIf is value with a condition in the masks of all its loads.
func loadingOnlyIf(condition, value *ir.Expr) *ir.Expr {
	return maskedBy(condition, value, Containing(func(e *ir.Expr) bool { return e.Op == ir.Load }, value))
}
