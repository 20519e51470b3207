package fuse

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Range bounds an integer. Its ends are floats so that they cannot wrap.
type Range struct{ Least, Most float64 }

// The ranges of the types that words are made of.
var (
	SignedByte, UnsignedByte = Range{math.MinInt8, math.MaxInt8}, Range{0, math.MaxUint8}
	Short, wholeWord         = Range{math.MinInt16, math.MaxInt16}, Range{math.MinInt32, math.MaxInt32}
)

// Within reports whether outer holds all of r.
func (r Range) Within(outer Range) bool { return r.Least >= outer.Least && r.Most <= outer.Most }

func (r Range) times(s Range) Range {
	a, b, c, d := r.Least*s.Least, r.Least*s.Most, r.Most*s.Least, r.Most*s.Most
	return Range{min(a, b, c, d), max(a, b, c, d)}
}

// RangeOf bounds an integer that comes from data, by the types that it was made from.
func RangeOf(e *ir.Expr) Range {
	known := map[*ir.Expr]Range{}
	ir.WalkShared(func(e *ir.Expr) {
		whole, narrow := map[graph.DType]Range{graph.Bool: {0, 1}, graph.I8: SignedByte, graph.U8: UnsignedByte, graph.I32: wholeWord}[e.Type.Elem]
		if !narrow {
			whole = Range{math.MinInt64, math.MaxInt64}
		}
		if r, ok := unwrappedRange(e, known); ok && !e.Type.Elem.IsFloat() && r.Within(whole) {
			whole = r
		}
		known[e] = whole
	}, e)
	return known[e]
}

// unwrappedRange is that of e in a type without limits.
func unwrappedRange(e *ir.Expr, known map[*ir.Expr]Range) (_ Range, ok bool) {
	if len(e.Args) == 0 {
		return Range{float64(e.Int), float64(e.Int)}, e.Op == ir.Const
	}
	a, b := known[e.Args[max(len(e.Args)-2, 0)]], known[e.Args[len(e.Args)-1]]
	switch e.Op {
	case ir.Cast:
		return a, true
	case ir.Add:
		return Range{a.Least + b.Least, a.Most + b.Most}, true
	case ir.Sub:
		return Range{a.Least - b.Most, a.Most - b.Least}, true
	case ir.Mul:
		return a.times(b), true
	case ir.Select:
		return Range{min(a.Least, b.Least), max(a.Most, b.Most)}, true
	case ir.Min:
		return Range{min(a.Least, b.Least), min(a.Most, b.Most)}, true
	case ir.Max:
		return Range{max(a.Least, b.Least), max(a.Most, b.Most)}, true
	case ir.Neg:
		return Range{-a.Most, -a.Least}, true
	case ir.Abs:
		return Range{0, max(a.Most, -a.Least)}, true
	case ir.FloorDiv:
		return Range{math.Floor(a.Least / b.Least), math.Floor(a.Most / b.Least)}, b.Least > 0 && b.Least == b.Most
	case ir.And:
		if a.Least < 0 {
			a = b
		}
		return Range{0, a.Most}, a.Least >= 0
	case ir.Mod:
		return Range{0, b.Most - 1}, b.Least > 0
	}
	return Range{}, false
}

// narrowedProducts is the terms of an i64 sum in 32 bits, if they are products too small and too few to overflow those.
func (in *inliner) narrowedProducts(terms *ir.Expr, inner []Axis) *ir.Expr {
	if in.program.AsWritten || terms.Op != ir.Cast || terms.Type.Elem != graph.I64 || terms.Args[0].Op != ir.Mul || terms.Args[0].Type.Elem != graph.I32 {
		return terms
	}
	total := RangeOf(terms.Args[0])
	for _, a := range inner {
		if a.Extent.Op != ir.Const {
			return terms
		}
		total = total.times(Range{0, float64(a.Size)})
	}
	if !total.Within(wholeWord) {
		return terms
	}
	return terms.Args[0]
}
