package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// overLead visits the block's share of a sweep's leading axes, saying which point is the first and the last.
func (b *builder) overLead(axes []fuse.Axis, at point, body func(at point, first, last *ir.Expr) stmts) stmts {
	var visit func(axes []fuse.Axis, at point, first, last *ir.Expr) stmts
	visit = func(axes []fuse.Axis, at point, first, last *ir.Expr) stmts {
		if len(axes) == 0 {
			return body(at, first, last)
		}
		origin, count := b.leadShare(axes[0])
		return loop(axes[0].Var.Name, ir.Serial, count, func(i *ir.Expr) stmts {
			return visit(axes[1:], at.with(axes[0], plus(origin, i)), ir.All(first, equal(i, zero)), ir.All(last, equal(plus(i, ir.Int(1)), count)))
		})
	}
	return visit(axes, at, ir.True, ir.True)
}

// leadShare is the block's part of a leading axis.
func (b *builder) leadShare(axis fuse.Axis) (origin, count *ir.Expr) {
	if axis == b.lead.axis {
		return b.lead.blockOrigin(), b.lead.share(axis.Extent)
	}
	return zero, axis.Extent
}

// chunks visits the block's runs of K, saying which is the first and the last.
func (b *builder) chunks(body func(run cursor, first, last *ir.Expr) stmts) stmts {
	count := b.chunkCount()
	return loop(b.K().Var.Name+"_chunk", ir.Serial, count, func(chunk *ir.Expr) stmts {
		run, first, last := b.chunk(chunk), equal(chunk, zero), equal(plus(chunk, ir.Int(1)), count)
		if !b.RunIsStreams(b.config) {
			return body(run, first, last)
		}
		spread := run
		if spread.spread = true; divides(run.Steps, run.axis) {
			return body(spread, first, last)
		}
		// A short last run has a body of its own: with the choice within each tile, gcc's code takes three times as long.
		run.unroll = 1
		return choose(less(run.block, by(ir.FloorDiv, run.axis.Extent, run.Steps)), body(spread, first, last), body(run, first, last))
	})
}

// chunkCount is the number of the block's runs of K. Even an empty axis has one.
func (b *builder) chunkCount() *ir.Expr {
	count := b.k.share(ceilDiv(b.K().Extent, b.k.Tile))
	if b.K().Extent.Op != ir.Const {
		return tidy(ir.Apply(ir.Max, count, ir.Int(1)))
	}
	return count
}

// chunk is the cursor of one of the block's runs of K.
func (b *builder) chunk(number *ir.Expr) cursor {
	run := b.k
	run.Tiling, run.block = schedule.Tiling{Steps: b.k.Tile, Tile: 1, Threads: 1, Lanes: 1}, horner(b.k.block, b.k.Steps, number)
	run.Streams = b.k.Streams
	return run
}

// chunksOutsideTiles is cache tiling: all tiles of a task finish one run of K, whose
// operands so stay in the cache, before any starts the next. Unfinished results wait in scratch.
func (b *builder) chunksOutsideTiles(at point) stmts {
	sweep := b.sweeps[0]
	var waiting []*ir.Buffer
	for _, r := range sweep.Reductions {
		buffer := ir.NewBuffer(r.Result.Name+"_so_far", r.Result.Elem, ir.Shared,
			ir.Int(b.y.Steps), ir.Int(b.x.Steps), ir.Int(b.y.Step()), ir.Int(b.x.Step()))
		b.shared, waiting = append(b.shared, &ir.Alloc{Buffer: buffer}), append(waiting, buffer)
	}
	return b.overLead(sweep.Lead, at, func(at point, starts, ends *ir.Expr) stmts {
		return b.unmaskedChunks(at, b.y.blockOrigin(), b.y.Steps*b.y.Step(), b.x.sweep, func(run cursor, first, last *ir.Expr) stmts {
			first, last = ir.All(first, starts), ir.All(last, ends)
			if len(b.Slabs(b.config)) > 0 && b.Scores == nil {
				b.whileMultiplying = b.laterProduct(at, run, 0, 1)
			}
			return slices.Concat(b.weigh(at, nil, run, first), b.fillPanels(at, &run),
				b.tiles(at, func(t *tile) stmts { return t.resume(run, waiting, first, last) }))
		})
	})
}

// resume takes a tile's reductions through one run of K. The run starts afresh and takes in
// the earlier ones at its end, so rounding errors grow with its length and not with the whole axis.
func (t *tile) resume(run cursor, waiting []*ir.Buffer, first, last *ir.Expr) stmts {
	reductions := t.sweeps[0].Reductions
	allocations, arrays := t.accumulators(reductions, t.cols)
	each := func(do func(r fuse.Reduction, held, waits ir.Access, row element) ir.Stmt) stmts {
		return t.entries(t.cols, func(row, col element) (body stmts) {
			for i, r := range reductions {
				body = append(body, do(r, arrays[i].At(row.slot, col.slot), waiting[i].At(row.step, col.step, row.offset, col.offset), row))
			}
			return body
		})
	}
	takeIn := each(func(r fuse.Reduction, held, waits ir.Access, row element) ir.Stmt {
		return fold(r.Fold, held, t.shrunk(waits.Load(), row))
	})
	save := each(func(_ fuse.Reduction, held, waits ir.Access, _ element) ir.Stmt { return store(waits, held.Load()) })
	for i, r := range reductions {
		t.results[r.Result] = arrays[i]
	}
	t.ahead = t.prefetchPanel(run, last)
	if end := t.maskedFrom(t.at); end != nil {
		run.until = end(t.rows.origin)
	}
	return slices.Concat(allocations, t.reset(reductions, arrays, t.cols),
		t.insideOrAtEdges(func(t *tile) stmts { return t.run(0, t.at, run, t.accumulate(0, arrays)) }),
		choose(first, nil, takeIn), choose(last, append(t.normalise(arrays[0]), t.write(1)...), save))
}
