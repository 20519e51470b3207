package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Contracts is Crossed, unless reading the operands as they lie matters more than reusing them in a tile.
func (p *Program) Contracts(value *ir.Expr, kept, inner []Axis, a, b *ir.Var) bool {
	isLong := func(v *ir.Var) bool { return kept[indexOf(kept, v)].Size > MostChannels } // a few components are better computed together
	if !Crossed(value, inner, a, b) && (p.Tier < Repeats || !isLong(a) || !isLong(b) || !crossedBy(dearOperands(value), value, inner, a, b)) {
		return false
	}
	hasOwnRows := func(load *ir.Expr) bool { return p.hasOwnRows(load.Access().Offset(), inner, a, b) }
	return p.Tier < Sweeps || !slices.ContainsFunc(Loads(value), hasOwnRows) && !p.smallAlongBatch(value, kept, inner)
}

// hasOwnRows reports whether index goes along a row of its own for each point of a and b, as in a state-space model's state.
func (p *Program) hasOwnRows(index *ir.Expr, inner []Axis, a, b *ir.Var) bool {
	const shortestRow = 8
	if index.Any(func(e *ir.Expr) bool { return e.Op == ir.Load || e.Op == ir.FloorDiv || e.Op == ir.Mod }) {
		return false
	}
	alongA, alongB := p.Stride(index, a), p.Stride(index, b)
	return alongA != alongB && slices.ContainsFunc(inner, func(row Axis) bool {
		return row.Size >= shortestRow && min(alongA, alongB) >= row.Size && p.Stride(index, row.Var) == 1
	})
}

// smallAlongBatch reports whether all operands lie along one long batch axis, and the matrices are too small to repay transposing them.
func (p *Program) smallAlongBatch(value *ir.Expr, kept, inner []Axis) bool {
	const termsPerElement = 6
	axes := slices.Concat(kept, inner)
	operands, elements := slices.DeleteFunc(Loads(value), func(load *ir.Expr) bool { return len(UsedBy(load, inner)) == 0 }), float64(Points(kept))
	for _, load := range operands {
		elements += float64(Points(UsedBy(load, axes)))
	}
	return float64(Points(axes)) < termsPerElement*elements && slices.ContainsFunc(kept, func(batch Axis) bool {
		return batch.Size >= turnedSide && !slices.ContainsFunc(operands, func(load *ir.Expr) bool { return p.Stride(load.Access().Offset(), batch.Var) != 1 })
	})
}

// dearOperands lists the loads of value, and the costly functions of them. Weights such as exp(s[i] - s[j]) are reused like any matrix, though none of their loads is.
func dearOperands(value *ir.Expr) (operands []*ir.Expr) {
	loaded := Containing(func(e *ir.Expr) bool { return e.Op == ir.Load }, value)
	ir.WalkShared(func(e *ir.Expr) {
		if e.Op == ir.Load || loaded[e] && Costly(e) {
			operands = append(operands, e)
		}
	}, value)
	return operands
}

// gainsAsProduct reports whether a window that could be written out is a CPU's contraction, as for many filters over one or two channels.
// Written out, it would load each input again for every filter.
func (f *frame) gainsAsProduct(e *graph.Expr, selected bool) bool {
	const fewFilters, fewWeights = 8, 9
	if !f.forCPU || f.program.Tier < Gathers || window(e) <= maxShortRow || e.Fold != graph.Add || e.Args[0].Kind != graph.Mul || !e.Type.IsFloat() {
		return false
	}
	free, index, unproven := f.freeAxes(e, selected)
	if slices.ContainsFunc(index, func(place *ir.Expr) bool { return len(UsedBy(place, f.reduced)) > 0 }) {
		return false // as part of another reduction's terms, it needs no temporary
	}
	s := f.reductionStage(f.op, e, free, unproven)
	if s.value.Op != ir.Mul || !f.isContraction(s) {
		return false
	}
	filters, pixels := UsedBy(s.value.Args[0], s.kept), UsedBy(s.value.Args[1], s.kept)
	if Points(filters) > Points(pixels) {
		filters, pixels = pixels, filters
	}
	staysInRegisters := window(e) <= fewWeights && slices.Contains(filters, s.kept[len(s.kept)-1])
	return Points(s.kept) >= fewFilters*Points(pixels) && !staysInRegisters
}

// MostDots is how many rows can take dot products with a matrix on a CPU. AVX-512 has the registers for twice as many.
func (p *Program) MostDots() int64 {
	if p.Tier >= Mixed && p.inliner.lanes == 16 {
		return 2 * MostChannels
	}
	return MostChannels
}
