package fuse

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/philox"
)

var ops = map[graph.Kind]ir.Op{
	graph.Select: ir.Select, graph.Add: ir.Add, graph.Sub: ir.Sub, graph.Mul: ir.Mul, graph.Div: ir.Div,
	graph.FloorDiv: ir.FloorDiv, graph.Mod: ir.Mod, graph.Pow: ir.Pow, graph.Min: ir.Min, graph.Max: ir.Max,
	graph.And: ir.And, graph.Or: ir.Or, graph.Eq: ir.Eq, graph.Ne: ir.Ne, graph.Lt: ir.Lt, graph.Le: ir.Le,
	graph.Not: ir.Not, graph.Neg: ir.Neg, graph.Abs: ir.Abs, graph.Floor: ir.Floor, graph.Exp: ir.Exp,
	graph.Log: ir.Log, graph.Sqrt: ir.Sqrt, graph.Rsqrt: ir.Rsqrt, graph.Tanh: ir.Tanh, graph.Erf: ir.Erf,
	graph.Sigmoid: ir.Sigmoid, graph.Sin: ir.Sin, graph.Cos: ir.Cos,
}

// arithmetic converts a node that needs nothing but its operands.
func arithmetic(e *graph.Expr, args []*ir.Expr, tier Tier) *ir.Expr {
	switch {
	case e.Kind == graph.Const && e.Type.IsFloat():
		return ir.Float(e.Type, e.Float)
	case e.Kind == graph.Const:
		return ir.Number(e.Type, e.Int)
	case e.Kind == graph.Cast && e.Type == graph.F16:
		return rounded(ir.RoundF16, args[0])
	case e.Kind == graph.Cast && e.Type == graph.BF16:
		return rounded(ir.RoundBF16, args[0])
	case e.Kind == graph.Cast:
		return ir.Convert(e.Type, args[0])
	case e.Kind == graph.Pow && args[1].Op == ir.Const:
		if cheap := power(args[0], args[1].Float+float64(args[1].Int)); cheap != nil {
			return cheap
		} else if cheap = rootPower(args[0], args[1].Float); cheap != nil && tier >= Terms {
			return cheap
		}
	case (e.Kind == graph.Lt || e.Kind == graph.Le) && args[0].Type == ir.IndexType:
		return ir.Apply(ops[e.Kind], withHeadroom(args[0], args[1]), withHeadroom(args[1], args[0]))
	}
	return ir.Apply(ops[e.Kind], args...)
}

// withHeadroom shrinks a limit that stands for "none", such as the largest integer, to one that other cannot reach either.
// The prover moves terms across a comparison, and the limit would then overflow.
func withHeadroom(limit, other *ir.Expr) *ir.Expr {
	const unreachable, modest = 1 << 62, 1 << 20
	if limit.Op != ir.Const || limit.Int <= unreachable && limit.Int >= -unreachable ||
		other.Any(func(e *ir.Expr) bool {
			return e.Op == ir.Cast || e.Op == ir.Const && (e.Int > modest || e.Int < -modest)
		}) {
		return limit
	}
	return ir.Int(min(max(limit.Int, -unreachable), unreachable))
}

// rounded is x as the nearest 16-bit float. Going through f32 can turn an f64 that is
// near a tie into a tie, so there x itself chooses between the two neighbours.
func rounded(round ir.Op, x *ir.Expr) *ir.Expr {
	single := ir.Convert(graph.F32, x)
	nearest := ir.Apply(round, single)
	if x.Type.Elem != graph.F64 {
		return nearest
	}
	beside := func(scale float64) *ir.Expr {
		return ir.Apply(round, ir.Apply(ir.Mul, single, ir.Float(graph.F32, scale)))
	}
	outer, inner := beside(1+0x1p-22), beside(1-0x1p-22)
	gap := func(y *ir.Expr) *ir.Expr { return ir.Apply(ir.Abs, ir.Apply(ir.Sub, x, ir.Convert(graph.F64, y))) }
	finite := ir.Apply(ir.Eq, ir.Apply(ir.Sub, outer, outer), ir.Number(graph.F32, 0))
	return ir.Apply(ir.Select, ir.Apply(ir.Lt, gap(outer), gap(inner)), outer,
		ir.Apply(ir.Select, ir.All(ir.Apply(ir.Lt, gap(inner), gap(outer)), finite), inner, nearest))
}

// power is base to a small whole or half exponent by products and roots, or nil for any other.
func power(base *ir.Expr, exponent float64) *ir.Expr {
	elem := base.Type.Elem
	switch {
	case exponent == 1:
		return base
	case exponent == 2 || exponent == 3:
		return ir.Apply(ir.Mul, power(base, exponent-1), base)
	case exponent == 4:
		return power(power(base, 2), 2)
	case !elem.IsFloat():
		return nil
	case exponent == -1 || exponent == -2:
		return power(ir.Apply(ir.Div, ir.Float(elem, 1), base), -exponent)
	case exponent == 0.5 || exponent == -0.5:
		root := ir.Sqrt
		if exponent < 0 {
			root = ir.Rsqrt
		}
		return ir.Apply(root, underRoot(base))
	}
	return nil
}

// rootPower is power for the exponents that take two roots, or a root and a product.
func rootPower(base *ir.Expr, exponent float64) *ir.Expr {
	switch exponent {
	case 0.25:
		return ir.Apply(ir.Sqrt, power(base, 0.5))
	case 0.75:
		return ir.Apply(ir.Mul, power(base, 0.5), rootPower(base, 0.25))
	case 1.5:
		return ir.Apply(ir.Mul, power(base, 0.5), underRoot(base))
	case -0.25, -0.75, -1.5:
		return power(rootPower(base, -exponent), -1)
	}
	return nil
}

// underRoot is base as a fractional power sees it, which unlike a root takes -0 and -infinity for positive.
func underRoot(base *ir.Expr) *ir.Expr {
	if IsPositive(base) {
		return base
	}
	elem := base.Type.Elem
	negative := ir.All(ir.Apply(ir.Lt, base, ir.Float(elem, 0)), ir.Apply(ir.Lt, ir.Float(elem, math.Inf(-1)), base))
	return ir.Apply(ir.Select, negative, base, ir.Apply(ir.Abs, base))
}

func (p *Program) random(stream int64, position *ir.Expr) *ir.Expr {
	key := p.Key.Ref()
	if stream != 0 {
		key = ir.Apply(ir.Add, key, ir.Number(graph.I64, philox.StreamKey(0, stream)))
	}
	return ir.New(ir.Expr{Op: ir.Random, Type: ir.Type{Elem: graph.F32, Lanes: 1}, Args: []*ir.Expr{key, p.Offset.Ref(), position}})
}

// Costly reports whether e's own operation takes many instructions.
func Costly(e *ir.Expr) bool {
	return e.Op >= ir.Exp && e.Op <= ir.Cos || e.Op == ir.Pow || e.Op == ir.Random
}
