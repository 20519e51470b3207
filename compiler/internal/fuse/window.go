package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/pairing"
)

// The windows of neighbouring results overlap. With no weights, as in a moving average, or with weights for each axis, each part of
// a window is folded once for all that have it: first the rows of a box, and first the short runs of a long line.

// passCost is what storing a result and reading it back costs, in terms.
const passCost = 8

// sliding is a reduction whose term at a place and a tap depends on place*stride + tap alone.
type sliding struct {
	*inliner
	of      *stage
	term    *ir.Expr
	weights []*ir.Expr // further factors, which no other axis of the window changes
	place   int        // among the kept axes
	taps    Axis
	stride  int64
}

// inWindows is nil unless s has a large window, and at least half its work can be saved.
func (in *inliner) inWindows(s *stage) reading {
	if in.program.Tier < Repeats || !AreConstant(s.reduced) || Points(s.reduced) <= maxWindow {
		return nil
	}
	for _, w := range in.slidings(s) {
		step := w.byLines
		if len(s.reduced) == 1 {
			step = w.byRuns
		}
		if last := step(); last != nil {
			in.program.Shortcuts["window"] = true
			return func(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
				return at.intern(ir.Convert(s.value.Type.Elem, at.result(last, index, guarded)))
			}
		}
	}
	return nil
}

func (in *inliner) slidings(s *stage) (found []sliding) {
	for _, taps := range s.reduced {
		term, weights := in.splitWeights(s, taps)
		for place, a := range s.kept {
			stride := in.commonStride(Loads(term), a, taps)
			if stride > 0 && stride < taps.Size && in.shifting(a, 1)(term) == in.shifting(taps, stride)(term) {
				found = append(found, sliding{in, s, term, weights, place, taps, stride})
			}
		}
	}
	return found
}

// splitWeights takes from the term of s the factors that vary along no axis of its window but taps.
func (in *inliner) splitWeights(s *stage, taps Axis) (term *ir.Expr, weights []*ir.Expr) {
	whole := in.narrowed(s.fold, s.value, s.kept, s.reduced)
	if s.written == nil || len(s.reduced) == 1 {
		return whole, nil
	}
	// The reference allows for the new order only in such sums.
	if sum, _, _ := pairing.Written(in.graph, s.written); !sum.Divisible() {
		return whole, nil
	}
	for _, factor := range pairing.Factors(whole, func(e *ir.Expr) []*ir.Expr { return map[ir.Op][]*ir.Expr{ir.Mul: e.Args}[e.Op] }) {
		switch {
		case len(UsedBy(factor, Without(s.reduced, taps))) == 0:
			weights = append(weights, factor)
		case term == nil:
			term = factor
		default:
			term = in.intern(ir.Apply(ir.Mul, term, factor))
		}
	}
	if term == nil {
		return whole, nil
	}
	return term, weights
}

// commonStride guesses how many taps one step along a is. It is 0 if no load moves along both.
func (in *inliner) commonStride(loads []*ir.Expr, a, taps Axis) int64 {
	for _, load := range loads {
		index := load.Access().Offset()
		if step, tap := in.program.Stride(index, a.Var), in.program.Stride(index, taps.Var); step > 0 && tap > 0 {
			return step / tap
		}
	}
	return 0
}

func (w sliding) places(taps int64) Axis { return w.reach(w.of.kept[w.place], w.stride, taps) }

// reach is how many places, at every stride, the first so many taps of all results reach. If there are no results, none was validated.
func (p *pool) reach(results Axis, stride, taps int64) Axis {
	reach := affine(results.Extent, stride, ir.Int(taps-stride))
	return p.axis("", ir.Apply(ir.Min, reach, ir.Apply(ir.Mul, results.Extent, ir.Int(max(taps, stride)))))
}

// saves reports whether two passes of so many terms each take at most half the work.
func (w sliding) saves(places Axis, first, second int64) bool {
	results := w.of.kept[w.place].Size
	return 2*(places.Size*(first+passCost)+results*second) <= results*Points(w.of.reduced)
}

// termAt is the term of the window's other axes, so far along from the first tap of the first result.
func (w sliding) termAt(term *ir.Expr, index []*ir.Expr, along *ir.Expr, others []*ir.Expr, within []Axis) *ir.Expr {
	axes := slices.Concat(w.of.kept, []Axis{w.taps}, Without(w.of.reduced, w.taps))
	return w.substitute(term, axes, slices.Concat(replacing(index, w.place, ir.Int(0)), []*ir.Expr{along}, others), within)
}

// first is the stage that folds, at each of places, over a shape. Value gets the index of the result and that within the shape.
func (w sliding) first(places Axis, shape []*ir.Expr, value func(index, within []*ir.Expr, axes []Axis) *ir.Expr) *stage {
	kept, reduced := w.domain(false, replacing(extentsOf(w.of.kept), w.place, places.Extent)), w.domain(true, shape)
	return w.add(&stage{name: "windows", kept: kept, reduced: reduced, fold: w.of.fold, value: value(refsOf(kept), refsOf(reduced), slices.Concat(kept, reduced))})
}

// second is the stage that folds count results of first, so far apart. More adds to its term.
func (w sliding) second(first *stage, count, apart int64, more func(term *ir.Expr, parts Axis) *ir.Expr) *stage {
	parts := w.domain(true, []*ir.Expr{ir.Int(count)})
	at, index := w.newSite(w.of.kept, parts...), refsOf(w.of.kept)
	index[w.place] = at.tidy(at.scope, affine(index[w.place], w.stride, affine(parts[0].Var.Ref(), apart, ir.Int(0))))
	return w.add(&stage{name: w.of.name, kept: w.of.kept, reduced: parts, fold: w.of.fold, value: more(at.result(first, index, false), parts[0])})
}

// byLines folds the window's other axes first.
func (w sliding) byLines() *stage {
	others, places := Without(w.of.reduced, w.taps), w.places(w.taps.Size)
	if !w.saves(places, Points(others), w.taps.Size) {
		return nil
	}
	lines := w.first(places, extentsOf(others), func(index, within []*ir.Expr, axes []Axis) *ir.Expr {
		return w.termAt(w.term, index, index[w.place], within, axes)
	})
	return w.second(lines, w.taps.Size, 1, func(term *ir.Expr, taps Axis) *ir.Expr {
		for _, weight := range w.weights {
			term = ir.Apply(ir.Mul, term, w.substitute(weight, []Axis{w.taps}, []*ir.Expr{taps.Var.Ref()}, append([]Axis{taps}, w.of.kept...)))
		}
		return w.intern(term)
	})
}

// byRuns folds runs of neighbouring taps first. Each of the first few runs then brings one of the taps that are left over.
func (w sliding) byRuns() *stage {
	count := runsOf(w.taps.Size)
	run, rest := w.taps.Size/count, w.taps.Size%count
	places := w.places((count-1)*run + 1)
	if !w.saves(places, run, count+rest) {
		return nil
	}
	runs := w.first(places, []*ir.Expr{ir.Int(run)}, func(index, within []*ir.Expr, axes []Axis) *ir.Expr {
		return w.termAt(w.term, index, ir.Apply(ir.Add, index[w.place], within[0]), nil, axes)
	})
	return w.second(runs, count, run, func(term *ir.Expr, parts Axis) *ir.Expr {
		if rest == 0 {
			return term
		}
		left := Axis{parts.Var, ir.Int(rest), rest}
		along := affine(w.of.kept[w.place].Var.Ref(), w.stride, affine(parts.Var.Ref(), 1, ir.Int(count*run)))
		over := keptWithin(left, w.termAt(w.term, refsOf(w.of.kept), along, nil, w.of.kept))
		return w.intern(ir.Apply(w.of.fold, term, ir.Apply(ir.Select, ir.Apply(ir.Lt, left.Var.Ref(), left.Extent), over, Identity(w.of.fold, term.Type.Elem))))
	})
}

// runsOf is the number of runs that gives a line of taps the least work. Long runs are themselves folded in runs.
func runsOf(taps int64) (best int64) {
	work := func(count int64) int64 {
		run := taps / count
		return count + 4*(taps%count) + min(run, passCost+2*int64(math.Sqrt(float64(run))))
	}
	best = 2
	for count := best; count <= min(maxWindow, taps/2); count++ {
		if work(count) <= work(best) {
			best = count
		}
	}
	return best
}
