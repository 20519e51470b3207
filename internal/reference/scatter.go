package reference

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/parallel"
	"github.com/autotune/autotune/internal/tensor"
)

// minBins is the extent below which a scatter is no quicker than its definition.
const minBins = 32

// A scatter is a reduction whose terms count only in the bin that a key names. Each term is computed there alone, or, if
// a kernel might get another key, in all the bins that it could name.
type scatter struct {
	reduction, key *node
	bins           *axis
	keyed, lines   []*axis // the other axes of the result: those that the key varies along, and the rest
}

func asScatter(n *node) (s scatter, ok bool) {
	if n.kind != graph.Reduce || volume(n.free) == 0 || volume(n.over) == 0 {
		return s, false
	}
	for _, test := range needs(n, n.args[0]) {
		for side := 0; test.kind == graph.Eq && side < 2; side++ {
			place, key := test.args[side], test.args[1-side]
			if place.kind == graph.Cast && place.elem == graph.I64 {
				place = place.args[0]
			}
			if place.kind == graph.AxisRef && n.dependsOn(place.axis) && !key.dependsOn(place.axis) && (s.bins == nil || place.axis.extent > s.bins.extent) {
				s = scatter{reduction: n, key: key, bins: place.axis}
			}
		}
	}
	for _, a := range n.free {
		switch {
		case s.bins == nil || a == s.bins:
		case s.key.dependsOn(a):
			s.keyed = append(s.keyed, a)
		default:
			s.lines = append(s.lines, a)
		}
	}
	return s, s.bins != nil && s.bins.extent >= minBins && volume(s.keyed)*volume(s.lines)*max(volume(n.over), float64(s.bins.extent)) <= maxTabulated
}

// needs lists conditions that must all hold for term to count in a reduction.
func needs(reduction, term *node) []*node {
	switch {
	case term.kind == graph.Cast && reduction.fold == graph.Add:
		return needs(reduction, term.args[0])
	case term.kind == graph.Select && isNeutral(reduction, term.args[2]):
		return append(conjuncts(term.args[0]), needs(reduction, term.args[1])...)
	case term.elem == graph.Bool && reduction.fold == graph.Add:
		return conjuncts(term)
	}
	return nil
}

func conjuncts(condition *node) (all []*node) {
	condition.walk(func(n *node) bool {
		all = append(all, n)
		return n.kind == graph.And
	})
	return all
}

// scatter computes s, and gives its table with the axes of that. The table is nil if some key could be almost anything.
func (e *evaluation) scatter(s scatter) (*table, []*axis, error) {
	n := s.reduction
	each := slices.Concat(s.keyed, n.over)
	keys, err := e.tabulate(s.key, each)
	if err != nil {
		return nil, nil, err
	}
	doubt := 0.0
	for _, bound := range keys.bounds {
		doubt = max(doubt, bound)
	}
	// A candidate is a term with one of the bins near its key.
	near := &axis{2*int64(math.Ceil(min(doubt, maxTabulated))) + 1}
	each = append(each, near)
	if 4*near.extent > s.bins.extent || volume(each)*volume(s.lines) > maxTabulated {
		return nil, nil, nil
	}
	candidates := newTable(graph.I64, extents(each))
	candidates.prepare(true)
	bins := tensor.View[int64](candidates.Data)
	for i := range bins {
		bins[i] = tensor.View[int64](keys.Data)[int64(i)/near.extent] + int64(i)%near.extent - near.extent/2
	}
	term := n.args[0].at(s.bins, readOf(candidates, graph.Index, each))
	terms, err := e.tabulate(term, slices.Concat(each, s.lines))
	if err != nil {
		return nil, nil, err
	}
	axes := slices.Concat(s.keyed, []*axis{s.bins}, s.lines)
	result := newTable(n.elem, extents(axes))
	result.prepare(terms.bounds == nil && !n.isFloatSum())
	return result, axes, e.fillBins(s, bins, terms, result)
}

// fillBins folds each line of terms into the bin that it is a candidate for.
func (e *evaluation) fillBins(s scatter, bins []int64, terms, result *table) error {
	const none = -1
	width, groups := int64(volume(s.lines)), int64(volume(s.keyed))
	first, next := slices.Repeat([]int64{none}, int(groups*s.bins.extent)), make([]int64, len(bins))
	for i, bin := range slices.Backward(bins) {
		if bin >= 0 && bin < s.bins.extent {
			list := &first[int64(i)/(int64(len(bins))/groups)*s.bins.extent+bin]
			next[i], *list = *list, int64(i)
		}
	}
	return parallel.Ranges(e.ctx, int64(len(first)), func() func(from, to int64) {
		total, line := e.newAccumulator(s.reduction, int(width)), newRow(int(width), false)
		return func(from, to int64) {
			for bin := from; bin < to; bin++ {
				total.reset()
				for i := first[bin]; i != none; i = next[i] {
					terms.fetch(line, i*width)
					total.add(line)
				}
				total.finish(line)
				result.store(line, bin*width, 1)
			}
		}
	})
}
