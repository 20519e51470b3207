package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// isWeight reports whether e is exp(f - max(f)).
func isWeight(e *ir.Expr, folds foldTest) bool {
	return e.Op == ir.Exp && e.Args[0].Op == ir.Sub && folds(e.Args[0].Args[1], ir.Max, e.Args[0].Args[0])
}

// invertTotals turns the division that ends a softmax into a multiplication. Its
// divisor lies between 1 and the length of the row, so the inverse loses no range.
func (in *inliner) invertTotals(k *Kernel) {
	byResult := map[*ir.Buffer]Reduction{}
	folds := func(load *ir.Expr, fold ir.Op, value *ir.Expr) bool {
		return byResult[load.Buffer].Fold == fold && byResult[load.Buffer].Value == value
	}
	for _, phase := range k.Phases {
		for _, r := range phase.Reductions {
			byResult[r.Result] = r
		}
		for j, s := range phase.Stores {
			if e := s.Value; e.Op == ir.Div && isWeight(e.Args[0], folds) && folds(e.Args[1], ir.Add, e.Args[0]) {
				inverse := ir.Apply(ir.Div, ir.Number(e.Type.Elem, 1), s.Value.Args[1])
				phase.Stores[j].Value = in.intern(ir.Apply(ir.Mul, s.Value.Args[0], inverse))
			}
		}
	}
}

// markGaps finds each difference that an exponential takes, so that every use of it is rounded as written.
func (in *inliner) markGaps(k *Kernel) {
	gaps := map[*ir.Expr]bool{}
	for _, phase := range k.Phases {
		ir.WalkShared(func(e *ir.Expr) {
			if e.Op == ir.Exp && e.Args[0].Op == ir.Sub {
				gaps[e.Args[0]] = true
			}
		}, phase.Values()...)
	}
	done := map[*ir.Expr]*ir.Expr{}
	var mark func(*ir.Expr) *ir.Expr
	mark = func(e *ir.Expr) *ir.Expr {
		if done[e] == nil {
			next := e.MapArgs(mark)
			if gaps[e] {
				next = ir.Apply(ir.Gap, next.Args...)
			}
			done[e] = in.intern(next)
		}
		return done[e]
	}
	for i, phase := range k.Phases {
		k.Phases[i] = phase.Map(mark)
	}
}

// markDecays finds each exp(f - max(f)), which cannot overflow and so has a cheaper form.
func (in *inliner) markDecays(k *Kernel) {
	greatest := map[*ir.Buffer]*ir.Expr{}
	mark := ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.Exp && e.Args[0].Op == ir.Gap && greatest[e.Args[0].Args[1].Buffer] == e.Args[0].Args[0] {
			e = ir.Apply(ir.Decay, e.Args[0])
		}
		return in.intern(e)
	})
	for i, phase := range k.Phases {
		k.Phases[i] = phase.Map(mark)
		for _, r := range k.Phases[i].Reductions {
			// A value that ignores an axis exists even where that axis is empty, and its maximum is not.
			if r.Fold == ir.Max && !slices.ContainsFunc(phase.Inner, func(a Axis) bool { return !Users(a.Var, r.Value)[r.Value] }) {
				greatest[r.Result] = r.Value
			}
		}
	}
}

// Greater passes over a NaN in b. x86 does that in one instruction, and a true maximum in three.
func Greater(a, b *ir.Expr) *ir.Expr { return ir.Apply(ir.Select, ir.Apply(ir.Lt, a, b), b, a) }

// Folding is how two parts of r become one.
func (r Reduction) Folding(skipsNaN bool) func(a, b *ir.Expr) *ir.Expr {
	if skipsNaN {
		return Greater
	}
	return func(a, b *ir.Expr) *ir.Expr { return ir.Apply(r.Fold, a, b) }
}
