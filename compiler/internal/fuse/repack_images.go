package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// With its lanes along the pixels, a CPU packs each input of a convolution once for every tap, and slowly if rows are short or strided.
// With its lanes along the filters, it reads a channels-last image as it lies. That may repay turning the image, the weights and the result.

// turnConvolution makes the product a channels-last convolution, if it is one in another layout.
func (r *repacker) turnConvolution(term *ir.Expr) {
	const fewFilters = 8
	k := r.product
	inWord := r.termsInWord(term)
	if r.program.Tier < Shifts || !term.Type.Elem.IsFloat() && inWord == 1 {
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
		channelsLast := len(channels) == 0 || slices.Contains(channels, r.mostlyAlong(s.axes(), Loads(image)))
		if alongFilters && channelsLast && (inWord == 1 || isWholeWords(image, Points(channels), inWord)) {
			return
		}
		r.copyForFilters(s, [2]*ir.Expr{image, weights}, lines, pixels, filters[0])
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

// termsInWord is how many of the narrow factors of term a CPU may multiply in each lane, straight from memory.
func (r *repacker) termsInWord(term *ir.Expr) int64 {
	a, b := term.Args[0], term.Args[1]
	switch {
	case term.Type.Elem == graph.I32 && byteOf(a) != graph.I32 && byteOf(b) != graph.I32:
		return 4
	case term.Type.Elem == graph.F32 && r.lanes == 16 && r.program.halfType(a, b) == graph.BF16:
		return 2
	}
	return 1
}

// byteOf is the kind of byte that holds an i32, or else that type.
func byteOf(e *ir.Expr) graph.DType {
	switch bounds := prove.DataBounds(e); {
	case bounds.Within(math.MinInt8, math.MaxInt8):
		return graph.I8
	case bounds.Within(0, math.MaxUint8):
		return graph.U8
	}
	return graph.I32
}

func isWholeWords(image *ir.Expr, channels, inWord int64) bool {
	if image.Op == ir.Cast {
		image = image.Args[0]
	}
	return image.Op == ir.Load && image.Mask == nil && channels%inWord == 0
}

// copyForFilters stores the first factor, the image, with its channels last, and the weights with their filters last.
func (r *repacker) copyForFilters(s *stage, factors [2]*ir.Expr, lines []line, pixels []Axis, filters Axis) {
	sweep := *r.product.Phases[0]
	term, channels := sweep.Reductions[0].Value, withoutTaps(s.reduced, lines)
	inWord := r.termsInWord(term)
	elems := [2]graph.DType{term.Type.Elem, term.Type.Elem}
	for i, factor := range factors {
		switch inWord {
		case 4:
			elems[i] = byteOf(factor)
		case 2:
			elems[i] = graph.BF16
		}
	}
	if last := len(channels) - 1; last >= 0 && channels[last].Size%inWord != 0 {
		short := channels[last]
		channels[last] = r.axis(short.Var.Name, ir.Int((short.Size/inWord+1)*inWord))
		for i, factor := range factors {
			filled := filledPast(short, factor, ir.Number(factor.Type.Elem, 0))
			factors[i] = r.substitute(filled, []Axis{short}, refsOf(channels[last:]), append(Without(s.axes(), short), channels[last]))
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return slices.Index(pixels, a.place) - slices.Index(pixels, b.place) })
	sweep.Inner = nil
	for _, l := range lines {
		sweep.Inner = append(sweep.Inner, l.taps)
	}
	sweep.Inner = append(sweep.Inner, channels...)
	s = &stage{kept: s.kept, reduced: sweep.Inner}

	shape, value, index := r.imageOf(s, factors[0], lines, slices.Concat(pixels, channels))
	pixel := r.substitute(r.store(value, elems[0], shape).Load(), shape, index, s.axes())
	weight := r.store(factors[1], elems[1], slices.Concat(UsedBy(factors[1], pixels), sweep.Inner, []Axis{filters})).Load()
	term = ir.Apply(ir.Mul, ir.Convert(term.Type.Elem, pixel), ir.Convert(term.Type.Elem, weight))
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
