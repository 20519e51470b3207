package irtext

import (
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// term is a parsed expression. One made of bare numbers waits for its place to give it a type.
type term struct {
	typed *ir.Expr

	build func(graph.DType) *ir.Expr
	usual graph.DType // the type it takes where nothing decides
}

// as is the expression in a place that calls for want.
func (t term) as(want graph.DType) *ir.Expr {
	switch {
	case t.typed != nil:
		return t.typed
	case want == anyType:
		return t.build(t.usual)
	}
	return t.build(want)
}

// fit is as, and splats a scalar where want is a vector.
func (t term) fit(want ir.Type) *ir.Expr { return splat(t.as(want.Elem), want.Lanes) }

func splat(e *ir.Expr, lanes int) *ir.Expr {
	if e.Type.Lanes == 1 && lanes > 1 {
		return ir.Widen(e, lanes)
	}
	return e
}

func number(t token) term {
	usual := graph.Index
	if strings.ContainsAny(t.text, ".en") { // n for inf and nan
		usual = graph.F32
	}
	return term{usual: usual, build: func(want graph.DType) *ir.Expr {
		if want.IsFloat() {
			x, err := strconv.ParseFloat(t.text, 8*want.Bytes())
			if err != nil {
				t.fail("%s is not a number of type %s", t.text, want)
			}
			return ir.Float(want, x)
		}
		n, err := strconv.ParseInt(t.text, 10, 64)
		if err != nil || want == graph.Bool && n != 0 && n != 1 {
			t.fail("%s is not a number of type %s", t.text, want)
		}
		return ir.Number(want, n)
	}}
}

func apply(op ir.Op, args ...term) term {
	return combine(op, args, func(args []*ir.Expr) *ir.Expr { return applySplatting(op, args) })
}

// combine gives the operands of op their types, as soon as those are known, and hands them to finish.
func combine(op ir.Op, args []term, finish func([]*ir.Expr) *ir.Expr) term {
	t := term{usual: graph.Index, build: func(shared graph.DType) *ir.Expr {
		typed := make([]*ir.Expr, len(args))
		for i, arg := range args {
			typed[i] = arg.as(argumentType(op, i, shared))
		}
		return finish(typed)
	}}
	from, to := peers(op, len(args))
	for _, arg := range args[from:to] {
		if arg.typed != nil {
			return term{typed: t.build(arg.typed.Type.Elem)}
		}
		if arg.usual == graph.F32 {
			t.usual = graph.F32
		}
	}
	if from == to || compares(op) {
		return term{typed: t.as(anyType)}
	}
	return t
}

// applySplatting builds a lane-wise operation. The scalar condition of a select stays scalar.
func applySplatting(op ir.Op, args []*ir.Expr) *ir.Expr {
	lanes := 1
	for _, arg := range args {
		lanes = max(lanes, arg.Type.Lanes)
	}
	from, to := peers(op, len(args))
	for i := from; i < to; i++ {
		args[i] = splat(args[i], lanes)
	}
	return ir.Apply(op, args...)
}
