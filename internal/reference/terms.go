package reference

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/pairing"
)

// mostAsWritten is the number of terms up to which a sum is not rearranged to save time, so that small checks do not rest on the compiler's own algebra.
var mostAsWritten = float64(1 << 22)

func (n *node) isLarge() bool { return n.large || volume(n.free)*volume(n.over) > mostAsWritten }

// factorings lists ways to write a term of sum as two factors: as it stands, and with all that varies along an axis in the first.
func factorings(sum, term *node) (ways [][2]*node) {
	if term.kind == graph.Mul {
		ways = append(ways, [2]*node(term.args))
	}
	if !sum.isLarge() {
		return ways
	}
	var regrouped [][2]*node
	steps, one := stepsOf(term), &node{kind: graph.Const, elem: term.elem, float: 1, resolved: true}
	for _, a := range sum.free {
		factors := [2]*node{one, one}
		for _, s := range steps {
			side := &factors[1-truth(s.operand.dependsOn(a))]
			if *side == one && s.kind == graph.Mul {
				*side = s.operand
			} else {
				*side = (&node{kind: s.kind, elem: term.elem, args: []*node{*side, s.operand}}).resolve()
			}
		}
		if !slices.Contains(factors[:], one) {
			regrouped = append(regrouped, factors)
		}
	}
	packed := func(f [2]*node) float64 { return volume(f[0].free) + volume(f[1].free) }
	slices.SortStableFunc(regrouped, func(f, g [2]*node) int { return cmp.Compare(packed(f), packed(g)) })
	return append(ways, regrouped...)
}

// A step multiplies or divides by its operand.
type step struct {
	kind    graph.Kind
	operand *node
}

// stepsOf lists the steps that make a term from 1.
func stepsOf(term *node) []step {
	return pairing.Factors(step{graph.Mul, term}, func(s step) []step {
		switch n := s.operand; {
		case s.kind == graph.Div || n.elem != term.elem:
		case n.kind == graph.Mul || n.kind == graph.Div:
			return []step{{graph.Mul, n.args[0]}, {n.kind, n.args[1]}}
		case n.kind == graph.Neg:
			return []step{{graph.Mul, n.args[0]}, {graph.Mul, &node{kind: graph.Const, elem: n.elem, float: -1, resolved: true}}}
		}
		return nil
	})
}

// joinSums makes a large sum of sums one contraction, if it can be, as a table of its parts would be many times the size of its own.
func joinSums(sum *node) {
	joined := *sum
	for joined.isFloatSum() && joined.args[0].isFloatSum() {
		inner := joined.args[0]
		joined.over, joined.args, joined.divisible = slices.Concat(joined.over, inner.over), inner.args, joined.divisible || inner.divisible
		if _, ok := asContraction(&joined); ok && joined.isLarge() && inner.parts == nil {
			*sum = joined
		}
	}
}

// distributed is a large sum of terms such as a*c - b*d as arithmetic on contractions, or nil.
func distributed(sum *node) *node {
	const deepest = 4
	if !sum.isFloatSum() || !sum.isLarge() {
		return nil
	}
	var over func(term *node, depth int) *node
	over = func(term *node, depth int) *node {
		part := *sum
		part.args, part.free, part.resolved, part.sharing = []*node{term}, nil, false, depth
		if _, ok := asContraction(part.resolve()); ok {
			return &part
		}
		chooses := term.kind == graph.Select && !slices.ContainsFunc(sum.over, term.args[0].dependsOn)
		if depth == deepest || !chooses && term.kind != graph.Add && term.kind != graph.Sub {
			return nil
		}
		whole := &node{kind: term.kind, elem: sum.elem, args: slices.Clone(term.args)}
		for i := int(truth(chooses)); i < len(term.args); i++ {
			if whole.args[i] = over(term.args[i], depth+1); whole.args[i] == nil {
				return nil
			}
		}
		return whole.resolve()
	}
	return over(sum.args[0], 0)
}
