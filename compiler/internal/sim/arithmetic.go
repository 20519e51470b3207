package sim

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

// Computing in float64 and rounding once gives the correctly rounded f32 sum, product, quotient and root.
var (
	floatFunctions = map[ir.Op]func(float64) float64{
		ir.Abs: math.Abs, ir.Floor: math.Floor, ir.Exp: math.Exp, ir.Decay: math.Exp, ir.Weight: math.Exp, ir.Log: math.Log, ir.Sqrt: math.Sqrt,
		ir.Tanh: math.Tanh, ir.Erf: math.Erf, ir.Sin: math.Sin, ir.Cos: math.Cos,
		ir.Neg:       func(x float64) float64 { return -x },
		ir.Pin:       func(x float64) float64 { return x },
		ir.Rsqrt:     func(x float64) float64 { return 1 / math.Sqrt(x) },
		ir.Sigmoid:   sigmoid,
		ir.Gate:      sigmoid,
		ir.RoundF16:  func(x float64) float64 { return tensor.Round(graph.F16, x) },
		ir.RoundBF16: func(x float64) float64 { return tensor.Round(graph.BF16, x) },
	}
	floatOperators = map[ir.Op]func(a, b float64) float64{
		ir.FloorDiv: tensor.FloorDiv, ir.Mod: tensor.Mod, ir.Pow: math.Pow,
		ir.Sub: func(a, b float64) float64 { return a - b },
		ir.Gap: func(a, b float64) float64 { return a - b },
		ir.Div: func(a, b float64) float64 { return a / b },
		ir.Min: func(a, b float64) float64 { return min(a, b) },
		ir.Max: func(a, b float64) float64 { return max(a, b) },
	}
	floatComparisons = map[ir.Op]func(a, b float64) bool{
		ir.Eq: func(a, b float64) bool { return a == b },
		ir.Ne: func(a, b float64) bool { return a != b },
		ir.Lt: func(a, b float64) bool { return a < b },
		ir.Le: func(a, b float64) bool { return a <= b },
	}
	intFunctions = map[ir.Op]func(word) word{
		ir.Not:   func(n word) word { return ^n },
		ir.Neg:   func(n word) word { return -n },
		ir.Abs:   func(n word) word { return max(n, -n) },
		ir.Floor: func(n word) word { return n },
	}
	intLoops = map[ir.Op]func(out, a, b []word){
		ir.Add: addInts, ir.Mul: multiplyInts, ir.Lt: lessInts,
		ir.Pow:      pairwise(tensor.Power),
		ir.Sub:      pairwise(func(a, b word) word { return a - b }),
		ir.Min:      pairwise(func(a, b word) word { return min(a, b) }),
		ir.Max:      pairwise(func(a, b word) word { return max(a, b) }),
		ir.And:      pairwise(func(a, b word) word { return a & b }),
		ir.Or:       pairwise(func(a, b word) word { return a | b }),
		ir.Eq:       pairwise(func(a, b word) word { return truth(a == b) }),
		ir.Ne:       pairwise(func(a, b word) word { return truth(a != b) }),
		ir.Le:       pairwise(func(a, b word) word { return truth(a <= b) }),
		ir.FloorDiv: pairwise(func(a, b word) word { return ir.EvalInt(ir.FloorDiv, a, b) }),
		ir.Mod:      pairwise(func(a, b word) word { return ir.EvalInt(ir.Mod, a, b) }),
	}
)

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func truth(b bool) word {
	if b {
		return 1
	}
	return 0
}

func lookUp[F any](table map[ir.Op]F, op ir.Op, t graph.DType) F {
	f, ok := table[op]
	if !ok {
		fail(Invalid, "operation %d does not apply to %s", op, t)
	}
	return f
}

func unaryLoop(e *ir.Expr) func(out, a []word) {
	f := unaryFunction(e.Op, e.Args[0].Type.Elem, e.Type.Elem)
	return func(out, a []word) {
		for i, x := range a {
			out[i] = f(x)
		}
	}
}

func unaryFunction(op ir.Op, from, to graph.DType) func(word) word {
	switch {
	case op == ir.Cast:
		return cast(from, to)
	case op == ir.Not && to == graph.Bool:
		return func(b word) word { return b ^ 1 }
	case to.IsFloat():
		f := lookUp(floatFunctions, op, to)
		return func(x word) word { return toWord(tensor.Round(to, f(toFloat(x)))) }
	}
	f := lookUp(intFunctions, op, to)
	return func(n word) word { return tensor.Wrap(to, f(n)) }
}

func cast(from, to graph.DType) func(word) word {
	switch {
	case from.IsFloat() && to.IsFloat():
		return func(x word) word { return toWord(tensor.Round(to, toFloat(x))) }
	case from.IsFloat():
		return func(x word) word { return tensor.Truncate(to, toFloat(x)) }
	case to == graph.F32:
		return func(n word) word { return toWord(float64(float32(n))) }
	case to == graph.F64:
		return func(n word) word { return toWord(float64(n)) }
	}
	return func(n word) word { return tensor.Wrap(to, n) }
}

// binaryLoop applies op to operands of type t. The result may overwrite either.
func binaryLoop(op ir.Op, t graph.DType) func(out, a, b []word) {
	switch t {
	case graph.F32:
		return floatLoop[float32](op, t)
	case graph.F64:
		return floatLoop[float64](op, t)
	}
	loop := lookUp(intLoops, op, t)
	if t.Bytes() == 8 || op >= ir.Min {
		return loop
	}
	return func(out, a, b []word) {
		loop(out, a, b)
		for i, n := range out {
			out[i] = tensor.Wrap(t, n)
		}
	}
}

func floatLoop[F float32 | float64](op ir.Op, t graph.DType) func(out, a, b []word) {
	switch op {
	case ir.Add:
		return addFloats[F]
	case ir.Mul:
		return multiplyFloats[F]
	}
	if compare, ok := floatComparisons[op]; ok {
		return pairwise(func(a, b word) word { return truth(compare(toFloat(a), toFloat(b))) })
	}
	f := lookUp(floatOperators, op, t)
	return func(out, a, b []word) {
		for i := range out {
			out[i] = toWord(float64(F(f(toFloat(a[i]), toFloat(b[i])))))
		}
	}
}

func pairwise(f func(a, b word) word) func(out, a, b []word) {
	return func(out, a, b []word) {
		for i := range out {
			out[i] = f(a[i], b[i])
		}
	}
}

// The operations below are most of every kernel, so they are spared a call for each element.

func addInts(out, a, b []word) {
	for i := range out {
		out[i] = a[i] + b[i]
	}
}

func multiplyInts(out, a, b []word) {
	for i := range out {
		out[i] = a[i] * b[i]
	}
}

func lessInts(out, a, b []word) {
	for i := range out {
		out[i] = truth(a[i] < b[i])
	}
}

func addFloats[F float32 | float64](out, a, b []word) {
	for i := range out {
		out[i] = toWord(float64(F(toFloat(a[i]) + toFloat(b[i]))))
	}
}

func multiplyFloats[F float32 | float64](out, a, b []word) {
	for i := range out {
		out[i] = toWord(float64(F(toFloat(a[i]) * toFloat(b[i]))))
	}
}
