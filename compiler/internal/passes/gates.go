package passes

import (
	"math"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Gates turns 1 + tanh(u) into 2 * gate(2u), which takes fewer operations and does not
// cancel. A factor of a half takes the outer 2, and a polynomial's coefficients the inner:
//
//	0.5*x * (1 + tanh(0.8*(x + 0.5*x*x*x)))   =>   x * gate(x * (0.8*(x*x) + 1.6))
//
// It assumes scalar code.
func Gates(body []ir.Stmt) []ir.Stmt {
	return ir.RewriteExprs(body, func(e *ir.Expr) *ir.Expr { return e.Rewrite(toGate) })
}

func toGate(e *ir.Expr) *ir.Expr {
	if e.Op != ir.Add && e.Op != ir.Mul || !e.Type.Elem.IsFloat() {
		return e
	}
	for i, a := range e.Args {
		b := e.Args[1-i]
		if e.Op == ir.Add && isFloat(a, 1) && b.Op == ir.Tanh {
			return ir.Apply(ir.Mul, ir.Number(e.Type.Elem, 2), ir.Apply(ir.Gate, doubled(b.Args[0])))
		}
		if gate := timesWhat(a, 2); e.Op == ir.Mul && gate != nil && gate.Op == ir.Gate {
			if isFloat(b, 0.5) {
				return gate
			} else if x := timesWhat(b, 0.5); x != nil {
				return ir.Apply(ir.Mul, x, gate)
			}
		}
	}
	return e
}

func isFloat(e *ir.Expr, x float64) bool { return e.Op == ir.Const && e.Float == x }

// timesWhat is x if e is factor * x, and else nil.
func timesWhat(e *ir.Expr, factor float64) *ir.Expr {
	for i, arg := range e.Args {
		if e.Op == ir.Mul && isFloat(arg, factor) {
			return e.Args[1-i]
		}
	}
	return nil
}

// doubled is 2*e. An odd polynomial whose terms cannot cancel goes by Horner's rule in the square.
func doubled(e *ir.Expr) *ir.Expr {
	if e.Op == ir.Pin {
		return e.MapArgs(doubled)
	}
	var x *ir.Expr
	terms := polynomial(e, &x)
	usable := len(terms) > 0 && len(terms)%2 == 0
	for power, c := range terms {
		// Moderate coefficients overflow only where the gate has long been shut or open.
		usable = usable && (power%2 == 0 && c == 0 || power%2 == 1 && c*terms[1] > 0 && math.Abs(math.Log2(math.Abs(c))) < 32)
	}
	if !usable {
		return ir.Apply(ir.Mul, ir.Number(e.Type.Elem, 2), e)
	}
	sum := ir.Float(e.Type.Elem, 2*terms[len(terms)-1])
	for power := len(terms) - 3; power > 0; power -= 2 {
		sum = ir.Apply(ir.Add, ir.Apply(ir.Mul, sum, ir.Apply(ir.Mul, x, x)), ir.Float(e.Type.Elem, 2*terms[power]))
	}
	return ir.Apply(ir.Mul, x, sum)
}

// polynomial gives the coefficients of e by power of *x, its one variable, or nil if it is not such a sum of products.
func polynomial(e *ir.Expr, x **ir.Expr) []float64 {
	switch {
	case e.Op == ir.Const:
		return []float64{e.Float}
	case e.Op != ir.Add && e.Op != ir.Mul:
		if *x != nil && !ir.Equal(*x, e) {
			return nil
		}
		*x = e
		return []float64{0, 1}
	}
	a, b := polynomial(e.Args[0], x), polynomial(e.Args[1], x)
	if a == nil || b == nil {
		return nil
	}
	if e.Op == ir.Add {
		sum := make([]float64, max(len(a), len(b)))
		copy(sum, a)
		for power, c := range b {
			sum[power] += c
		}
		return sum
	}
	product := make([]float64, len(a)+len(b)-1)
	for i, c := range a {
		for j, d := range b {
			product[i+j] += c * d
		}
	}
	return product
}
