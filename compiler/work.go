package compiler

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// Work is the least that any schedule of a graph must do, at the graph's sizes.
type Work struct {
	Bytes int64 // each input read once and each output written once
	Flops int64 // of the contractions: a multiplication and an addition for each point that no mask rules out
	// ComputeBound says that GFLOP/s, and not GB/s, is the rate to judge by.
	ComputeBound bool
	IntegerFlops int64 // those of Flops that are on integers
}

// flopsPerByte is about where arithmetic takes over from memory on today's machines.
const flopsPerByte = 4

// Work counts the bytes and the operations that rates are worked out from.
func (c *Compiler) Work() Work {
	var w Work
	read := map[*ir.Buffer]int64{}
	shares := map[*schedule.Plan]float64{}
	for _, k := range c.kernels {
		if shares[k.plan] = k.plan.UnmaskedShare(); k.plan.Scores != nil {
			shares[k.plan.Scores] = shares[k.plan]
		}
	}
	for plan, share := range shares {
		if softmax := plan.Kernel.Softmax; softmax != nil {
			for _, load := range fuse.Loads(softmax.Thinned, softmax.Scale) {
				read[load.Buffer] += fuse.Points(softmax.Scores.Outer)
			}
		}
		for _, phase := range slices.Concat(plan.Kernel.Phases, plan.Footers) {
			points := fuse.Points(plan.Kernel.Outer) * fuse.Points(phase.Inner)
			for _, load := range fuse.Loads(phase.Values()...) {
				read[load.Buffer] += points
				if plan.Mask != nil && !plan.Contraction && len(phase.Reductions) > 0 {
					read[load.Buffer] -= int64((1 - share) * float64(points))
				}
			}
			if plan.Contraction || plan.Dots {
				flops := 2 * int64(len(phase.Reductions)) * (points - int64((1-share)*float64(points)))
				if w.Flops += flops; flops > 0 && !phase.Reductions[0].Result.Elem.IsFloat() {
					w.IntegerFlops += flops
				}
			}
		}
	}
	for _, input := range c.fused.Inputs {
		if b := input.Buffer; b != nil {
			w.Bytes += min(read[b], c.fused.Eval(b.Len(), nil)) * int64(b.Elem.Bytes())
		}
	}
	for _, b := range c.fused.Outputs {
		w.Bytes += c.fused.Bytes(b)
	}
	w.ComputeBound = w.Flops > flopsPerByte*w.Bytes
	return w
}
