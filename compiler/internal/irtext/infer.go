package irtext

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// The printer leaves out a number's type exactly where the parser can infer it. Both go by this file.

// peers is the range of the count operands of op that share one element type.
func peers(op ir.Op, count int) (from, to int) {
	switch op {
	case ir.Const, ir.Ref, ir.Load, ir.Cast, ir.Random, ir.Ramp, ir.Pick, ir.Words, ir.PairBF16, ir.DotBF16:
		return 0, 0
	case ir.Select:
		return min(1, count), count
	case ir.Permute, ir.Funnel:
		return 0, min(2, count)
	}
	return 0, count
}

// argumentType is the type of a bare number as operand i of a function whose peers have type shared.
func argumentType(op ir.Op, i int, shared graph.DType) graph.DType {
	if from, to := peers(op, i+1); i >= from && i < to {
		return shared
	}
	if op == ir.Random && i < 2 {
		return graph.I64
	}
	return anyType
}

func compares(op ir.Op) bool { return operators[op].level == compareLevel }

// adaptable reports whether e is spelled with numbers alone, and so takes its type from its place.
func adaptable(e *ir.Expr) bool {
	if e == nil || e.Type.Elem == graph.Bool {
		return false
	}
	from, to := peers(e.Op, len(e.Args))
	for i := to - 1; i >= from; i-- { // chains lean left, so the answer is nearest on the right
		if !adaptable(e.Args[i]) {
			return false
		}
	}
	return e.Op == ir.Const || from < to
}

// operandType is the type of bare numbers among the peers of e, where e's own place calls for want.
func operandType(e *ir.Expr, want graph.DType) graph.DType {
	from, to := peers(e.Op, len(e.Args))
	for _, arg := range e.Args[from:to] {
		if arg != nil && !adaptable(arg) {
			return arg.Type.Elem
		}
	}
	if compares(e.Op) {
		return anyType
	}
	return want
}

// impliedLanes is the width of an access that does not state one.
func impliedLanes(a ir.Access) int {
	if a.Scattered() {
		return a.Index[0].Type.Lanes
	}
	return a.Buffer.Lanes
}
