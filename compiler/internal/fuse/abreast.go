package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A reduction down a few columns, as of an image's three channels, would leave most of a CPU's lanes idle.
// So several rows are taken abreast as one, and a second step folds those.

// abreast is k with a reduced axis split, and the part of that which goes on from the columns. K is nil if that does not gain.
func (in *inliner) abreast(k *Kernel) (_ *Kernel, rows Axis) {
	const fewColumns, manyTerms = 8, 512
	if !in.forCPU || in.program.Tier < Turns || k.Scan != nil || Points(k.Phases[0].Inner) < manyTerms ||
		Points(k.Outer)*Points(k.Phases[0].Inner) < leastTurned || !in.mayTakeSteps(k) {
		return nil, rows
	}
	sweep, columns := k.Phases[0], in.rowOf(k)
	indices, judged := (&Kernel{Phases: k.Phases[:1]}).indices()
	if !judged || !slices.Contains(k.Outer, columns) || columns.Extent.Op != ir.Const || columns.Size >= fewColumns {
		return nil, rows
	}
	down := slices.IndexFunc(sweep.Inner, func(a Axis) bool { return a.Extent.Op == ir.Const && allContinue(indices, a, columns) })
	if down < 0 {
		return nil, rows
	}
	count := rowsAbreast(sweep.Inner[down].Size, columns.Size, Points(sweep.Inner))
	switch count {
	case 0:
		return nil, rows
	case sweep.Inner[down].Size:
		return k, sweep.Inner[down]
	}
	inner, index := in.split(true, sweep.Inner, []int{down}, count)
	split := *k
	split.Phases = []*Phase{sweep.Map(in.substituting(sweep.Inner, index, slices.Concat(k.Outer, inner))), k.Phases[1]}
	split.Phases[0].Inner = inner
	return &split, inner[down+1]
}

// rowsAbreast is the divisor of rows that wastes the fewest lanes and leaves each of them many terms, or 0.
func rowsAbreast(rows, columns, terms int64) (best int64) {
	const lanes, widest, fewestTerms = 16, 256, 16
	var mostUsed float64
	for count := int64(2); count*columns <= widest && count*fewestTerms <= terms; count++ {
		width := count * columns
		if used := float64(width) / float64(max((width+lanes-1)/lanes, 2)*lanes); rows%count == 0 && width >= lanes && used > mostUsed {
			best, mostUsed = count, used
		}
	}
	return best
}
