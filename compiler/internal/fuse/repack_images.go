package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// With its lanes along the pixels, a CPU packs each input of a convolution once for every tap, and slowly if rows are short or strided.
// With its lanes along the filters, it reads a channels-last image as it lies. That may repay turning the image, the weights and the result.

// turnConvolution makes the product a channels-last convolution, if it is one in another layout.
func (r *repacker) turnConvolution(term *ir.Expr) {
	const fewFilters = 8
	k := r.product
	if r.program.Tier < Shifts || !term.Type.Elem.IsFloat() {
		return
	}
	stored := k.Phases[1].Stores[0].To.Index[0]
	s := &stage{kept: r.inMemoryOrder(k.Outer, stored), reduced: k.Phases[0].Inner}
	for side, image := range term.Args {
		weights, lines := term.Args[1-side], r.linesOf(s, image)
		filters := slices.DeleteFunc(slices.Clone(s.kept), func(a Axis) bool { return Users(a.Var, image)[image] })
		if len(lines) == 0 || len(filters) != 1 || filters[0].Size < fewFilters || !r.mayStore(s, weights, image, lines) {
			continue
		}
		// Axes that both factors have, such as groups, go first.
		pixels := Without(s.kept, filters[0])
		pixels = append(UsedBy(weights, pixels), slices.DeleteFunc(slices.Clone(pixels), func(a Axis) bool { return weights.Uses(a.Var) })...)
		channels, alongFilters := withoutTaps(s.reduced, lines), r.program.Stride(stored, filters[0].Var) == 1
		if alongFilters && (len(channels) == 0 || slices.Contains(channels, r.mostlyAlong(s.axes(), Loads(image)))) {
			return
		}
		r.copyForFilters(s, image, weights, lines, pixels, filters[0])
		if !alongFilters {
			r.turnResult(s.kept, append(pixels, filters[0]))
		}
		return
	}
}

// mayStore reports whether both factors can be worked out ahead, each for the axes that it has.
func (r *repacker) mayStore(s *stage, weights, image *ir.Expr, lines []line) bool {
	return len(UsedBy(weights, s.reduced)) == len(s.reduced) && len(UsedBy(image, s.reduced)) == len(s.reduced) &&
		!slices.ContainsFunc(lines, func(l line) bool { return Users(l.place.Var, weights)[weights] }) &&
		!slices.ContainsFunc(Loads(image), func(load *ir.Expr) bool { return load.Access().Offset().ReadsMemory() })
}

// copyForFilters stores the image with its channels last, and the weights with their filters last.
func (r *repacker) copyForFilters(s *stage, image, weights *ir.Expr, lines []line, pixels []Axis, filters Axis) {
	sweep, elem := *r.product.Phases[0], Storable(image.Type.Elem)
	if r.lanes == 16 && r.program.halfType(image, weights) == graph.BF16 { // those are multiplied in pairs
		elem = graph.BF16
	}
	slices.SortFunc(lines, func(a, b line) int { return slices.Index(pixels, a.place) - slices.Index(pixels, b.place) })
	channels := withoutTaps(s.reduced, lines)
	sweep.Inner = nil
	for _, l := range lines {
		sweep.Inner = append(sweep.Inner, l.taps)
	}
	sweep.Inner = append(sweep.Inner, channels...)

	shape, value, index := r.imageOf(s, image, lines, slices.Concat(pixels, channels))
	pixel := r.substitute(r.store(value, elem, shape).Load(), shape, index, s.axes())
	weight := r.store(weights, elem, slices.Concat(UsedBy(weights, pixels), sweep.Inner, []Axis{filters})).Load()
	term := ir.Apply(ir.Mul, ir.Convert(image.Type.Elem, pixel), ir.Convert(image.Type.Elem, weight))
	sweep.Reductions = []Reduction{{sweep.Reductions[0].Result, ir.Add, r.intern(term)}}
	r.product.Phases[0] = &sweep
}

// turnResult has the product store its sums along the axes as computed, and leaves the epilogue to a kernel over those as stored.
func (r *repacker) turnResult(asStored, asComputed []Axis) {
	k := r.product
	result := k.Phases[0].Reductions[0].Result
	r.after = []*Kernel{r.epilogueFrom(k, r.newCopy(result.Elem, asComputed), asStored)}
	k.Outer = asComputed
}
