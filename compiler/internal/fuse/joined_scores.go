package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Scores that are the sum of two products, as where a head has a rotary part of its own, are one product of both depths end to end.

// withJoinedScores is nil unless f has two such products, and uses nothing but their sum.
func (in *inliner) withJoinedScores(s *stage, f *ir.Expr, products []*ir.Expr) *running {
	if in.program.Tier < Weights || len(products) != 2 {
		return nil
	}
	var sum *ir.Expr
	ir.WalkShared(func(e *ir.Expr) {
		if e.Op == ir.Add && slices.Contains(e.Args, products[0]) && slices.Contains(e.Args, products[1]) {
			sum = e
		}
	}, f)
	sources := []*stage{in.byResult[products[0].Buffer], in.byResult[products[1].Buffer]}
	first, both := Points(sources[0].reduced), Points(sources[0].reduced)+Points(sources[1].reduced)
	if sum == nil || both > largestHead {
		return nil
	}
	depth := in.axis("d", ir.Int(both))
	within, inFirst := append(s.axes(), depth), in.intern(by(ir.Lt, depth.Var.Ref(), first))
	var operands [2]sides
	for i, source := range sources {
		if !source.isSum() || !AreConstant(source.reduced) || products[i].Mask != nil {
			return nil
		}
		own, condition, start := in.axis("d", ir.Int(Points(source.reduced))), inFirst, int64(0)
		if i > 0 {
			condition, start = ir.Apply(ir.Le, ir.Int(first), depth.Var.Ref()), first
		}
		if operands[i] = queriesAndKeys(s, in.valueAt(source, products[i], s, own)); operands[i][0] == nil {
			return nil
		}
		for side, e := range operands[i] {
			e = in.substitute(e, []Axis{own}, []*ir.Expr{by(ir.Sub, depth.Var.Ref(), start)}, nil)
			operands[i][side] = in.substitute(maskedBy(condition, e, Users(depth.Var, e)), nil, nil, within)
		}
	}
	term := in.intern(ir.Apply(ir.Mul, in.either(inFirst, operands[0][0], operands[1][0]), in.either(inFirst, operands[0][1], operands[1][1])))
	m := in.runningOver(s, f, sum, depth, Reduction{Fold: ir.Add, Value: term})
	// Joining would repeat a product that heads share, and with few queries it would pack shared keys too often.
	isShared := func(source *stage) bool { return Points(source.kept) < Points(m.axes) }
	queries := slices.DeleteFunc(UsedBy(term.Args[0], s.kept), func(a Axis) bool { return Users(a.Var, term)[term.Args[1]] })
	if m.sources = sources; len(in.productsIn(s, m.score)) > 0 || !in.contracts(term, m.axes, []Axis{depth}) ||
		slices.ContainsFunc(sources, isShared) || Points(queries) < fewestQueries {
		return nil
	}
	return m
}

// queriesAndKeys is the factors of a term of the scores that s weighs: first the one that is the same for all keys. It has none if there are no such two.
func queriesAndKeys(s *stage, term *ir.Expr) sides {
	alongKeys := Users(s.reduced[0].Var, term)
	switch {
	case term.Op != ir.Mul || alongKeys[term.Args[0]] == alongKeys[term.Args[1]]:
		return sides{}
	case alongKeys[term.Args[0]]:
		return sides{term.Args[1], term.Args[0]}
	}
	return sides(term.Args)
}
