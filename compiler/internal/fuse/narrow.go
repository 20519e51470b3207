package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// inWords is arithmetic on i64 done in i32, if its operands were widened from that and its result fits too. A sum of
// bytes is an i64, so a blur of an image would otherwise fill half the lanes, and divide them one by one.
func inWords(e *ir.Expr) *ir.Expr {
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
