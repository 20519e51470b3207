package fuse

import "github.com/autotune/autotune/compiler/internal/ir"

// divideWeights turns the exponential of a log-softmax into the softmax, whose weights its total has worked out already, and which attention knows.
func (in *inliner) divideWeights(outputs []*stage) {
	if in.program.Tier < Terms {
		return
	}
	for _, s := range in.ordered(outputs) {
		s.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
			if gap, total := lessLog(e); gap != nil {
				weight := in.intern(ir.Apply(ir.Exp, gap))
				for _, a := range s.axes() {
					if folds := in.foldsAlong(s, a); isWeight(weight, folds) && folds(total, ir.Add, weight) {
						return in.intern(ir.Apply(ir.Div, weight, total))
					}
				}
			}
			return in.intern(e)
		})(s.value)
	}
}

// lessLog takes apart exp(gap - log(total)), where the gap may also be x - top in exp(x - (top + log(total))).
func lessLog(e *ir.Expr) (gap, total *ir.Expr) {
	if e.Op != ir.Exp || e.Args[0].Op != ir.Sub {
		return nil, nil
	}
	x, taken := e.Args[0].Args[0], e.Args[0].Args[1]
	if taken.Op == ir.Log {
		return x, taken.Args[0]
	}
	for i := 0; taken.Op == ir.Add && i < 2; i++ {
		if taken.Args[i].Op == ir.Log {
			return ir.Apply(ir.Sub, x, taken.Args[1-i]), taken.Args[i].Args[0]
		}
	}
	return nil, nil
}
