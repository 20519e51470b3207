package fuse

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// ExactIn reports whether the 16-bit type t holds every value of e.
func (p *Program) ExactIn(t graph.DType, e *ir.Expr) bool {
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
		return p.ExactIn(t, e.Args[1]) && p.ExactIn(t, e.Args[2])
	case ir.Min, ir.Max:
		return p.ExactIn(t, e.Args[0]) && p.ExactIn(t, e.Args[1])
	case ir.Neg, ir.Abs:
		return p.ExactIn(t, e.Args[0])
	}
	return false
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
