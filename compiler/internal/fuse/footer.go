package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A guest that reduces across the rows of its host takes its terms while each row is at hand.

// MostColumns is how many running results of columns a GPU's block can hold in its registers.
const MostColumns = 1 << 14

// footer is what the stages of a guest that reduces columns share. They follow all the host's own.
type footer struct {
	kept []Axis // among the host's axes
}

// takesRows reports whether the guest reduces, the host runs along many rows, and the guest reads of that only its own row's results.
func (v *visit) takesRows() bool {
	const fewestRows = 128
	first := v.host.first()
	if v.guest.first().fold == 0 || len(first.reduced) != 1 || v.row != first.reduced[0] || v.row.Size < shortestRun || Points(first.kept) < fewestRows {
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
	if !v.takesRows() {
		return false
	}
	first, kept := v.host.first(), v.targets(v.guest.first().kept)
	longest := slices.MaxFunc(first.kept, func(a, b Axis) int { return int(a.Size - b.Size) })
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

// suitsGPU reports whether the columns fit a block's registers, and there are rows enough to repay every block's partial results.
func (v *visit) suitsGPU() bool {
	const fewestRows, longestRow = 1024, 8192
	sums := int64(0)
	for _, s := range slices.Concat(v.guest.stages, v.host.stages) {
		if s.fold != 0 && (s.group == v.guest || s.footer != nil) {
			sums++
		}
	}
	return v.row.Extent.Op == ir.Const && v.row.Size <= longestRow && v.row.Size*sums <= MostColumns && Points(v.host.first().kept) >= fewestRows
}

// joinRows has the host reduce each row for a guest that reduces many, such as the largest result of a norm. The guest is left with one term for each.
func (v *visit) joinRows() bool {
	if !v.takesRows() || v.guest.position < v.host.position || slices.Contains(v.targets(v.guest.first().kept), v.row) {
		return false
	}
	first, guests := v.host.first(), v.guest.sweeping()
	others := slices.DeleteFunc(slices.Clone(v.guest.first().reduced), func(a Axis) bool { return v.moved[a.Var] == v.row })
	if len(others) == 0 {
		return false
	}
	own := slices.Concat(v.guest.first().kept, others)
	var index []*ir.Expr
	for _, outer := range first.kept {
		index = append(index, v.intern(own[slices.Index(v.targets(own), outer)].Var.Ref()))
	}
	var rows []*stage
	for _, s := range guests {
		row := &stage{name: s.name, kept: first.kept, reduced: first.reduced, fold: s.fold, value: v.inHost(s.value)}
		row.result = ir.NewBuffer(s.name, s.result.Elem, ir.Global, extentsOf(first.kept)...)
		v.byResult[row.result], rows = row, append(rows, row)
		for _, read := range s.reads {
			if row.reads = append(row.reads, &stageRead{read.producer, v.inHost(read.load)}); read.producer.group == v.host {
				row.depth = max(row.depth, read.producer.depth+1)
			}
		}
	}
	for i, s := range guests {
		s.reduced, s.value = others, v.intern(rows[i].result.At(index...).Load())
		s.reads = []*stageRead{{rows[i], s.value}}
		v.host.add(rows[i], first.outer)
	}
	return true
}
