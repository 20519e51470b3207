package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// scatterer makes the nest of a scatter, in which the loop over the bins is solved for the one that a key names:
//
//	each worker: clear its bins; each of its terms: if the key is in its range, fold the term into that bin
type scatterer struct {
	*builder
	fuse.Reduction
	bins          ir.Access // at the kernel's outer axes and the part
	parts, ranges int64
	atomic        bool
	own           *ir.Buffer // a block's bins in shared memory, or nil
}

func (b *builder) scatter() (body stmts) {
	parts, copies, ranges := b.Shares(b.config)
	s := scatterer{b, b.sweeps[0].Reductions[0], b.sweeps[1].Stores[0].To, parts, ranges, b.config[schedule.Combine] == schedule.CombineAtomic, nil}
	b.part = fuse.Axis{Var: ir.NewVar("part", ir.IndexType), Extent: ir.Int(copies), Size: copies}
	var finish stmts
	if !b.ScattersToOutput(b.config) && !b.Sorts(b.config) {
		s.bins = s.allocate()
		body, finish = stmts{&ir.Alloc{Buffer: s.bins.Buffer}}, s.finish()
	}
	if s.atomic {
		body = append(body, b.helper("clear_", &fuse.Phase{Stores: []fuse.Store{{To: s.bins, Value: s.identity()}}})...)
	}
	return slices.Concat(body, stmts{&ir.Block{Producer: b.Kernel.Name, Body: s.workers(s.share)}}, finish)
}

func (s scatterer) identity() *ir.Expr { return fuse.Identity(s.Fold, s.Result.Elem) }

// allocate lays out a copy of the bins for each part, with the lanes side by side.
func (s scatterer) allocate() ir.Access {
	axes := slices.Concat([]fuse.Axis{s.part}, s.Batch, []fuse.Axis{s.Y, s.X})
	position, length := fuse.Flatten(slices.DeleteFunc(axes, func(a fuse.Axis) bool { return a.Extent.IsInt(1) }))
	return ir.NewBuffer(s.Result.Name+"_bins", s.Result.Elem, ir.Global, length).At(position)
}

// finish folds the copies together, and makes the kernel's stores.
func (s scatterer) finish() stmts {
	stores := s.sweeps[1].Phase
	if s.part.Size == 1 {
		return s.helper("finish_", stores.Map(fuse.Replacing(s.Result, s.bins.Load())))
	}
	return s.helper("finish_", &fuse.Phase{Inner: []fuse.Axis{s.part}, Reductions: []fuse.Reduction{{Result: s.Result, Fold: s.Fold, Value: s.bins.Load()}}}, stores)
}

// share has the parts innermost in a worker's number, so that a GPU's neighbouring threads read neighbouring keys.
func (s scatterer) share(w *worker) stmts {
	part, binRange := w.digit("part", ir.Int(s.parts)), w.digit("range", ir.Int(s.ranges))
	at := w.placeIn(s.builder, point{}.with(s.part, part))
	switch {
	case s.SharesBins(s.config):
		return append(w.bindings, s.workInOwnBins(at, part, w.inBlock)...)
	case s.Sorts(s.config):
		return append(w.bindings, s.workSorted(at, binRange)...)
	case s.config[schedule.ThreadY] > 1:
		return when(less(w.number, w.count), append(w.bindings, s.work(at, part, binRange)...))
	}
	return append(w.bindings, s.work(at, part, binRange)...)
}

// piece is the start and the length of one of count runs that make up an axis.
func piece(axis fuse.Axis, number *ir.Expr, count int64) (first, length *ir.Expr) {
	each := ceilDiv(axis.Extent, count)
	first = tidy(ir.Apply(ir.Mul, number, each))
	return first, tidy(ir.Apply(ir.Max, ir.Apply(ir.Min, minus(axis.Extent, first), each), zero))
}

func (s scatterer) work(at point, part, binRange *ir.Expr) (body stmts) {
	firstBin, bins := piece(s.Y, binRange, s.ranges)
	if !s.atomic {
		body = loop("bin", ir.Serial, bins, func(i *ir.Expr) stmts {
			return s.alongLanes(at.with(s.Y, plus(firstBin, i)), func(at point) stmts {
				return stmts{&ir.Store{To: s.bins.Map(at.spell), Value: s.identity(), Exclusive: true, Streaming: s.x.Lanes > 1 && s.config[schedule.Stream] != 0}}
			})
		})
	}
	first, terms := piece(s.K(), part, s.parts)
	apart := int64(1)
	if s.GPU {
		first, terms, apart = part, ceilDiv(minus(s.K().Extent, part), s.parts), s.parts
	}
	return append(body, over(s.sweeps[0].Lead, ir.Serial, at, func(at point) stmts {
		return unrolled("term", terms, s.config[schedule.Unroll], func(i *ir.Expr) stmts {
			at := at.with(s.K(), horner(i, apart, first))
			if s.KeyedAlong(s.X) {
				return s.alongLanes(at, func(at point) stmts { return s.inBin(at, firstBin, bins, s.fold) })
			}
			return s.inBin(at, firstBin, bins, func(at point) stmts { return s.alongLanes(at, s.fold) })
		})
	})...)
}

// inBin runs body in the bin that the key names, if that is one of so many from first on.
func (s scatterer) inBin(at point, first, count *ir.Expr, body func(point) stmts) stmts {
	bindings, keys := at.compute(nil, s.Kernel.Scatter.Key)
	bindings, key := bind(bindings, "key", keys[0])
	inside, bin := bind(nil, "bin", ir.Convert(graph.Index, key))
	inRange := ir.All(ir.Apply(ir.Le, ir.Convert(graph.I64, first), key), less(key, ir.Convert(graph.I64, plus(first, count))))
	inside = append(inside, body(at.with(s.Y, bin).knowing(s.Kernel.Scatter.Key, key))...)
	return stmts{&ir.Block{Body: append(bindings, when(inRange, inside)...)}}
}

func (s scatterer) fold(at point) stmts {
	body, terms := at.compute(nil, s.Kernel.Scatter.Term)
	to := s.bins.Map(at.spell)
	if s.own != nil {
		to, terms[0] = s.ownBin(at), ir.Convert(s.own.Elem, terms[0])
	} else if s.atomic { // even of a single part, whose blocks may not be provably apart
		return append(body, &ir.AtomicAdd{To: to, Value: terms[0]})
	}
	return append(body, &ir.Store{To: to, Value: ir.Apply(s.Fold, to.Load(), terms[0]), Exclusive: !s.atomic})
}

// workInOwnBins is work between the clearing of a block's bins and their going out, which its workers share.
func (s scatterer) workInOwnBins(at point, part, worker *ir.Expr) stmts {
	elem, width := s.SharedBins(s.config)
	s.own = ir.NewBuffer(s.Result.Name+"_of_block", elem, ir.Shared, s.Y.Extent, ir.Int(width))
	s.shared = append(s.shared, &ir.Alloc{Buffer: s.own})
	eachBin := func(body func(point) stmts) stmts {
		workers := s.config[schedule.ThreadY]
		return loop("bins", ir.Serial, ceilDiv(s.Y.Extent, workers), func(i *ir.Expr) stmts {
			bin := horner(i, workers, worker)
			return when(less(bin, s.Y.Extent), s.alongLanes(at.with(s.Y, bin), body))
		})
	}
	nothing := ir.Number(elem, 0)
	return slices.Concat(eachBin(func(at point) stmts { return stmts{store(s.ownBin(at), nothing)} }),
		s.work(at, part, zero),
		eachBin(func(at point) stmts {
			body, total := bind(nil, "total", s.ownBin(at).Load())
			add := &ir.AtomicAdd{To: s.bins.Map(at.spell), Value: ir.Convert(s.Result.Elem, total)}
			return append(body, when(ir.Apply(ir.Ne, total, nothing), stmts{add})...)
		}))
}

func (s scatterer) ownBin(at point) ir.Access {
	return s.own.At(at[s.Y.Var.Ref()], minus(at[s.X.Var.Ref()], s.x.blockOrigin()))
}

func (s scatterer) alongLanes(at point, body func(point) stmts) stmts {
	return s.x.sweep(func(step span) stmts {
		return step.each(func(e element) stmts { return when(e.valid, body(at.with(s.X, e.index))) })
	})
}
