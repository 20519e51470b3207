package fuse

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/pairing"
)

// inParts is a sum of products as nested sums that take much less work, or nil. Each of those becomes a stage like any other.
func (in *inliner) inParts(reduction *graph.Expr) *graph.Expr {
	nested, known := in.parts[reduction]
	if known || in.program.AsWritten() {
		return nested
	}
	sum, factors, axes := pairing.Written(in.graph, reduction)
	for _, step := range sum.Steps() {
		nested = factors[step.Factors[0]]
		for _, number := range step.Factors[1:] {
			nested = &graph.Expr{Kind: graph.Mul, Type: reduction.Type, Args: []*graph.Expr{nested, factors[number]}}
		}
		if step.Over != 0 {
			nested = &graph.Expr{Kind: graph.Reduce, Type: reduction.Type, Args: []*graph.Expr{nested}, Fold: graph.Add, Axes: pairing.Pick(step.Over, axes)}
			in.parts[nested] = nil
		}
		factors, in.program.Shortcuts["parts"] = append(factors, nested), true
	}
	in.parts[reduction] = nested
	return nested
}
