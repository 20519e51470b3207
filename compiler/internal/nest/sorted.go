package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// sortedAhead bytes of later terms are prefetched, as no core can guess where they lie.
const sortedAhead = 4096

// listing is a task's terms in the order of their bins. Those of its bin number i are terms[bounds[i]:bounds[i+1]].
type listing struct{ bounds, terms *ir.Buffer }

func entryOf(table *ir.Buffer, i *ir.Expr) *ir.Expr {
	return ir.Convert(graph.Index, table.At(i).Load())
}

// workSorted makes each bin of a range from its own terms, in their order, and stores it at once.
func (s scatterer) workSorted(at point, binRange *ir.Expr) stmts {
	firstBin, bins := piece(s.Y, binRange, s.ranges)
	l := listing{
		ir.NewBuffer("bounds", graph.I32, ir.Shared, plus(ceilDiv(s.Y.Extent, s.ranges), ir.Int(1))),
		ir.NewBuffer("terms", graph.I32, ir.Shared, s.K().Extent),
	}
	s.shared = append(s.shared, &ir.Alloc{Buffer: l.bounds}, &ir.Alloc{Buffer: l.terms})
	body, listed := bind(s.sort(l, at, firstBin, bins), "listed", entryOf(l.bounds, bins))
	return append(body, loop("bin", ir.Serial, bins, func(i *ir.Expr) stmts {
		body, first := bind(nil, "first", entryOf(l.bounds, i))
		body, count := bind(body, "count", minus(entryOf(l.bounds, plus(i, ir.Int(1))), first))
		bin := single()
		bin.axis, bin.origin = s.Y, plus(firstBin, i)
		return append(body, s.sweepAligned(s.x, s.sweeps[1].Stores, at, bin, func(cols span) stmts {
			return stmts{&ir.Block{Body: s.finishBin(at.with(s.Y, bin.origin), cols, func(visit func(term, later *ir.Expr) stmts) stmts {
				return loop("place", ir.Serial, count, func(i *ir.Expr) stmts {
					ahead := ir.Int((sortedAhead-1)/(s.X.Size*int64(s.Result.Elem.Bytes())) + 1)
					body, term := bind(nil, "term", entryOf(l.terms, plus(first, i)))
					body, later := bind(body, "later", entryOf(l.terms, ir.Apply(ir.Min, plus(plus(first, i), ahead), minus(listed, ir.Int(1)))))
					return append(body, visit(term, later)...)
				})
			})}}
		})...)
	})...)
}

// sort counts each bin's terms, and then files them from the back, which leaves each bound at the start of its bin.
func (s scatterer) sort(l listing, at point, firstBin, bins *ir.Expr) stmts {
	one, bounds := ir.Number(graph.I32, 1), plus(bins, ir.Int(1))
	backwards := func(body func(term *ir.Expr, bound ir.Access) stmts) stmts {
		return loop("term", ir.Serial, s.K().Extent, func(i *ir.Expr) stmts {
			term := minus(minus(s.K().Extent, ir.Int(1)), i)
			return s.inBin(at.with(s.K(), term), firstBin, bins, func(at point) stmts {
				return body(term, l.bounds.At(minus(at[s.Y.Var.Ref()], firstBin)))
			})
		})
	}
	return slices.Concat(
		loop("bin", ir.Serial, bounds, func(i *ir.Expr) stmts { return stmts{store(l.bounds.At(i), ir.Number(graph.I32, 0))} }),
		backwards(func(_ *ir.Expr, bound ir.Access) stmts { return stmts{fold(ir.Add, bound, one)} }),
		loop("bin", ir.Serial, bins, func(i *ir.Expr) stmts {
			return stmts{fold(ir.Add, l.bounds.At(plus(i, ir.Int(1))), l.bounds.At(i).Load())}
		}),
		backwards(func(term *ir.Expr, bound ir.Access) stmts {
			body, place := bind(nil, "place", ir.Apply(ir.Sub, bound.Load(), one))
			return append(body, store(bound, place), store(l.terms.At(ir.Convert(graph.Index, place)), ir.Convert(graph.I32, term)))
		}))
}

// finishBin folds one step of a bin's row over its terms, and makes the kernel's stores.
func (s scatterer) finishBin(at point, cols span, terms func(visit func(term, later *ir.Expr) stmts) stmts) stmts {
	sums := ir.NewBuffer(s.Result.Name+"_acc", s.Result.Elem, ir.Private, ir.Int(cols.Tile*cols.Lanes))
	ending := s.newTile(at, single(), cols)
	return slices.Concat(stmts{&ir.Alloc{Buffer: sums}},
		cols.each(func(col element) stmts { return stmts{store(sums.At(col.slot), s.identity())} }),
		terms(func(term, later *ir.Expr) stmts {
			return append(s.prefetchTerm(at.with(s.K(), later), cols), cols.each(func(col element) stmts {
				body, values := at.with(s.K(), term).with(s.X, col.index).compute(nil, s.Kernel.Scatter.Term)
				return when(col.valid, append(body, fold(s.Fold, sums.At(col.slot), values[0])))
			})...)
		}),
		cols.each(func(col element) stmts {
			body, values := at.with(s.X, col.index).compute(map[*ir.Buffer]*ir.Expr{s.Result: sums.At(col.slot).Load()}, withPlaces(s.sweeps[1])...)
			return when(col.valid, append(body, ending.storeAll(s.sweeps[1], cell{col: col}, values)...))
		}))
}

// prefetchTerm asks for the lines that one step of a term reads along X.
func (s scatterer) prefetchTerm(at point, cols span) (body stmts) {
	for _, load := range fuse.Loads(s.Kernel.Scatter.Term) {
		index := load.Args[0]
		if !index.Uses(s.K().Var) || !index.Uses(s.X.Var) || index.ReadsMemory() {
			continue
		}
		for offset := int64(0); offset < cols.Step(); offset += cacheLine / int64(load.Buffer.Elem.Bytes()) {
			body = append(body, &ir.Prefetch{From: load.Buffer.At(at.with(s.X, plus(cols.origin, ir.Int(offset))).spell(index))})
		}
	}
	return body
}
