package reference

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/parallel"
)

// minScan is the number of terms below which a scan is no quicker than its definition.
const minScan = 32

// A scan is a reduction over the terms up to a position, or from it on. Each result then goes on from its neighbour.
type scan struct {
	reduction *node
	term      *node // as if it always counted
	others    *node // the constant that stands for a term that does not count
	position  *axis
	lines     []*axis
	// Term j counts at position i if direction*(i - j) + margin is 0 or more.
	direction, margin int64
}

func asScan(n *node) (s scan, ok bool) {
	if n.kind != graph.Reduce || len(n.over) != 1 || n.over[0].extent < minScan {
		return s, false
	}
	choice := n.args[0]
	if choice.kind == graph.Cast {
		choice = choice.args[0]
	}
	if choice.kind != graph.Select {
		return s, false
	}
	isPassedOver := func(term *node) bool { return isNeutral(n, term) || n.fold != graph.Add && term.kind == graph.Const }
	test, counted := choice.args[0], 1
	if isPassedOver(choice.args[1]) {
		counted = 2
	}
	if test.kind != graph.Lt && test.kind != graph.Le || test.args[0].elem != graph.Index || !isPassedOver(choice.args[3-counted]) {
		return s, false
	}
	s = scan{reduction: n, term: choice.args[counted], others: choice.args[3-counted]}
	if !s.readTest(test, counted == 1) || s.term.dependsOn(s.position) {
		return s, false
	}
	if cast := n.args[0]; cast != choice {
		for _, arm := range []**node{&s.term, &s.others} {
			*arm = &node{kind: graph.Cast, elem: cast.elem, args: []*node{*arm}, free: (*arm).free, resolved: true}
		}
	}
	s.lines = slices.DeleteFunc(slices.Clone(n.free), func(a *axis) bool { return a == s.position })
	return s, volume(n.free) > 0 && volume(s.lines)*float64(max(s.position.extent, n.over[0].extent)) <= maxTabulated
}

// isNeutral reports whether term is a constant that leaves the reduction as it is.
func isNeutral(reduction, term *node) bool {
	switch {
	case term.kind != graph.Const:
		return false
	case reduction.fold == graph.Add:
		return term.int == 0 && term.float == 0
	}
	identity := newFold(reduction, 1)
	identity.reset()
	if reduction.elem.IsFloat() {
		return term.float == identity.floats[0]
	}
	return term.int == identity.ints[0]
}

// readTest takes the position, direction and margin from a comparison that holds, or fails, for the terms that count.
func (s *scan) readTest(test *node, holds bool) bool {
	const farthest = 1 << 50
	var gap address
	sign := map[bool]int64{true: 1, false: -1}[holds]
	gap.add(test.args[1], sign, 0)
	gap.add(test.args[0], -sign, 0)
	if s.margin = gap.constant; (test.kind == graph.Lt) == holds {
		s.margin--
	}
	if len(gap.terms) != 2 || max(gap.constant, -gap.constant) > farthest {
		return false
	}
	i, j := gap.terms[0], gap.terms[1]
	if i.axis == s.reduction.over[0] {
		i, j = j, i
	}
	s.position, s.direction = i.axis, i.scale
	return i.axis != nil && i.axis != j.axis && j.axis == s.reduction.over[0] && i.scale == -j.scale && max(i.scale, j.scale) == 1
}

// scan computes s, and gives its table with the axes of that.
func (e *evaluation) scan(s scan) (*table, []*axis, error) {
	n, axes := s.reduction, append(slices.Clone(s.lines), s.position)
	terms, err := e.tabulate(s.term, slices.Concat(s.lines, n.over))
	if err != nil {
		return nil, nil, err
	}
	others, err := e.tabulate(s.others, nil)
	if err != nil {
		return nil, nil, err
	}
	result := newTable(n.elem, extents(axes))
	result.prepare(terms.bounds == nil && others.bounds == nil && !n.isFloatSum())
	length, positions := n.over[0].extent, s.position.extent
	inOrder := func(number, count int64) int64 {
		if s.direction < 0 {
			return count - 1 - number
		}
		return number
	}
	return result, axes, parallel.Each(e.ctx, int64(volume(s.lines)), func(line int64) {
		total, both, one := e.newAccumulator(n, 1), e.newAccumulator(n, 1), newRow(1, false)
		total.reset()
		var taken int64
		for number := range positions {
			i := inOrder(number, positions)
			for ; taken < length && s.direction*(i-inOrder(taken, length))+s.margin >= 0; taken++ {
				terms.fetch(one, line*length+inOrder(taken, length))
				total.add(one)
			}
			if total.finish(one); taken < length && n.fold != graph.Add {
				both.reset()
				both.add(one)
				others.fetch(one, 0)
				both.add(one)
				both.finish(one)
			}
			result.store(one, line*positions+i, 1)
		}
	})
}
