package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A reduction down a few columns, as of an image's three channels, would leave most of a CPU's lanes idle,
// and a GPU's loads narrow. So several rows are taken abreast as one, and a second step folds those.

// breadth says when a device takes rows abreast, and how many.
type breadth struct {
	tier                        Tier
	fewColumns, manyTerms, work int64
	lanes, widest, fewestTerms  int64 // that go together; of all rows abreast; for each lane
	multiple                    int64 // of the columns abreast
}

var (
	cpuBreadth = breadth{tier: Turns, fewColumns: 8, manyTerms: 512, work: leastTurned, lanes: 16, widest: 256, fewestTerms: 16, multiple: 1}
	// Two steps of 64 lanes are a warp's 128-bit loads, which must be aligned. Less work would not repay the second launch.
	gpuBreadth = breadth{tier: Abreast, fewColumns: 64, manyTerms: 4096, work: 1 << 22, lanes: 64, widest: 4096, fewestTerms: 64, multiple: 8}
)

// fillsSectors is the columns of f32 whose rows a GPU reads well as they are.
const fillsSectors = 8

// abreast is k with a reduced axis split, and the part of that which goes on from the columns. K is nil if that does not gain.
func (in *inliner) abreast(k *Kernel) (_ *Kernel, rows Axis) {
	b := gpuBreadth
	if in.forCPU {
		b = cpuBreadth
	}
	if in.program.Tier < b.tier || k.Scan != nil || Points(k.Phases[0].Inner) < b.manyTerms ||
		Points(k.Outer)*Points(k.Phases[0].Inner) < b.work || !in.mayTakeSteps(k) {
		return nil, rows
	}
	sweep, columns := k.Phases[0], in.rowOf(k)
	indices, judged := (&Kernel{Phases: k.Phases[:1]}).indices()
	if !judged || !slices.Contains(k.Outer, columns) || columns.Extent.Op != ir.Const || columns.Size >= b.fewColumns || columns.Size%fillsSectors == 0 {
		return nil, rows
	}
	if in.program.Tier >= Abreast { // a value for each column, such as its mean, is picked once
		indices = slices.DeleteFunc(indices, func(index prove.Sum) bool { return len(UsedBy(index.Expr(), sweep.Inner)) == 0 })
	}
	down := slices.IndexFunc(sweep.Inner, func(a Axis) bool { return a.Extent.Op == ir.Const && allContinue(indices, a, columns) })
	if down < 0 {
		return nil, rows
	}
	count := b.rowsAbreast(sweep.Inner[down].Size, columns.Size, Points(sweep.Inner))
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
func (b breadth) rowsAbreast(rows, columns, terms int64) (best int64) {
	var mostUsed float64
	for count := int64(2); count*columns <= b.widest && count*b.fewestTerms <= terms; count++ {
		width := count * columns
		used := float64(width) / float64(max((width+b.lanes-1)/b.lanes, 2)*b.lanes)
		if rows%count == 0 && width >= b.lanes && width%b.multiple == 0 && used > mostUsed {
			best, mostUsed = count, used
		}
	}
	return best
}
