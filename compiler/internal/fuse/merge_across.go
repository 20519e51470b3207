package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// mergeAcrossTests joins the short rows of a pointwise kernel where nothing but comparisons tells one row from
// the next, as in a concatenation of lists of points. With rows of 3, i < 5 becomes i*3 + j < 15.
func (in *inliner) mergeAcrossTests(k *Kernel) bool {
	const shortRow = 64
	if !in.forCPU || in.program.Tier < Shifts || len(k.Phases) != 1 || len(k.Phases[0].Inner) > 0 || len(k.Phases[0].Stores) == 0 {
		return false
	}
	if _, ok := k.indices(); !ok {
		return false
	}
	stored := prove.Linear(k.Phases[0].Stores[0].To.Index[0])
	for _, minor := range k.Outer {
		if minor.Extent.Op != ir.Const || minor.Size >= shortRow || stored.Coeff(minor.Var.Ref()) != 1 {
			continue
		}
		at := slices.IndexFunc(k.Outer, func(major Axis) bool { return major != minor && continues(stored, major, minor) })
		if at < 0 {
			continue
		}
		major, scaled := k.Outer[at], *k
		scaled.Phases = []*Phase{k.Phases[0].Map(ir.RewriteShared(func(e *ir.Expr) *ir.Expr { return in.intern(testOfElements(e, major, minor)) }))}
		if indices, ok := scaled.indices(); ok && allContinue(indices, major, minor) {
			k.Phases = scaled.Phases
			in.merge(k, k.Outer, major, minor, func(both *ir.Expr) (_, _ *ir.Expr) { return ir.Int(0), both })
			return true
		}
	}
	return false
}

// testOfElements is e, or the same test on a position along both axes if it compares one along major alone.
func testOfElements(e *ir.Expr, major, minor Axis) *ir.Expr {
	const largest = 1 << 40 // with a row's length as a factor, it cannot overflow
	if e.Op != ir.Lt && e.Op != ir.Le || e.Args[0].Type != ir.IndexType || e.Uses(minor.Var) {
		return e
	}
	gap := prove.Linear(e.Args[1]).Plus(-1, prove.Linear(e.Args[0])) // the test is 0 <= gap
	if e.Op == ir.Lt {
		gap.Const--
	}
	sign := gap.Coeff(major.Var.Ref())
	if sign != 1 && sign != -1 || gap.Const > largest || gap.Const < -largest {
		return e
	}
	gap = prove.Sum{}.Plus(minor.Size, gap).Plus(sign, prove.Linear(minor.Var.Ref()))
	if sign < 0 {
		gap.Const += minor.Size - 1
	}
	return ir.Apply(ir.Le, ir.Int(0), gap.Expr())
}
