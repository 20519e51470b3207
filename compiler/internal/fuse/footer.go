package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A guest that reduces across the rows of its host takes its terms while each row is at hand.

const (
	// Fewer rows would not repay the partial results of a CPU's tasks, or of a GPU's blocks.
	fewestHostRows, fewestHostRowsOnGPU = 128, 1024
	// A GPU's block holds its running results in registers.
	longestHeldRow, mostHeldSums, mostHeldResults = 8192, 6, 1 << 14
)

// footer is what the stages of a guest that reduces columns share. They follow all the host's own.
type footer struct {
	kept []Axis // among the host's axes
}

// takesRows reports whether the guest reduces, the host runs along many rows, and the guest reads of that only its own row's results.
func (v *visit) takesRows() bool {
	first := v.host.first()
	if v.guest.first().fold == 0 || len(first.reduced) != 1 || v.row != first.reduced[0] || v.row.Size < shortestRun || Points(first.kept) < fewestHostRows {
		return false
	}
	for _, s := range v.guest.stages {
		for _, read := range s.reads {
			if read.producer.group == v.host && (s.fold == 0 || !v.readsOwnRow(read)) {
				return false
			}
		}
	}
	return true
}

func (v *visit) readsOwnRow(read *stageRead) bool {
	from := read.producer
	return from.fold != 0 && from.footer == nil && read.load.Mask == nil && slices.EqualFunc(from.outer, v.host.first().kept, func(own *ir.Var, outer Axis) bool {
		return v.moved[read.load.Args[indexOf(from.kept, own)].Var] == outer
	})
}

// joinColumns has the host's rows add to a guest that reduces down columns, such as the gradient of a norm's weights.
func (v *visit) joinColumns() bool {
	if !v.takesRows() || slices.ContainsFunc(v.host.stages, v.sweepsOtherAxes) {
		return false
	}
	first, kept := v.host.first(), v.targets(v.guest.first().kept)
	longest := Longest(first.kept)
	if !slices.Contains(kept, v.row) || slices.Contains(kept, longest) || longest.Size < minRows || !v.forCPU && !v.suitsGPU() {
		return false
	}
	joined := &footer{kept}
	for _, s := range v.host.stages {
		if s.footer != nil && slices.Equal(s.footer.kept, kept) {
			joined = s.footer
		}
	}
	lead := v.guest.first()
	for _, s := range v.guest.stages {
		s.moved = map[*ir.Var]*ir.Expr{}
		for i, own := range s.outer {
			s.moved[own] = v.moved[lead.kept[i].Var].Var.Ref()
		}
		for _, own := range s.reduced {
			s.moved[own.Var] = v.moved[own.Var].Var.Ref()
		}
		s.footer, s.depth = joined, len(v.host.stages)+s.depth
		v.host.add(s, nil)
	}
	v.guest.stages = nil
	return true
}

// sweepsOtherAxes reports whether a stage of the host has a sweep that is not along the row.
func (v *visit) sweepsOtherAxes(s *stage) bool {
	inner := slices.DeleteFunc(s.axes(), func(a Axis) bool { return slices.Contains(s.outer, a.Var) })
	return s.footer == nil && (len(inner) > 1 || len(inner) == 1 && !ir.Equal(inner[0].Extent, v.row.Extent))
}

// suitsGPU reports whether the columns fit a block's registers, and there are rows enough to repay every block's partial results.
func (v *visit) suitsGPU() bool {
	sums := int64(0)
	for _, s := range slices.Concat(v.guest.stages, v.host.stages) {
		if s.fold != 0 && (s.group == v.guest || s.footer != nil) {
			sums++
		}
	}
	return v.row.Extent.Op == ir.Const && v.row.Size <= longestHeldRow && sums <= mostHeldSums && v.row.Size*sums <= mostHeldResults &&
		Points(v.host.first().kept) >= fewestHostRowsOnGPU
}
