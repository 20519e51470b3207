package fuse

import "github.com/autotune/autotune/compiler/internal/ir"

// WriteOut is k without a short outer axis of constant extent. It has its reductions and stores once for each place along that, and they share the rest.
func (p *Program) WriteOut(k *Kernel, axis Axis) *Kernel {
	out := &Kernel{Name: k.Name, Outer: Without(k.Outer, axis)}
	for _, phase := range k.Phases {
		out.Phases = append(out.Phases, &Phase{Inner: phase.Inner})
	}
	for place := range axis.Size {
		results := map[*ir.Buffer]*ir.Buffer{}
		rewrite := ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
			if e.Var == axis.Var {
				e = ir.Int(place)
			} else if own := results[e.Buffer]; own != nil {
				e = own.At().Load()
			}
			return p.inliner.tidy(nil, e)
		})
		for i, phase := range k.Phases {
			one := phase.Map(rewrite)
			for _, r := range one.Reductions {
				results[r.Result] = ir.NewBuffer(r.Result.Name, r.Result.Elem, ir.Private)
				out.Phases[i].Reductions = append(out.Phases[i].Reductions, Reduction{results[r.Result], r.Fold, r.Value})
			}
			out.Phases[i].Stores = append(out.Phases[i].Stores, one.Stores...)
		}
	}
	return out
}
