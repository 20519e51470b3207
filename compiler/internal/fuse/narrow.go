package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// in32Bits is arithmetic on i64 done in i32, if its operands were widened from that and its result fits too. A sum of
// bytes is an i64, so a blur of an image would otherwise fill half the lanes, and divide them one by one.
func in32Bits(e *ir.Expr) *ir.Expr {
	const largest = 2000 // each node's bounds are found afresh
	narrowable := []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.FloorDiv, ir.Mod, ir.Min, ir.Max, ir.Neg, ir.Abs, ir.Eq, ir.Ne, ir.Lt, ir.Le, ir.Cast}
	if !slices.Contains(narrowable, e.Op) || e.Args[0].Type.Elem != graph.I64 || e.LargerThan(largest) {
		return e
	}
	fits := func(e *ir.Expr) bool { return prove.DataBounds(e).Within(math.MinInt32, math.MaxInt32) }
	var args []*ir.Expr
	for _, arg := range e.Args {
		switch {
		case arg.Op == ir.Const && fits(arg):
			args = append(args, ir.Number(graph.I32, arg.Int))
		case arg.Op == ir.Cast && arg.Args[0].Type.Elem != graph.Index && !arg.Args[0].Type.Elem.IsFloat() && fits(arg):
			args = append(args, ir.Convert(graph.I32, arg.Args[0]))
		default:
			return e
		}
	}
	switch {
	case e.Op == ir.Cast:
		return ir.Convert(e.Type.Elem, args[0])
	case e.Type.Elem == graph.Bool:
		return ir.Apply(e.Op, args...)
	case fits(e):
		return ir.Convert(graph.I64, ir.Apply(e.Op, args...))
	}
	return e
}

// narrowed is the terms of a reduction in 32 bits, where that changes no result. A vector holds twice as many of those.
// They are the indices of a maximum or minimum that fit, as in an argmax, or integers too small and too few for their sum to overflow.
func (in *inliner) narrowed(fold ir.Op, terms *ir.Expr, outer, inner []Axis) *ir.Expr {
	narrow := terms
	if narrow.Op == ir.Cast && narrow.Type.Elem == graph.I64 {
		narrow = narrow.Args[0]
	}
	switch {
	case fold != ir.Add && narrow.Type == ir.IndexType && AreConstant(inner) && scopeOf(outer, inner).Bounds(narrow).Within(math.MinInt32, math.MaxInt32):
		return in.intern(ir.Convert(graph.I32, narrow))
	case fold == ir.Add && narrow.Op == ir.Mul && narrow.Type.Elem == graph.I32 && !in.program.AsWritten() && SumsIn32Bits(narrow, inner):
		return narrow
	case fold != ir.Add || narrow == terms || narrow.Type == ir.IndexType || narrow.Type.Elem.IsFloat() || in.program.Tier < Repeats:
	case SumsIn32Bits(narrow, inner) && in.findScatter(fold, terms, outer, inner) == nil: // narrow bins could not be the output itself
		return in.intern(ir.Convert(graph.I32, narrow))
	}
	return terms
}

// SumsIn32Bits reports whether no sum of integer terms over the axes can overflow an i32.
func SumsIn32Bits(terms *ir.Expr, axes []Axis) bool {
	count := max(Points(axes), 1)
	return AreConstant(axes) && prove.DataBounds(terms).Within(math.MinInt32/count, math.MaxInt32/count)
}

// AreConstant is false if one of the axes may be empty, or of any length.
func AreConstant(axes []Axis) bool {
	return !slices.ContainsFunc(axes, func(a Axis) bool { return a.Extent.Op != ir.Const })
}
