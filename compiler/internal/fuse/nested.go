package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A sum of short sums is one contraction, where its parts would go through a temporary many times the size of the result.

// joinSums has each sum take over the terms of the sums that it adds up, if nothing else reads those.
func (in *inliner) joinSums(outputs []*stage) {
	if in.program.Tier < Terms {
		return
	}
	stages := in.ordered(outputs)
	readers := readersOf(stages)
	for _, s := range stages {
		part := in.byResult[s.value.Buffer]
		if part == nil || s.value.Mask != nil || !s.isSum() || !part.isSum() || len(readers[part]) > 1 || !s.readsEachOnce(part) ||
			!in.outweighsOperands(part) || in.findRunning(part, readers) != nil {
			continue
		}
		reduced := in.domain(true, extentsOf(slices.Concat(s.reduced, part.reduced)))
		axes, outer, inner := slices.Concat(s.kept, reduced), refsOf(reduced[:len(s.reduced)]), refsOf(reduced[len(s.reduced):])
		place := in.substitute(s.value, s.reduced, outer, axes).Args
		if term := in.substitute(part.value, part.axes(), slices.Concat(place, inner), axes); in.contracts(term, s.kept, reduced) {
			s.reduced, s.value, in.program.Shortcuts["nested"] = reduced, term, true
		}
	}
}

func (s *stage) isSum() bool { return s.fold == ir.Add && !s.scans() && !s.ofGroups }

// outweighsOperands reports whether storing the results of a sum would be much of its work.
func (in *inliner) outweighsOperands(s *stage) bool {
	const longest = 512
	var read int64
	for _, load := range Loads(s.value) {
		read += in.elementsRead(load, s.axes())
	}
	return Points(s.reduced) <= longest && Points(s.kept) > read
}

// readsEachOnce reports whether s, whose term is a load of part, has the same axes in some order.
func (s *stage) readsEachOnce(part *stage) bool {
	return len(s.axes()) == len(part.kept) && !slices.ContainsFunc(s.axes(), func(a Axis) bool {
		at := slices.IndexFunc(s.value.Args, func(index *ir.Expr) bool { return index.Var == a.Var })
		return at < 0 || !ir.Equal(a.Extent, part.kept[at].Extent)
	})
}

// withInnerWindow is a sum of sums over a small window as one sum, or nil. By itself that window would be written out, and hide a convolution.
func (in *inliner) withInnerWindow(sum *graph.Expr) *graph.Expr {
	joined, known := in.joinedSums[sum]
	if known || in.program.Tier < Terms || sum.Fold != graph.Add {
		return joined
	}
	axes, innermost := sum.Axes, sum
	for next := sum.Args[0]; next.Kind == graph.Reduce && next.Fold == graph.Add; next = next.Args[0] {
		axes, innermost = slices.Concat(axes, next.Axes), next
	}
	if innermost != sum && window(innermost) > 0 {
		joined = &graph.Expr{Kind: graph.Reduce, Type: sum.Type, Args: innermost.Args, Fold: graph.Add, Axes: axes}
	}
	in.joinedSums[sum] = joined
	return joined
}
