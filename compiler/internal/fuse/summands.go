package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A term such as a*c - b*d, as in a product of complex matrices, becomes two terms of one plain product. Its operands are stored
// first, with a beside b and c beside -d. To sum each product by itself would lose what they cancel.

const mostSummands, mostInOperand = 4, 1 << 27

// interleave reports whether it has made s such a product.
func (in *inliner) interleave(s *stage) bool {
	if len(s.reduced) != 1 || Points(s.axes()) < leastTabled || Draws(s.value) {
		return false
	}
	for _, g := range in.groupings(s, s.value) {
		summands := g.summands(s.value, mostSummands)
		if len(summands) < 2 {
			continue
		}
		k, part := s.reduced[0], in.axis("part", ir.Int(int64(len(summands))))
		operands := sides{in.picked(summands, 0, part), in.picked(summands, 1, part)}
		if slices.ContainsFunc(operands[:], func(e *ir.Expr) bool {
			return Points(UsedBy(e, s.kept)) > min(Points(s.kept)/leastCheapReuse, mostInOperand/k.Size/part.Size)
		}) {
			continue
		}
		s.reduced = []Axis{k, part}
		term := ir.Apply(ir.Mul, in.storedOperand(s, operands[0], operands[1]), in.storedOperand(s, operands[1], operands[0]))
		s.reduced = in.domain(true, []*ir.Expr{in.tidy(nil, by(ir.Mul, k.Extent, part.Size))})
		both := []Axis{k, part}
		s.value = in.substitute(term, both, unflatten(s.reduced[0].Var.Ref(), both), s.axes())
		return true
	}
	return false
}

// picked is one side of the summand that part numbers. Neighbours in memory need no choice.
func (in *inliner) picked(summands []sides, side int, part Axis) *ir.Expr {
	first := summands[0][side]
	operand, adjacent := first, first.Op == ir.Load && first.Mask == nil && len(first.Args) == 1 && in.byResult[first.Buffer] == nil
	for i := int64(1); i < part.Size; i++ {
		next := summands[i][side]
		adjacent = adjacent && next == in.intern(first.Buffer.At(in.tidy(nil, by(ir.Add, first.Args[0], i))).Load())
		operand = in.either(by(ir.Lt, part.Var.Ref(), i), operand, next)
	}
	if adjacent {
		return first.Buffer.At(ir.Apply(ir.Add, first.Args[0], part.Var.Ref())).Load()
	}
	return operand
}

// summands lists the products that e adds up, or nothing if it is no sum of at most so many.
func (g *grouping) summands(e *ir.Expr, most int) []sides {
	if split, ok := g.split(e); ok && g.reduces(split) {
		return []sides{split}
	}
	switch {
	case most < 2:
	case e.Op == ir.Add || e.Op == ir.Sub:
		first := g.summands(e.Args[0], most-1)
		second := g.summands(e.Args[1], most-max(len(first), 1))
		for i := 0; e.Op == ir.Sub && i < len(second); i++ {
			second[i][1] = g.intern(ir.Apply(ir.Neg, second[i][1]))
		}
		if first != nil && second != nil {
			return append(first, second...)
		}
	case e.Op == ir.Select && !g.along[0][e.Args[0]] && !g.along[1][e.Args[0]] && !e.LargerThan(mostChosenNodes):
		return g.chosen(e.Args[0], g.summands(e.Args[1], most), g.summands(e.Args[2], most))
	}
	return nil
}

// mostChosenNodes bounds the search through choices, whose arms may be shared.
const mostChosenNodes = 2048

// chosen is one of two lists of summands. They are paired by their rows' sides, which then need no choice.
func (g *grouping) chosen(condition *ir.Expr, first, second []sides) (summands []sides) {
	if len(first) != len(second) {
		return nil
	}
	for _, a := range first {
		at := max(slices.IndexFunc(second, func(b sides) bool { return a[0] == b[0] }), 0)
		summands = append(summands, sides{g.either(condition, a[0], second[at][0]), g.either(condition, a[1], second[at][1])})
		second = slices.Delete(second, at, at+1)
	}
	return summands
}

func (p *pool) either(condition, a, b *ir.Expr) *ir.Expr {
	if a == b {
		return a
	}
	return p.intern(ir.Apply(ir.Select, condition, a, b))
}

// storedOperand is the load of an operand of s from a matrix for each point of the batch, which lies as its source does, if it is no such load yet.
func (in *inliner) storedOperand(s *stage, operand, other *ir.Expr) *ir.Expr {
	var batch, lines []Axis
	for _, a := range UsedBy(operand, s.kept) {
		if Users(a.Var, other)[other] {
			batch = append(batch, a)
		} else {
			lines = append(lines, a)
		}
	}
	liesAlongSum := func(load *ir.Expr) bool {
		stride := in.program.Stride(load.Access().Offset(), s.reduced[0].Var)
		return stride > 0 && stride < in.program.Stride(load.Access().Offset(), Longest(lines).Var)
	}
	if operand.Op == ir.Load && liesAlongSum(operand) {
		return operand
	}
	own := slices.Concat(batch, s.reduced, lines)
	if slices.ContainsFunc(Loads(operand), liesAlongSum) {
		own = slices.Concat(batch, lines, s.reduced)
	}
	load := in.table("operand", operand, own, s.axes())
	load.Buffer.Elem = cmp.Or(in.program.halfType(operand, operand), load.Buffer.Elem)
	return load
}
