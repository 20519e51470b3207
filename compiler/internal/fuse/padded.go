package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A CPU reads the rows of a channels-last image as they lie, unless they are padded or computed. Those it would pack once for each tap.
// So such an image is stored first, with its padding.

// line is an axis of an image, along which a window's tap at a place is place*stride + tap*dilation.
type line struct {
	place, taps      Axis
	stride, dilation int64
	flipped          bool // taps count from the last, as in a gradient
}

// inOrder turns a tap into its number from the window's start, and back.
func (l line) inOrder(tap *ir.Expr) *ir.Expr {
	if l.flipped {
		return affine(tap, -1, ir.Int(l.taps.Size-1))
	}
	return tap
}

func (p *pool) lengthOf(l line) Axis { return p.reach(l.place, l.stride, (l.taps.Size-1)*l.dilation+1) }

func (in *inliner) storeImages(outputs []*stage) {
	if !in.forCPU || in.program.Tier < Abreast {
		return
	}
	for _, s := range in.ordered(outputs) {
		if term, stored := in.withImages(s); stored > 0 {
			s.value, in.program.Shortcuts["image"] = term, true
		}
	}
}

// withImages is the term of s with the factors that gain by it loaded from stages, and how many elements those have.
func (in *inliner) withImages(s *stage) (term *ir.Expr, stored int64) {
	if s.fold != ir.Add || s.value.Op != ir.Mul || !s.value.Type.Elem.IsFloat() || Points(s.axes()) < leastTabled || !in.isContraction(s) {
		return s.value, 0
	}
	factors := slices.Clone(s.value.Args)
	for i, factor := range factors {
		if lines := in.linesOf(s, factor); in.gainsByStoring(s, factor, lines) {
			factors[i] = in.storedImage(s, factor, lines)
			stored += Points(in.byResult[factors[i].Buffer].kept)
		}
	}
	return in.intern(s.value.WithArgs(factors...)), stored
}

// linesOf finds the windows along which factor repeats itself, and leaves no gaps.
func (in *inliner) linesOf(s *stage, factor *ir.Expr) (lines []line) {
	loads := Loads(factor)
	for _, taps := range UsedBy(factor, s.reduced) {
		for _, place := range UsedBy(factor, s.kept) {
			l := line{place, taps, max(in.commonStride(loads, place, taps), 1), max(in.commonStride(loads, taps, place), 1), false}
			taken := slices.ContainsFunc(lines, func(other line) bool { return other.place == place || other.taps == taps })
			if taken || taps.Extent.Op != ir.Const || l.stride >= taps.Size || l.dilation >= place.Size {
				continue
			}
			moved := in.shifting(place, l.dilation)(factor)
			if l.flipped = moved == in.shifting(taps, -l.stride)(factor); l.flipped || moved == in.shifting(taps, l.stride)(factor) {
				lines = append(lines, l)
			}
		}
	}
	return lines
}

func (in *inliner) gainsByStoring(s *stage, factor *ir.Expr, lines []line) bool {
	const leastRepeats = 1.9
	fewFilters := int64(MostChannels + 1)
	if in.program.Tier >= Gathers {
		fewFilters = 2
	}
	repeats, channels := 1.0, UsedBy(factor, s.reduced)
	for _, l := range lines {
		repeats, channels = repeats*float64(l.place.Size*l.taps.Size)/float64(in.lengthOf(l).Size), Without(channels, l.taps)
	}
	if repeats < leastRepeats || Points(s.axes())/Points(UsedBy(factor, s.axes())) < fewFilters {
		return false
	}
	loads := Loads(factor)
	plain := factor.Op == ir.Load && factor.Mask == nil && factor.Buffer.Elem == factor.Type.Elem
	inWords := in.lanes == 16 && len(Containing(func(e *ir.Expr) bool { return e.Op == ir.RoundBF16 || e.Op == ir.Load && e.Buffer.Elem == graph.BF16 }, factor)) > 0
	channelsLast := slices.Contains(channels, in.mostlyAlong(s.axes(), loads)) ||
		in.program.Tier >= Gathers && len(channels) == 0 && !factor.Uses(s.kept[len(s.kept)-1].Var)
	return !plain && !inWords && !Draws(factor) && channelsLast &&
		!slices.ContainsFunc(loads, func(load *ir.Expr) bool { return load.Access().Offset().ReadsMemory() })
}

// storedImage is the load of factor from a stage that has each of its values once.
func (in *inliner) storedImage(s *stage, factor *ir.Expr, lines []line) *ir.Expr {
	kept, value, index := in.imageOf(s, factor, lines, in.asRead(withoutTaps(UsedBy(factor, s.axes()), lines), []*ir.Expr{factor}))
	image := in.add(&stage{name: "image", kept: kept, value: value})
	return in.substitute(image.result.At(index...).Load(), nil, nil, s.axes())
}

func withoutTaps(axes []Axis, lines []line) []Axis {
	for _, l := range lines {
		axes = Without(axes, l.taps)
	}
	return axes
}

// imageOf gives the axes and the element of a tensor that has each value of factor once, in the order of own, and the index at which s finds it there.
func (in *inliner) imageOf(s *stage, factor *ir.Expr, lines []line, own []Axis) (kept []Axis, value *ir.Expr, index []*ir.Expr) {
	shape, index := slices.Clone(own), refsOf(own)
	for _, l := range lines {
		at := slices.Index(own, l.place)
		shape[at] = in.lengthOf(l)
		index[at] = affine(index[at], l.stride, affine(l.inOrder(l.taps.Var.Ref()), l.dilation, ir.Int(0)))
	}
	kept = in.standIns(shape, slices.DeleteFunc(s.axes(), func(a Axis) bool { return factor.Uses(a.Var) }))
	axes, places := slices.Clone(own), refsOf(kept)
	for _, l := range lines {
		at, tap := slices.Index(own, l.place), ir.Int(0)
		if l.stride > 1 { // only the tap moves by single places
			places[at], tap = tap, places[at]
		}
		axes, places = append(axes, l.taps), append(places, l.inOrder(tap))
	}
	return kept, in.substitute(factor, axes, places, kept), index
}
