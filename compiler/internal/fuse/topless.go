package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Weights that subtract no maximum, such as sigmoids of the scores or a Gaussian kernel, can also be made a run at a time.
// Two layers of a network look the same, so this is only for scores that far outnumber what they come from and what they make.

// fewestQueries repay packing the keys.
const fewestQueries = 32

// findWithoutTop is nil unless s is a contraction with such weights.
func (in *inliner) findWithoutTop(s *stage, readers map[*stage][]*stage) *running {
	if in.program.Tier < Weights || s.value.Type.Elem != graph.F32 || s.turned || in.findScatter(s.fold, s.value, s.kept, s.reduced) != nil {
		return nil
	}
	for _, product := range in.productsIn(s, s.value) {
		if product.Mask == nil && in.isBottleneck(s, product) {
			if m := in.weighedBy(s, product, readers[in.byResult[product.Buffer]]); m != nil {
				return m
			}
		}
	}
	return nil
}

// isBottleneck reports whether s reads each result of a shallow product once, and makes far fewer results from them.
func (in *inliner) isBottleneck(s *stage, product *ir.Expr) bool {
	const fewestColumns, leastRatio = 8, 4 // the scores get no more lanes than the results
	source, rows := in.byResult[product.Buffer], UsedBy(product, s.kept)
	columns := Points(s.kept) / Points(rows)
	head, largest := max(Points(source.reduced), columns), int64(largestHead)
	if !in.forCPU { // its blocks have fewer columns, and each computes all the scores
		largest /= 2
	}
	return source.isSum() && product.Type.Elem == graph.F32 && Points(source.kept) == Points(rows)*s.reduced[0].Size &&
		columns >= fewestColumns && head <= largest && s.reduced[0].Size >= leastRatio*head &&
		len(rows) > 0 && Longest(rows).Size >= fewestQueries && !slices.Contains(rows, s.kept[len(s.kept)-1])
}

// weighedBy is nil unless the term of s is values times a function of product, and the other readers of that only total it.
func (in *inliner) weighedBy(s *stage, product *ir.Expr, readers []*stage) *running {
	rows := UsedBy(product, s.kept)
	isWeight := func(e *ir.Expr) bool {
		return slices.Contains(Loads(e), product) && len(UsedBy(e, s.kept)) == len(rows)
	}
	var total *ir.Expr
	for _, reader := range readers {
		if reader == s {
			continue
		}
		if total != nil {
			return nil
		}
		if total = in.totalBeside(s, product, reader); total == nil {
			return nil
		}
	}
	folds := in.foldsAlong(s, s.reduced[0])
	weight, steps := stepsFrom(func(e *ir.Expr) bool { return isWeight(e) && (total == nil || folds(total, ir.Add, e)) }, s.value, mostSteps)
	if weight == nil || len(in.productsIn(s, weight)) != 1 {
		return nil
	}
	m := in.newRunning(s, weight, product)
	if m.total = total; slices.Contains(Loads(s.value), total) {
		if weight.Op != ir.Exp || !m.dividesThenWeighs(steps) {
			return nil
		}
		m = in.withOwnTop(s, weight.Args[0], product, total)
	}
	// 16-bit weights have faster instructions as an operand of their own.
	if !m.share(steps) || !slices.ContainsFunc(s.kept, m.tiles) || in.program.halfType(weight, m.values) != 0 {
		return nil
	}
	return m
}

// totalBeside is the load of a sum of the product's rows, for the row that s reads. It is nil if sum is no such stage.
func (in *inliner) totalBeside(s *stage, product *ir.Expr, sum *stage) *ir.Expr {
	loads := Loads(sum.value)
	own := slices.IndexFunc(loads, func(load *ir.Expr) bool { return load.Buffer == product.Buffer })
	if own < 0 || !sum.isSum() {
		return nil
	}
	var index []*ir.Expr
	for _, a := range sum.kept {
		at := slices.IndexFunc(loads[own].Args, func(e *ir.Expr) bool { return e.Var == a.Var })
		if at < 0 {
			return nil
		}
		index = append(index, product.Args[at])
	}
	return in.intern(sum.result.At(index...).Load())
}

// withOwnTop is for exp(f) / total, where a division after the product could overflow. Those weights are a softmax's
// times exp(top) / exp(top), which is kept so that they are still NaN where the graph overflows.
func (in *inliner) withOwnTop(s *stage, f, product, total *ir.Expr) *running {
	m := in.newRunning(s, f, product)
	m.total, m.ownTop = total, in.intern(ir.NewBuffer("top", f.Type.Elem, ir.Private).At().Load())
	return m
}
