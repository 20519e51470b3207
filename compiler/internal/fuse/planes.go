package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Where data picks the same places from many planes, as in warping an image, a CPU fetches each lane by itself.
// With the planes innermost, one load serves them all. That repays turning the input first and the result afterwards.

const fewestPlanes = 16

// pick is a load from an input at a place that data decides, with its index along each axis.
type pick struct {
	input *graph.Value
	index []*ir.Expr
}

func (in *inliner) notePick(load *ir.Expr, input *graph.Value, index []*ir.Expr) {
	if !in.forCPU || in.program.Tier < Repeats || len(index) < 2 || load.Op != ir.Load || len(Loads(index[len(index)-1])) == 0 {
		return
	}
	// An input that overlaps itself would grow, and its loads do not tell their indices apart.
	if axes, _ := in.spread(false, in.extents(input.Shape())); Points(axes) <= in.program.Eval(load.Buffer.Len(), nil) {
		in.picks[load] = pick{input, index}
	}
}

func (in *inliner) turnPlanes(outputs []*stage) {
	if len(in.picks) == 0 {
		return
	}
	stages := in.ordered(outputs)
	readers := readersOf(stages)
	for _, s := range stages {
		planes, loads := in.findPlanes(s)
		if loads == nil {
			continue
		}
		in.program.Shortcuts["planes"] = true
		picked := in.pickFromTurned(s, planes, loads)
		inItsPlace := func(from ir.Access) *ir.Expr {
			from.Buffer, from.Index = picked.result, movedLast(from.Index, slices.Index(s.kept, planes))
			return in.intern(from.Load())
		}
		if s.output != nil {
			s.value = inItsPlace(picked.result.At(refsOf(s.kept)...))
		}
		for _, reader := range readers[s] {
			reader.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
				if e.Buffer == s.result {
					return inItsPlace(e.Access())
				}
				return in.intern(e)
			})(reader.value)
		}
	}
}

// findPlanes is the axis of s that its picks share their places along, and those picks. They are nil unless they outweigh the turning.
func (in *inliner) findPlanes(s *stage) (planes Axis, loads []*ir.Expr) {
	if s.scans() || s.ofGroups || Points(s.axes()) < smallWork {
		return planes, nil
	}
	for _, a := range s.kept {
		var found []*ir.Expr
		turned := map[*ir.Buffer]bool{}
		saved := -2 * Points(s.kept)
		for _, load := range Loads(s.value) {
			if in.planeAxis(load, a) >= 0 {
				if found, saved = append(found, load), saved+Points(UsedBy(load, s.axes())); !turned[load.Buffer] {
					turned[load.Buffer], saved = true, saved-in.program.Eval(load.Buffer.Len(), nil)
				}
			}
		}
		if saved > 0 && a.Size >= max(fewestPlanes, planes.Size) {
			planes, loads = a, found
		}
	}
	if loads == nil || in.isContraction(s) || in.findScatter(s.fold, s.value, s.kept, s.reduced) != nil {
		return planes, nil
	}
	return planes, loads
}

// planeAxis is the axis of a pick's input that a alone indexes, and that lies across its rows. It is -1 if there is none.
func (in *inliner) planeAxis(load *ir.Expr, a Axis) int {
	index := in.picks[load].index
	at := slices.IndexFunc(index, func(e *ir.Expr) bool { return e.Var == a.Var })
	if at < 0 || len(Users(a.Var, replacing(index, at, ir.Int(0))...)) > 0 || in.program.Stride(load.Args[0], a.Var) < turnedSide {
		return -1
	}
	return at
}

// pickFromTurned is s with the planes last.
func (in *inliner) pickFromTurned(s *stage, planes Axis, loads []*ir.Expr) *stage {
	swaps := map[*ir.Expr]*ir.Expr{}
	for _, load := range loads {
		p, at := in.picks[load], in.planeAxis(load, planes)
		shape := movedLast(in.extents(p.input.Shape()), at)
		kept, index := in.spread(false, shape)
		asGiven := slices.Insert(slices.Clone(index[:len(index)-1]), at, index[len(index)-1])
		turned := in.add(&stage{name: "turned", kept: kept, value: in.newSite(kept).element(p.input, asGiven, false)})
		from := turned.result.At(withoutUnits(movedLast(p.index, at), shape)...)
		from.Mask = load.Mask
		swaps[load] = in.intern(from.Load())
	}
	order := append(Without(s.kept, planes), planes)
	kept := in.domain(false, extentsOf(order))
	value := in.substitute(in.swapping(swaps)(s.value), order, refsOf(kept), slices.Concat(kept, s.reduced))
	picked := in.add(&stage{name: "picked", kept: kept, reduced: s.reduced, fold: s.fold, value: value})
	picked.turned = true
	return picked
}

func movedLast(list []*ir.Expr, at int) []*ir.Expr {
	return slices.Concat(list[:at], list[at+1:], list[at:at+1])
}
