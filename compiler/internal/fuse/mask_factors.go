package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A product with a one-hot or triangular matrix is a scatter, a gather or a scan, but for one thing: its zeros turn an infinity or a NaN
// into NaN. The places of such terms are found in one sweep. The test holds on an interval, so the least and the greatest of them settle it.

// maskFactor is a test in the term of a sum that, where it fails, leaves 0 or NaN.
type maskFactor struct {
	test    *ir.Expr
	place   *ir.Expr // the part of the test that moves from term to term
	extent  *ir.Expr // of the places at which it may hold
	counted *stage   // the sum with a where around its term
	idle    *ir.Expr // a term that does not count
}

// withoutMaskFactor is nil unless s has such a test, and takes linear time without its zeros.
func (in *inliner) withoutMaskFactor(s *stage) reading {
	f := in.findMaskFactor(s)
	if f == nil {
		return nil
	}
	in.program.Shortcuts["mask factor"] = true
	counted, spoiled := in.add(f.counted), in.spoiledBy(s, f)
	nan := ir.Float(s.value.Type.Elem, math.NaN())
	return func(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
		isSpoiled := in.substitute(spoiled, s.kept, index, nil)
		if guarded {
			isSpoiled = loadingOnlyIf(at.inRange(index, s.result.Shape), isSpoiled)
		}
		return at.tidy(at.scope, ir.Apply(ir.Select, isSpoiled, nan, at.result(counted, index, guarded)))
	}
}

func (in *inliner) findMaskFactor(s *stage) (found *maskFactor) {
	if in.program.Tier < Weights || s.fold != ir.Add || !s.value.Type.Elem.IsFloat() || Points(s.reduced) < fewestTerms {
		return nil
	}
	ir.WalkShared(func(test *ir.Expr) {
		if found != nil || test.Op != ir.Eq && test.Op != ir.Lt || test.Args[0].Type.Elem.IsFloat() || test.LargerThan(prove.MaxIndexNodes) ||
			len(UsedBy(test, s.reduced)) == 0 || in.shortestMasked() > Longest(s.axes()).Size {
			return
		}
		for _, holds := range []bool{true, false} {
			if f := in.asMaskFactor(s, test, holds); f != nil {
				found = f
			}
		}
	}, s.value)
	return found
}

// shortestMasked is the number of terms for each one that counts, from which the plain product is the slower.
func (in *inliner) shortestMasked() int64 {
	if in.forCPU {
		return 256
	}
	return 1024
}

// asMaskFactor is nil unless the terms of s count only where test has the given outcome.
func (in *inliner) asMaskFactor(s *stage, test *ir.Expr, holds bool) *maskFactor {
	outcomes, condition := [2]*ir.Expr{ir.True, ir.False}, test
	if !holds {
		outcomes, condition = [2]*ir.Expr{ir.False, ir.True}, ir.Apply(ir.Not, test)
	}
	idle := in.assuming(s, test, outcomes[1])
	if zero, _ := stepsFrom(isZero, idle, mostSteps); zero == nil || zero == idle || test.Op == ir.Eq && !holds {
		return nil
	}
	term := ir.Apply(ir.Select, condition, in.assuming(s, test, outcomes[0]), ir.Number(idle.Type.Elem, 0))
	f := &maskFactor{test: condition, idle: idle,
		counted: &stage{name: s.name, kept: s.kept, reduced: s.reduced, fold: ir.Add, value: in.substitute(term, nil, nil, s.axes())}}
	spared := in.placeMask(f, test)
	if spared.Size < in.shortestMasked() {
		return nil
	}
	f.extent = spared.Extent
	// The sweep for NaN must be as much smaller than the sum.
	swept := slices.DeleteFunc(slices.Clone(s.kept), func(a Axis) bool { return len(Users(a.Var, idle, f.place)) == 0 })
	if Points(swept)*in.shortestMasked() > Points(s.kept) {
		return nil
	}
	return f
}

// placeMask sets the place of f, and gives the axis that a scatter, a scan or a gather does not run along for each result. Its size is 0 for any other sum.
func (in *inliner) placeMask(f *maskFactor, test *ir.Expr) Axis {
	s := f.counted
	if test.Op == ir.Lt {
		if _, ok := in.findScan(s); !ok || !isGapOfAxes(test) {
			return Axis{}
		}
		f.place = in.intern(s.reduced[0].Var.Ref())
		return s.reduced[0]
	}
	for side, position := range test.Args {
		key := test.Args[1-side]
		at := slices.IndexFunc(s.axes(), func(a Axis) bool { return isPosition(position, a) && !Users(a.Var, key)[key] })
		switch {
		case at < 0 || len(Loads(key)) == 0:
		case at < len(s.kept):
			f.place = key
			return s.kept[at]
		case len(s.reduced) == 1:
			f.place = position
			return s.reduced[0]
		}
	}
	return Axis{}
}

// isGapOfAxes reports whether a comparison has nothing but axes and constants, so that it changes once along each.
func isGapOfAxes(test *ir.Expr) bool {
	if test.Args[0].Type != ir.IndexType {
		return false
	}
	gap := prove.Linear(test.Args[1]).Plus(-1, prove.Linear(test.Args[0]))
	return !slices.ContainsFunc(gap.Terms, func(t prove.Term) bool { return t.Atom.Op != ir.Ref })
}

// spoiledBy tests, at the kept axes of s, whether a term that does not count is NaN.
func (in *inliner) spoiledBy(s *stage, f *maskFactor) *ir.Expr {
	elem := graph.I64
	if f.extent.Op == ir.Const && f.extent.Int < math.MaxInt32/2 {
		elem = graph.I32 // twice the lanes
	}
	// Ranks count places upwards or downwards, from 1. With 0 for any other term, one mask and one maximum find each end.
	extent, none := ir.Convert(graph.I64, f.extent), ir.Number(elem, 0)
	ranksOf := func(place *ir.Expr) [2]*ir.Expr {
		if place = ir.Convert(graph.I64, place); len(Loads(place)) > 0 { // all keys outside the bins are alike
			place = ir.Apply(ir.Max, ir.Apply(ir.Min, place, extent), ir.Number(graph.I64, -1))
		}
		up, down := ir.Apply(ir.Add, place, ir.Number(graph.I64, 2)), ir.Apply(ir.Add, ir.Apply(ir.Sub, extent, place), ir.Number(graph.I64, 1))
		return [2]*ir.Expr{ir.Convert(elem, up), ir.Convert(elem, down)}
	}
	var ends, counts [2]*ir.Expr
	for i, rank := range ranksOf(f.place) {
		ends[i] = in.intern(in.foldLike(s, ir.Max, ir.Apply(ir.Select, ir.Apply(ir.Eq, f.idle, f.idle), none, rank)))
	}
	if f.test.Op == ir.Eq {
		for i, rank := range ranksOf(f.test.Args[1-slices.Index(f.test.Args, f.place)]) {
			counts[i] = ir.Apply(ir.Eq, ends[i], rank)
		}
	} else {
		rank := func(i int) *ir.Expr { return ir.Convert(graph.Index, ir.Apply(ir.Max, ends[i], none)) } // that of no terms would overflow
		last, first := by(ir.Sub, rank(0), 2), ir.Apply(ir.Sub, by(ir.Add, f.extent, 1), rank(1))
		for i, place := range []*ir.Expr{last, first} {
			counts[i] = in.swapping(map[*ir.Expr]*ir.Expr{f.place: in.intern(place)})(f.test)
		}
	}
	return ir.All(ir.Apply(ir.Lt, none, ends[0]), ir.Apply(ir.Not, ir.All(counts[:]...)))
}
