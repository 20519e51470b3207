package emit

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// accumulatesProduct reports whether e is a step of a register tile: a sum of its own, plus a vector times one number.
func accumulatesProduct(e *ir.Expr) bool {
	if e.Op != ir.Add || e.Args[0].Op != ir.Load || e.Args[1].Op != ir.Mul {
		return false
	}
	memory, factors := e.Args[0].Buffer.Memory, e.Args[1].Args
	return (memory == ir.Register || memory == ir.Private) && (factors[0].Op == ir.Splat) != (factors[1].Op == ir.Splat)
}

// gap needs its helper only where the compiler can see how the first operand was made.
func (p *printer) gap(e *ir.Expr) code {
	if first := e.Args[0]; first.Op == ir.Load && (first.Buffer.Memory == ir.Global || first.Buffer.Memory == ir.Shared) {
		return p.expr(ir.Apply(ir.Sub, e.Args...))
	}
	return p.helper("difference", e.Type, p.exprs(e.Args)...)
}

// libm is the C library's function for op on a float type, if it has one.
func (t *target) libm(op, elem string) string {
	switch op {
	case "abs":
		op = "fabs"
	case "decay":
		op = "exp"
	case "floor", "exp", "log", "pow", "sqrt", "tanh", "erf", "sin", "cos", "fmod", "copysign":
	default:
		return ""
	}
	if elem == "f32" {
		op += "f"
	}
	if !t.cuda() {
		return "__builtin_" + op // so that no header is needed
	}
	return op
}

// extreme is Min or Max of float vectors. Against a number it takes a single instruction.
func (p *printer) extreme(e *ir.Expr) code {
	for i, arg := range e.Args {
		if limit := arg.Unsplat(); limit.Op == ir.Const && !math.IsNaN(limit.Float) {
			op := map[ir.Op]string{ir.Min: "atmost", ir.Max: "atleast"}[e.Op]
			return p.helper(op, e.Type, p.expr(e.Args[1-i]), p.expr(arg))
		}
	}
	return p.helper(helpers[e.Op], e.Type, p.exprs(e.Args)...)
}

// picksGreater reports whether the select e is a < b ? b : a on floats.
func picksGreater(e *ir.Expr) bool {
	test := e.Args[0]
	return e.Type.Elem.IsFloat() && test.Op == ir.Lt && ir.Equal(test.Args[0], e.Args[2]) && ir.Equal(test.Args[1], e.Args[1])
}

// timesSigmoid prints v * sigmoid(x) where the sigmoid is an inverse, which v can then be divided by.
func (p *printer) timesSigmoid(e *ir.Expr) (code, bool) {
	if e.Op == ir.Mul && p.target.tags["avx512"] && e.Type == (ir.Type{Elem: graph.F32, Lanes: 16}) {
		for i, factor := range e.Args {
			if factor.Op == ir.Sigmoid || factor.Op == ir.Gate {
				return p.helper("times"+helpers[factor.Op], e.Type, p.expr(e.Args[1-i]), p.expr(factor.Args[0])), true
			}
		}
	}
	return code{}, false
}
