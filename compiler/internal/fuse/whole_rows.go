package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// WholeRows is k as a pointwise kernel, with its inner axes and some short outer ones written out. All of those must have constant extents.
// The maximum of a phase may pass over NaN if skipsNaN says so.
func (p *Program) WholeRows(k *Kernel, short []Axis, skipsNaN func(phase int) bool) *Kernel {
	in, written := p.inliner, &Phase{}
	outer := slices.DeleteFunc(slices.Clone(k.Outer), func(a Axis) bool { return slices.Contains(short, a) })
	for _, place := range placesOf(short) {
		results := map[*ir.Buffer]*ir.Expr{}
		for number, phase := range k.Phases {
			terms := make([][]*ir.Expr, len(phase.Reductions))
			for _, inner := range placesOf(phase.Inner) {
				one := phase.Map(in.atPlace(slices.Concat(short, phase.Inner), slices.Concat(place, inner), outer, results))
				written.Stores = append(written.Stores, one.Stores...)
				for i, r := range one.Reductions {
					terms[i] = append(terms[i], r.Value)
				}
			}
			for i, r := range phase.Reductions {
				results[r.Result] = in.intern(foldInPairs(r.Folding(skipsNaN(number)), terms[i]))
			}
		}
	}
	return in.merged(&Kernel{Name: k.Name, Outer: outer, Phases: []*Phase{written}, Folded: k.Folded, WholeRows: true})
}

// placesOf lists the points of axes row-major.
func placesOf(axes []Axis) [][]*ir.Expr {
	if len(axes) == 0 {
		return [][]*ir.Expr{nil}
	}
	var places [][]*ir.Expr
	for i := range axes[0].Size {
		for _, rest := range placesOf(axes[1:]) {
			places = append(places, append([]*ir.Expr{ir.Int(i)}, rest...))
		}
	}
	return places
}

// atPlace is substituting, with the values of finished reductions in place of their loads.
func (p *pool) atPlace(axes []Axis, place []*ir.Expr, within []Axis, results map[*ir.Buffer]*ir.Expr) func(*ir.Expr) *ir.Expr {
	scope := scopeOf(within)
	return ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		switch i := indexOf(axes, e.Var); {
		case i >= 0:
			e = place[i]
		case results[e.Buffer] != nil:
			return results[e.Buffer]
		case repeatsIdentity(e):
			return e.Args[0]
		}
		return p.tidy(scope, e)
	})
}

// repeatsIdentity reports whether e is as in x + 0 + 0, which the masked terms of a short scan leave. The first 0 may change the sign of x's.
func repeatsIdentity(e *ir.Expr) bool {
	if e.Op != ir.Add && e.Op != ir.Min && e.Op != ir.Max || e.Args[1].Op != ir.Const || !e.Type.Elem.IsFloat() {
		return false
	}
	return e.Args[0].Op == e.Op && e.Args[0].Args[1] == e.Args[1] && ir.Equal(e.Args[1], Identity(e.Op, e.Type.Elem))
}

// foldInPairs keeps the chain of operations short.
func foldInPairs(fold func(a, b *ir.Expr) *ir.Expr, terms []*ir.Expr) *ir.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return fold(foldInPairs(fold, terms[:len(terms)/2]), foldInPairs(fold, terms[len(terms)/2:]))
}
