package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A slice, a diagonal or a gather may read little of a stage, as the last token does of a layer's results. Each read
// then gets a stage that computes just those elements, which may in turn read little of the stages before it.

const (
	leastSaving = 2
	// A term takes about so many times as long outside a contraction, and where it has a cache line to itself.
	tileGain, lineGain = 32, 32
	// Each read may be a kernel, which only much work repays. Without a bound, every layer of a stencil would have more than the next.
	mostSmallParts, mostParts = 4, 8
)

func (in *inliner) computeOnDemand(outputs []*stage) {
	for in.program.Tier >= Repeats && in.shrinkOneStage(in.ordered(outputs)) {
		in.program.Shortcuts["demand"] = true
	}
}

// shrinkOneStage replaces the last stage that is mostly unread, if there is one.
func (in *inliner) shrinkOneStage(stages []*stage) bool {
	readers := readersOf(stages)
	for _, s := range slices.Backward(stages) {
		if who := slices.Compact(readers[s]); len(who) > 0 && in.isMostlyUnread(s, who) {
			for _, reader := range who {
				swaps := map[*ir.Expr]*ir.Expr{}
				for _, load := range reader.loadsOf(s) {
					swaps[load] = in.demanded(s, load, reader)
				}
				reader.value = in.swapping(swaps)(reader.value)
			}
			return true
		}
	}
	return false
}

func (s *stage) loadsOf(producer *stage) (loads []*ir.Expr) {
	for _, read := range s.reads {
		if read.producer == producer {
			loads = append(loads, read.load)
		}
	}
	return loads
}

func (in *inliner) isMostlyUnread(s *stage, readers []*stage) bool {
	if s.scans() || s.ofGroups {
		return false
	}
	left, reads := Points(s.kept)/leastSaving, 0
	for _, reader := range readers {
		for _, load := range reader.loadsOf(s) {
			own := UsedBy(load, reader.axes())
			readsItself := slices.ContainsFunc(Loads(load.Args...), func(inner *ir.Expr) bool { return inner.Buffer == load.Buffer })
			if left -= Points(own); left < 0 || load.Mask != nil || readsItself || len(own) == 0 && !AreConstant(reader.axes()) {
				return false
			}
			if reads++; reads > mostParts {
				return false
			}
			left -= Points(own) * (max(in.slowdown(s, load, reader)/leastSaving, 1) - 1)
		}
	}
	repaysKernels := reads <= mostSmallParts || Points(s.axes()) >= smallWork*int64(reads)
	return left >= 0 && repaysKernels && in.findScatter(s.fold, s.value, s.kept, s.reduced) == nil
}

// slowdown is about how many times as long an element takes in the part that reader loads, as in all of s.
func (in *inliner) slowdown(s *stage, load *ir.Expr, reader *stage) int64 {
	times := int64(1)
	if in.isContraction(s) {
		if in.isContraction(in.partOf(s, load, reader)) {
			return 1 // it gathers once, as it packs
		}
		times = tileGain
	}
	for i, a := range s.kept {
		liesAlong := func(term *ir.Expr) bool {
			return in.program.Stride(term.Access().Offset(), a.Var) == 1 && len(UsedBy(term, s.reduced)) > 0
		}
		if len(Loads(load.Args[i])) > 0 && slices.ContainsFunc(Loads(s.value), liesAlong) {
			return times * lineGain
		}
	}
	return times
}

// partOf is s at the elements that reader loads.
func (in *inliner) partOf(s *stage, load *ir.Expr, reader *stage) *stage {
	own := UsedBy(load, reader.axes())
	kept := in.standIns(own, reader.axes())
	move, index := in.substituting(own, refsOf(kept), kept), slices.Clone(load.Args)
	for i := range index {
		index[i] = move(index[i])
	}
	return &stage{name: s.name, kept: kept, reduced: s.reduced, fold: s.fold, value: in.substitute(s.value, s.kept, index, slices.Concat(kept, s.reduced))}
}

func (in *inliner) demanded(s *stage, load *ir.Expr, reader *stage) *ir.Expr {
	return in.intern(in.add(in.partOf(s, load, reader)).result.At(refsOf(UsedBy(load, reader.axes()))...).Load())
}

// standIns is the axes of a stage for a value that varies along own, of all axes. Its loads were never validated for sizes that leave another empty, so it is then empty too.
// With no own axes, that may take one of a single point.
func (in *inliner) standIns(own, all []Axis) []Axis {
	shape := extentsOf(own)
	if others := outside(own, all); !AreConstant(others) {
		if len(shape) == 0 {
			shape = []*ir.Expr{ir.Int(1)}
		}
		shape[0] = in.program.EmptiedBy(shape[0], own, all)
	}
	return in.domain(false, shape)
}

// EmptiedBy is extent, or 0 at sizes that leave one of all axes empty which is not among own.
func (p *Program) EmptiedBy(extent *ir.Expr, own, all []Axis) *ir.Expr {
	for _, a := range outside(own, all) {
		if a.Extent.Op != ir.Const {
			extent = p.inliner.tidy(nil, ir.Apply(ir.Mul, extent, ir.Apply(ir.Min, a.Extent, ir.Int(1))))
		}
	}
	return extent
}

// outside keeps those of all axes that are not among own.
func outside(own, all []Axis) []Axis {
	return slices.DeleteFunc(slices.Clone(all), func(a Axis) bool { return slices.Contains(own, a) })
}
