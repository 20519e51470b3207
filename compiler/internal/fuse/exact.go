package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// ExactIn reports whether the 16-bit type t holds every value of e.
func (p *Program) ExactIn(t graph.DType, e *ir.Expr) bool {
	exact := map[*ir.Expr]bool{}
	ir.WalkShared(func(n *ir.Expr) { exact[n] = n.Type.Elem.IsFloat() && p.staysExact(t, n, exact) }, e)
	return exact[e]
}

// staysExact is ExactIn, given that of the operands.
func (p *Program) staysExact(t graph.DType, e *ir.Expr, exact map[*ir.Expr]bool) bool {
	if p.Tier >= Terms && !p.inliner.forCPU {
		const mostInBF16, deepest = 256, 3
		if low, high := wholeRange(e, deepest); low >= -mostInBF16 && high <= mostInBF16 {
			return true
		}
	}
	switch e.Op {
	case ir.Load:
		return e.Buffer.Elem == t
	case ir.RoundF16:
		return t == graph.F16
	case ir.RoundBF16:
		return t == graph.BF16
	case ir.Const:
		return e.Float >= -256 && e.Float <= 256 && e.Float == float64(int(e.Float))
	case ir.Cast:
		return p.Tier >= Layouts && !p.inliner.forCPU && AsByte(e) != nil
	case ir.Select:
		return exact[e.Args[1]] && exact[e.Args[2]]
	case ir.Min, ir.Max:
		return exact[e.Args[0]] && exact[e.Args[1]]
	case ir.Neg, ir.Abs:
		return exact[e.Args[0]]
	case ir.Mul:
		test := slices.IndexFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op == ir.Cast && arg.Args[0].Type.Elem == graph.Bool })
		return p.Tier >= Terms && test >= 0 && exact[e.Args[1-test]]
	}
	return false
}

// wholeRange bounds a float that is a whole number, as a quantised weight less its zero point is. Any other has infinite bounds.
func wholeRange(e *ir.Expr, depth int) (low, high float64) {
	switch {
	case e.Op == ir.Const && e.Float == math.Trunc(e.Float):
		return e.Float, e.Float
	case e.Op == ir.Cast && !e.Args[0].Type.Elem.IsFloat():
		bounds := prove.DataBounds(e.Args[0])
		return float64(bounds.Min), float64(bounds.Max)
	case depth > 0 && (e.Op == ir.Add || e.Op == ir.Sub):
		low, high = wholeRange(e.Args[0], depth-1)
		least, most := wholeRange(e.Args[1], depth-1)
		if e.Op == ir.Sub {
			least, most = -most, -least
		}
		return low + least, high + most
	}
	return math.Inf(-1), math.Inf(1)
}

// halfType is a 16-bit type that holds both of two f32 factors, or 0.
func (p *Program) halfType(a, b *ir.Expr) graph.DType {
	for _, t := range []graph.DType{graph.BF16, graph.F16} {
		if a.Type.Elem == graph.F32 && p.ExactIn(t, a) && p.ExactIn(t, b) {
			return t
		}
	}
	return 0
}

// AsByte is the i8 or u8 that e widens, or nil.
func AsByte(e *ir.Expr) *ir.Expr {
	if e.Op == ir.Cast && (e.Args[0].Type.Elem == graph.I8 || e.Args[0].Type.Elem == graph.U8) {
		return e.Args[0]
	}
	return nil
}
