package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// A limit is a place before or after which no term of a reduction counts, as at the ends of a segment.
type limit struct {
	place *node
	upper bool
}

// limitsOf lists the limits that a where around the whole term of n sets. The term at a limit itself is always taken.
func limitsOf(n *node) (limits []limit) {
	term := n.args[0]
	if term.kind == graph.Cast && term.elem == graph.I64 {
		term = term.args[0]
	}
	arm := countedArm(n, term)
	if len(n.over) != 1 || arm == 0 {
		return nil
	}
	isPlace := func(side *node) bool {
		if side.kind == graph.Cast && (side.elem == graph.I64 || side.elem == graph.I32 && n.over[0].extent <= math.MaxInt32) {
			side = side.args[0]
		}
		return side.axis == n.over[0]
	}
	var require func(test *node, holds bool)
	require = func(test *node, holds bool) {
		switch {
		case test.kind == graph.And && holds, test.kind == graph.Or && !holds:
			require(test.args[0], holds)
			require(test.args[1], holds)
		case test.kind == graph.Lt || test.kind == graph.Le || test.kind == graph.Eq && holds:
			side := slices.IndexFunc(test.args, isPlace)
			if side < 0 || test.args[1-side].dependsOn(n.over[0]) {
				return
			}
			upper := (side == 0) == holds
			if limits = append(limits, limit{test.args[1-side], upper}); test.kind == graph.Eq {
				limits = append(limits, limit{test.args[1-side], !upper})
			}
		}
	}
	require(term.args[0], arm == 1)
	return limits
}

// picksOneTerm reports whether n is a reduction of which at most one term counts.
func (n *node) picksOneTerm() bool {
	if n.kind != graph.Reduce {
		return false
	}
	limits := limitsOf(n)
	return slices.ContainsFunc(limits, func(l limit) bool { return slices.Contains(limits, limit{l.place, !l.upper}) })
}

// countedArm is the operand of a Select that counts in a reduction which ignores the other. It is 0 if term is no such choice.
func countedArm(reduction, term *node) int {
	switch {
	case term.kind != graph.Select:
	case isNeutral(reduction, term.args[1]):
		return 2
	case isNeutral(reduction, term.args[2]):
		return 1
	}
	return 0
}

// rowsWithin gives the first row of inner, and the end of those, that hold terms of n which count for p's current row.
func (p *program) rowsWithin(n *node, inner *program) func() (from, to int64) {
	limits := limitsOf(n)
	places := make([]row, len(limits))
	for i, l := range limits {
		places[i] = p.spread(l.place)
	}
	perRow := int64(1)
	if slices.Contains(n.over, inner.along) {
		perRow = rowLength
	}
	return func() (from, to int64) {
		to = inner.rows()
		for i, l := range limits {
			if at := places[i].ints[:*p.width]; places[i].exact && l.upper {
				to = min(to-1, max(slices.Max(at), 0)/perRow) + 1
			} else if places[i].exact {
				from = max(from, slices.Min(at)/perRow)
			}
		}
		return from, to
	}
}

// likelyTerms guesses how many terms of n are taken. Limits spare few if they differ along a row.
func likelyTerms(n *node, along *axis) float64 {
	const spared = 16
	if limits := limitsOf(n); len(limits) < 2 || slices.ContainsFunc(limits, func(l limit) bool { return l.place.dependsOn(along) }) {
		return volume(n.over)
	}
	return volume(n.over) / spared
}
