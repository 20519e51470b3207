package verify_test

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/philox"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
)

// naive is the plainest correct kernel: an element at a time, in the graph's own
// types, with serial sums. Its integers are floats, so they must stay small.
type naive struct {
	graph  *graph.Graph
	c      *verify.Case
	op     *graph.Op
	values map[*graph.Value]*tensor.Tensor
	at     map[*graph.Axis]int64
}

func runNaively(g *graph.Graph, c *verify.Case) (outputs []*tensor.Tensor) {
	k := &naive{graph: g, c: c, values: map[*graph.Value]*tensor.Tensor{}, at: map[*graph.Axis]int64{}}
	for i, v := range g.Inputs() {
		k.values[v] = c.Inputs[i]
	}
	for _, k.op = range g.Ops() {
		for r, v := range k.op.Results() {
			t, next := tensor.New(v.Type().Computed(), tensor.Extents(g, v.Shape())...), int64(0)
			k.each(k.op.Axes(), func() {
				t.SetFloat(next, k.eval(k.op.Bodies()[r]))
				next++
			})
			k.values[v] = t
		}
	}
	for _, v := range g.Outputs() {
		outputs = append(outputs, k.values[v].As(v.Type(), tensor.Extents(g, v.Strides())))
	}
	return outputs
}

func (k *naive) each(axes []*graph.Axis, visit func()) {
	if len(axes) == 0 {
		visit()
		return
	}
	outer := k.at[axes[0]]
	for i := range k.graph.Eval(axes[0].Extent) {
		k.at[axes[0]] = i
		k.each(axes[1:], visit)
	}
	k.at[axes[0]] = outer
}

func (k *naive) eval(e *graph.Expr) float64 {
	switch e.Kind {
	case graph.Const:
		return tensor.Round(e.Type.Computed(), e.Float+float64(e.Int))
	case graph.SizeRef:
		return float64(k.graph.Eval(e))
	case graph.AxisRef:
		return float64(k.at[e.Axis])
	case graph.Read:
		t, offset := k.values[k.op.Operands()[e.Operand]], int64(0)
		for i, index := range e.Args {
			offset += int64(k.eval(index)) * t.Strides[i]
		}
		return t.Float(offset)
	case graph.Reduce:
		total := map[graph.Kind]float64{graph.Max: math.Inf(-1), graph.Min: math.Inf(1)}[e.Fold]
		k.each(e.Axes, func() { total = apply(e.Fold, e.Type, total, k.eval(e.Args[0])) })
		return total
	case graph.Select:
		return k.eval(e.Args[2-int(k.eval(e.Args[0]))])
	case graph.Random:
		return float64(philox.Uniform(philox.StreamKey(k.c.Key, e.Int), k.c.Offset, int64(k.eval(e.Args[0]))))
	case graph.Cast:
		x := k.eval(e.Args[0])
		if e.Args[0].Type.IsFloat() && !e.Type.IsFloat() {
			return float64(tensor.Truncate(e.Type, x))
		}
		return apply(graph.Add, e.Type, tensor.Round(e.Type, x), math.Copysign(0, -1))
	}
	a, b := k.eval(e.Args[0]), 0.0
	if len(e.Args) > 1 {
		b = k.eval(e.Args[1])
	}
	return apply(e.Kind, e.Type, a, b)
}

func apply(kind graph.Kind, t graph.DType, a, b float64) float64 {
	x := exactly(kind, a, b)
	if t.IsFloat() {
		return tensor.Round(t.Computed(), x)
	}
	return float64(tensor.Wrap(t, tensor.Truncate(graph.I64, x)))
}

var naiveFunctions = map[graph.Kind]func(float64) float64{
	graph.Abs: math.Abs, graph.Floor: math.Floor, graph.Exp: math.Exp, graph.Log: math.Log, graph.Sqrt: math.Sqrt,
	graph.Tanh: math.Tanh, graph.Erf: math.Erf, graph.Sin: math.Sin, graph.Cos: math.Cos,
	graph.Neg:     func(x float64) float64 { return -x },
	graph.Not:     func(x float64) float64 { return 1 - x },
	graph.Rsqrt:   func(x float64) float64 { return 1 / math.Sqrt(x) },
	graph.Sigmoid: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
}

func exactly(kind graph.Kind, a, b float64) float64 {
	switch kind {
	case graph.Add:
		return a + b
	case graph.Sub:
		return a - b
	case graph.Mul:
		return a * b
	case graph.Div:
		return a * (1 / b)
	case graph.FloorDiv:
		return tensor.FloorDiv(a, b)
	case graph.Mod:
		return tensor.Mod(a, b)
	case graph.Pow:
		return math.Pow(a, b)
	case graph.Min, graph.And:
		return min(a, b)
	case graph.Max, graph.Or:
		return max(a, b)
	}
	if f, ok := naiveFunctions[kind]; ok {
		return f(a)
	}
	if kind == graph.Eq && a == b || kind == graph.Ne && a != b || kind == graph.Lt && a < b || kind == graph.Le && a <= b {
		return 1
	}
	return 0
}
