package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A GPU fetches an operand far ahead only in aligned runs of 16 bytes. A channels-first image has none, as each tap shifts
// its rows, and nor has a computed operand or one with odd rows. A copy that lies along the reduced axis does.

// Repacked is a contraction as kernels that copy operands, one that multiplies the copies, and on a CPU perhaps one that turns its result.
type Repacked struct {
	Kernels []*Kernel
	Copies  []*ir.Buffer
	// Reuse is the products for each element that is copied.
	Reuse int64
}

const fetchedBytes = 16

type repacker struct {
	*inliner
	Repacked
	product *Kernel
	after   []*Kernel
}

// repack is nil if k has nothing to gain. Outputs are put in place later, and only in the kernels that always run.
func (in *inliner) repack(k *Kernel) *Repacked {
	if in.program.Tier < Layouts || len(in.program.Sizes) > 0 || len(in.graph.Aliases()) > 0 || k.Softmax != nil || !k.isOneReduction() {
		return nil
	}
	sweep := k.Phases[0]
	term, axes := sweep.Reductions[0].Value, slices.Concat(k.Outer, sweep.Inner)
	if sweep.Reductions[0].Fold != ir.Add || term.Op != ir.Mul || Draws(term) || slices.ContainsFunc(axes, func(a Axis) bool { return a.Extent.IsInt(0) }) {
		return nil
	}
	r := &repacker{inliner: in, product: &Kernel{Name: k.Name, Outer: k.Outer, Phases: slices.Clone(k.Phases)}}
	switch {
	case in.forCPU:
		r.turnConvolution(term)
	case len(sweep.Inner) == 1:
		r.copyFactors(term, axes)
	default:
		r.turnChannels(term, axes)
	}
	var copied int64
	for _, b := range r.Copies {
		copied += in.program.Eval(b.Len(), nil)
	}
	if copied == 0 {
		return nil
	}
	r.Kernels, r.Reuse = slices.Concat(r.Kernels, []*Kernel{r.joined()}, r.after), Points(axes)/copied
	return &r.Repacked
}

// copyFactors stores the factors of a matrix product that cannot be fetched, with zeros up to a whole run.
func (r *repacker) copyFactors(term *ir.Expr, axes []Axis) {
	sweep, elem := *r.product.Phases[0], r.narrowest(term)
	run, depth := int64(fetchedBytes/elem.Bytes()), sweep.Inner[0]
	padded := r.axis(depth.Var.Name, ir.Int((depth.Size+run-1)/run*run))
	within := slices.Concat(r.product.Outer, []Axis{padded})
	deepen := r.substituting([]Axis{depth}, []*ir.Expr{padded.Var.Ref()}, within)
	inside := r.substituting([]Axis{depth}, []*ir.Expr{ir.Apply(ir.Min, padded.Var.Ref(), ir.Int(depth.Size-1))}, within)
	factors, pads := slices.Clone(term.Args), padded.Size > depth.Size
	typeOf, along := func(*ir.Expr) graph.DType { return elem }, axes
	if elem != term.Type.Elem && elem == graph.I8 { // tensor cores transpose no bytes
		factors, along = []*ir.Expr{AsByte(factors[0]), AsByte(factors[1])}, sweep.Inner
		typeOf = func(factor *ir.Expr) graph.DType { return factor.Type.Elem }
	}
	copies := func(factor *ir.Expr) bool { return !isFetched(factor, typeOf(factor), along) }
	if !slices.ContainsFunc(factors, copies) || slices.ContainsFunc(factors, func(factor *ir.Expr) bool {
		return !factor.Uses(depth.Var) || len(UsedBy(factor, axes)) == len(axes)
	}) {
		return
	}
	for i, factor := range factors {
		if factors[i] = deepen(factor); pads || copies(factor) {
			value := r.tidy(scopeOf(within), ir.Apply(ir.Select, ir.Apply(ir.Lt, padded.Var.Ref(), depth.Extent), inside(factor), ir.Number(factor.Type.Elem, 0)))
			own := append(r.asRead(UsedBy(factor, r.product.Outer), []*ir.Expr{factor}), padded)
			factors[i] = r.intern(r.store(value, typeOf(factor), own).Load())
		}
		factors[i] = r.intern(ir.Convert(term.Type.Elem, factors[i]))
	}
	sweep.Inner, sweep.Reductions = []Axis{padded}, []Reduction{{sweep.Reductions[0].Result, ir.Add, r.intern(term.WithArgs(factors...))}}
	r.product.Phases[0] = &sweep
}

// narrowest is the type that holds both factors. I8 stands for both kinds of byte.
func (r *repacker) narrowest(term *ir.Expr) graph.DType {
	if term.Type.Elem == graph.I32 && AsByte(term.Args[0]) != nil && AsByte(term.Args[1]) != nil {
		return graph.I8
	}
	return cmp.Or(r.program.halfType(term.Args[0], term.Args[1]), Storable(term.Type.Elem))
}

// isFetched reports whether a factor is a tensor of elem as it lies, in whole aligned runs along an axis.
func isFetched(factor *ir.Expr, elem graph.DType, axes []Axis) bool {
	run := int64(fetchedBytes / elem.Bytes())
	return factor.Op == ir.Load && factor.Buffer.Elem == elem && slices.ContainsFunc(axes, func(a Axis) bool {
		start := prove.Linear(factor.Args[0]).Plus(-1, prove.Linear(a.Var.Ref())).Expr()
		return a.Size%run == 0 && !start.Uses(a.Var) && (*prove.Scope)(nil).Divisible(start, run)
	})
}

// store adds a kernel that makes a copy, row-major along axes, and gives its element.
func (r *repacker) store(value *ir.Expr, elem graph.DType, axes []Axis) ir.Access {
	to := r.newCopy(elem, axes)
	stores := []Store{{To: to, Value: r.asElement(value, to.Buffer)}}
	r.Kernels = append(r.Kernels, r.merged(&Kernel{Name: "repacked", Outer: axes, Phases: []*Phase{{Stores: stores}}}))
	return to
}

func (r *repacker) newCopy(elem graph.DType, axes []Axis) ir.Access {
	position, length := Flatten(axes)
	to := ir.NewBuffer("repacked", elem, ir.Global, length).At(r.tidy(nil, position))
	to.Buffer.Dense, r.Copies = true, append(r.Copies, to.Buffer)
	return to
}

// turnChannels has the tensors of a convolution lie along its longest reduced axis that no window moves along.
func (r *repacker) turnChannels(term *ir.Expr, axes []Axis) {
	const fewChannels, channelRun = 16, 8
	loads, scope := Loads(term), scopeOf(axes)
	longestFirst := slices.SortedStableFunc(slices.Values(r.product.Phases[0].Inner), func(a, b Axis) int { return cmp.Compare(b.Size, a.Size) })
	for _, channels := range longestFirst {
		if channels.Size < fewChannels || channels.Size%channelRun != 0 {
			continue
		}
		planes := map[*ir.Expr]planeIndex{}
		blocked := slices.ContainsFunc(loads, func(load *ir.Expr) bool {
			index, ok := splitAtChannels(load, channels, scope)
			planes[load] = index
			return !ok && load.Uses(channels.Var)
		})
		if blocked {
			continue
		}
		turned := map[*ir.Expr]*ir.Expr{}
		for _, load := range loads {
			if planes[load].length > 1 {
				turned[load] = r.channelsLast(load, channels, planes[load])
			}
		}
		r.swapIn(r.product, turned)
		return
	}
}

// planeIndex is a place in a tensor of images that have a plane of some length for each channel.
type planeIndex struct {
	image, pixel *ir.Expr
	length       int64
}

func splitAtChannels(load *ir.Expr, channels Axis, scope *prove.Scope) (index planeIndex, ok bool) {
	total, isConstant := load.Buffer.ConstLen()
	if load.Buffer.Memory != ir.Global || len(Loads(load)) > 1 || load.Mask.Uses(channels.Var) || !isConstant {
		return index, false
	}
	slope, rest, linear := prove.Linear(load.Args[0]).Split(channels.Var)
	whole := slope.Const * channels.Size
	if !linear || len(slope.Terms) > 0 || whole <= 0 || total%whole != 0 {
		return index, false
	}
	image, pixel := prove.Sum{}, prove.Sum{Const: rest.Const}
	for _, term := range rest.Terms {
		if term.Coeff%whole == 0 {
			image = image.Plus(term.Coeff/whole, prove.Linear(term.Atom))
		} else {
			pixel = pixel.Plus(term.Coeff, prove.Linear(term.Atom))
		}
	}
	if slope.Const > 1 && !boundsUnder(pixel, cmp.Or(load.Mask, ir.True), scope).Within(0, slope.Const-1) {
		return index, false
	}
	return planeIndex{image.Expr(), pixel.Expr(), slope.Const}, true
}

// boundsUnder bounds a sum where a mask holds. The terms that one comparison ties together are taken apart from the rest, as a row is from a column.
func boundsUnder(sum prove.Sum, mask *ir.Expr, scope *prove.Scope) (bounds prove.Interval) {
	scope = scope.Assume(mask)
	add := func(part prove.Sum) {
		own := scope.Bounds(part.Expr())
		bounds.Min, bounds.Max, sum = bounds.Min+own.Min, bounds.Max+own.Max, sum.Plus(-1, part)
	}
	mask.Walk(func(e *ir.Expr) bool {
		if e.Op != ir.And {
			add(prove.Sum{Terms: slices.DeleteFunc(slices.Clone(sum.Terms), func(t prove.Term) bool { return t.Atom.Op != ir.Ref || !e.Uses(t.Atom.Var) })})
		}
		return e.Op == ir.And
	})
	add(sum)
	return bounds
}

// channelsLast is load from a copy of its tensor with the channels innermost.
func (r *repacker) channelsLast(load *ir.Expr, channels Axis, at planeIndex) *ir.Expr {
	total, _ := load.Buffer.ConstLen()
	images, pixels := r.axis("image", ir.Int(total/at.length/channels.Size)), r.axis("pixel", ir.Int(at.length))
	axes := []Axis{images, pixels, r.axis("channel", channels.Extent)}
	source := affine(affine(images.Var.Ref(), channels.Size, axes[2].Var.Ref()), at.length, pixels.Var.Ref())
	value := r.substitute(load.Buffer.At(source).Load(), nil, nil, axes)
	from := r.store(value, load.Buffer.Elem, withoutUnitAxes(axes)).Buffer.At(r.tidy(nil, affine(affine(at.image, at.length, at.pixel), channels.Size, channels.Var.Ref())))
	from.Mask = load.Mask
	return r.intern(from.Load())
}

func withoutUnitAxes(axes []Axis) []Axis {
	return slices.DeleteFunc(slices.Clone(axes), func(a Axis) bool { return a.Size == 1 })
}

// joined is the product with its axes merged. A GPU's loads do not care where a row ends, so a short one is joined with the next, and with the batch.
func (r *repacker) joined() *Kernel {
	const tile, longRow = 128, 2048
	k := r.merged(r.product)
	for !r.forCPU && len(k.Phases[0].Inner) > 1 {
		minor := r.storedAlong(k.Phases[1].Stores[0], k.Outer)
		if minor.Size == 0 || minor.Size%tile == 0 || minor.Size >= longRow {
			break
		}
		major, ok := r.nextAlike(k, minor)
		if !ok {
			break
		}
		r.fold(k, major, minor)
	}
	return k
}
