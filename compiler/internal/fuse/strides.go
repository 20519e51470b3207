package fuse

import (
	"cmp"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Irregular is the stride of an index that reads data along the axis.
const Irregular = math.MaxInt32

// Eval is the index e at the graph's sizes, with the given axes set and all else, data included, 0.
func (p *Program) Eval(e *ir.Expr, at map[*ir.Var]int64) int64 {
	values := map[*ir.Expr]int64{}
	ir.WalkShared(func(n *ir.Expr) {
		switch {
		case n.Type != ir.IndexType:
		case n.Op == ir.Const:
			values[n] = n.Int
		case n.Op == ir.Ref:
			values[n] = p.values[n.Var] + at[n.Var]
		case n.Op == ir.Neg:
			values[n] = -values[n.Args[0]]
		case n.Op == ir.Select:
			values[n] = values[n.Args[1]]
		case len(n.Args) == 2 && n.Op >= ir.Add && n.Op <= ir.Max && n.Op != ir.Pow:
			values[n] = ir.EvalInt(n.Op, values[n.Args[0]], values[n.Args[1]])
		}
	}, e)
	return values[e]
}

// Bytes is the size of a buffer at the graph's sizes.
func (p *Program) Bytes(b *ir.Buffer) int64 { return p.Eval(b.Len(), nil) * int64(b.Elem.Bytes()) }

// InputBytes is the size of all inputs together.
func (p *Program) InputBytes() (bytes int64) {
	for _, input := range p.Inputs {
		if input.Buffer != nil {
			bytes += p.Bytes(input.Buffer)
		}
	}
	return bytes
}

// Stride is how far index typically moves with one step along v. It guides
// choices and proves nothing; it is 0 only if index does not depend on v.
func (p *Program) Stride(index *ir.Expr, v *ir.Var) int64 {
	uses := Users(v, index)
	if !uses[index] {
		return 0
	}
	for e := range uses {
		if e.Op == ir.Load {
			return Irregular
		}
	}
	step := p.Eval(index, map[*ir.Var]int64{v: 3}) - p.Eval(index, map[*ir.Var]int64{v: 2})
	return max(step, -step, 1)
}

// Users is the set of nodes in roots that depend on v.
func Users(v *ir.Var, roots ...*ir.Expr) map[*ir.Expr]bool {
	return Containing(func(e *ir.Expr) bool { return e.Var == v }, roots...)
}

// Containing is the set of nodes in roots that are or contain a match.
func Containing(match func(*ir.Expr) bool, roots ...*ir.Expr) map[*ir.Expr]bool {
	found := map[*ir.Expr]bool{}
	ir.WalkShared(func(e *ir.Expr) {
		hit := match(e) || found[e.Mask]
		for _, arg := range e.Args {
			hit = hit || found[arg]
		}
		if hit {
			found[e] = true
		}
	}, roots...)
	return found
}

// ArmBeside is the operand of the Select e that it gives where it does not give constant. It is 0 if e is no such choice.
func ArmBeside(e, constant *ir.Expr) int {
	switch {
	case e.Op != ir.Select:
	case ir.Equal(e.Args[1], constant):
		return 2
	case ir.Equal(e.Args[2], constant):
		return 1
	}
	return 0
}

// Draws reports whether roots take random numbers.
func Draws(roots ...*ir.Expr) bool {
	return len(Containing(func(e *ir.Expr) bool { return e.Op == ir.Random }, roots...)) > 0
}

// Loads lists the distinct loads in roots.
func Loads(roots ...*ir.Expr) []*ir.Expr {
	var loads []*ir.Expr
	ir.WalkShared(func(e *ir.Expr) {
		if e.Op == ir.Load {
			loads = append(loads, e)
		}
	}, roots...)
	return loads
}

// Crossed reports whether value, reduced over inner, is a contraction with a and b as its
// tile: one of its operands is reused along a and another along b.
func Crossed(value *ir.Expr, inner []Axis, a, b *ir.Var) bool {
	return crossedBy(Loads(value), value, inner, a, b)
}

func crossedBy(operands []*ir.Expr, value *ir.Expr, inner []Axis, a, b *ir.Var) bool {
	reduced := Containing(func(e *ir.Expr) bool { return indexOf(inner, e.Var) >= 0 }, value)
	alongA, alongB := Users(a, value), Users(b, value)
	var onlyA, onlyB bool
	for _, e := range operands {
		onlyA = onlyA || reduced[e] && alongA[e] && !alongB[e]
		onlyB = onlyB || reduced[e] && alongB[e] && !alongA[e]
	}
	return onlyA && onlyB
}

func indexOf(axes []Axis, v *ir.Var) int {
	for i, a := range axes {
		if a.Var == v {
			return i
		}
	}
	return -1
}

// extreme is the greatest or the least value of type t.
func extreme(t graph.DType, greatest bool) *ir.Expr {
	if t.IsFloat() {
		return ir.Float(t, math.Inf(map[bool]int{true: 1, false: -1}[greatest]))
	}
	low, high := int64(-1)<<(8*t.Bytes()-1), int64(math.MaxInt64)>>(64-8*t.Bytes())
	switch t {
	case graph.Bool:
		low, high = 0, 1
	case graph.U8:
		low, high = 0, math.MaxUint8
	}
	if greatest {
		return ir.Number(t, high)
	}
	return ir.Number(t, low)
}

// Longest is the first of the axes with the greatest size.
func Longest(axes []Axis) Axis {
	return slices.MaxFunc(axes, func(a, b Axis) int { return cmp.Compare(a.Size, b.Size) })
}

// Without is a copy of axes that lacks one.
func Without(axes []Axis, unwanted Axis) []Axis {
	return slices.DeleteFunc(slices.Clone(axes), func(a Axis) bool { return a == unwanted })
}
