package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// With fewer bins it is quicker to test each term against all. With fewer terms, those tests cost less than
// clearing the bins and reading them back, and the reduction can share a kernel with its neighbours.
const fewestBins, fewestTerms = 32, 32

// Scatter is a reduction of where(key == bin, term, identity), as in a histogram. Each term counts in one place along
// an outer axis at most, so a kernel need not visit the others.
type Scatter struct {
	Bins Axis
	Key  *ir.Expr // an i64 that comes from data, and may name no bin
	Term *ir.Expr // where the key names the bin
}

// findScatter is nil unless value is such a term. Of several keys, it takes the one with the most bins.
func (in *inliner) findScatter(fold ir.Op, value *ir.Expr, outer, inner []Axis) (found *Scatter) {
	if Points(inner) < fewestTerms || in.program.AsWritten() {
		return nil
	}
	whole := &stage{kept: outer, reduced: inner, value: value}
	ir.WalkShared(func(e *ir.Expr) {
		for side := 0; e.Op == ir.Eq && side < 2; side++ {
			key, at := e.Args[1-side], slices.IndexFunc(outer, func(a Axis) bool { return isPosition(e.Args[side], a) })
			if at < 0 || found != nil && outer[at].Size <= found.Bins.Size || len(Loads(key)) == 0 || Users(outer[at].Var, key)[key] || !in.hasBinsEnough(whole, outer[at], key) {
				continue
			}
			if ir.Equal(in.assuming(whole, e, ir.False), Identity(fold, value.Type.Elem)) {
				found = &Scatter{outer[at], in.intern(ir.Convert(graph.I64, key)), in.assuming(whole, e, ir.True)}
			}
		}
	}, value)
	return found
}

// hasBinsEnough lets a CPU scatter to a few bins if each key brings a whole row, as in the sums of clusters.
func (in *inliner) hasBinsEnough(s *stage, bins Axis, key *ir.Expr) bool {
	const fewestForRows, shortestRow = 4, 16
	if bins.Size >= fewestBins {
		return true
	}
	if !in.forCPU || in.program.Tier < Repeats || bins.Size < fewestForRows {
		return false
	}
	row := in.mostlyAlong(s.axes(), Loads(s.value))
	return row != bins && row.Size >= shortestRow && slices.Contains(s.kept, row) && !Users(row.Var, key)[key] && !in.contracts(s.value, s.kept, s.reduced)
}

// isPosition reports whether e is the place along a, in a type that holds all of them.
func isPosition(e *ir.Expr, a Axis) bool {
	if e.Op == ir.Cast && e.Type.Elem == graph.I64 {
		e = e.Args[0]
	}
	return e.Var == a.Var
}

// asScatter marks k, which has one reduction. Its axes are merged but never folded, as that could hide the bins.
func (in *inliner) asScatter(k *Kernel) *Kernel {
	for in.mergeOnce(k, k.Outer) || in.mergeOnce(k, k.Phases[0].Inner) {
	}
	r := k.Phases[0].Reductions[0]
	if k.Scatter = in.findScatter(r.Fold, r.Value, k.Outer, k.Phases[0].Inner); k.Scatter != nil {
		in.program.Shortcuts["scatter"] = true
	}
	return k
}
