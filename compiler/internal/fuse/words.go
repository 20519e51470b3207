package fuse

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// InWords is an axis with a place for each n of those of a. It has the same variable.
func (p *Program) InWords(a Axis, n int64) Axis {
	return Axis{Var: a.Var, Extent: p.inliner.tidy(nil, by(ir.FloorDiv, affine(a.Extent, 1, ir.Int(n-1)), n)), Size: (a.Size + n - 1) / n}
}

// Neighbours gives, along InWords(a, n), the n values that each word holds. Those past the end of a are 0.
func (p *Program) Neighbours(value *ir.Expr, a Axis, n int64) (values []*ir.Expr) {
	value = filledPast(a, value, ir.Number(value.Type.Elem, 0))
	for i := range n {
		values = append(values, p.inliner.substitute(value, []Axis{a}, []*ir.Expr{affine(a.Var.Ref(), n, ir.Int(i))}, []Axis{p.InWords(a, n)}))
	}
	return values
}
