package nest

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// unmaskedChunks is chunks without the runs that are masked for count rows from first on. One always stays, to start and finish the rows.
func (b *builder) unmaskedChunks(at point, first *ir.Expr, count int64, columns func(func(span) stmts) stmts, body func(run cursor, first, last *ir.Expr) stmts) stmts {
	if !b.skipsRuns() || !b.Contraction || b.RunIsStreams(b.config) { // streams reach all along K
		return b.chunks(body)
	}
	out, from, to := b.unmaskedRuns(at, first, count, columns)
	return append(out, b.chunks(func(run cursor, _, _ *ir.Expr) stmts {
		within := ir.All(ir.Apply(ir.Le, from, run.block), ir.Apply(ir.Le, run.block, to))
		return when(within, body(run, equal(run.block, from), equal(run.block, to)))
	})...)
}

func (b *builder) skipsRuns() bool { return b.config[schedule.SkipMasked] != 0 && b.Mask != nil }

// unmaskedRuns finds the first and the last of those runs, numbered along all of K.
// A weight of 0 still passes on a NaN or an infinity, so a block that finds one among the values of its columns skips nothing.
func (b *builder) unmaskedRuns(at point, first *ir.Expr, count int64, columns func(func(span) stmts) stmts) (out stmts, from, to *ir.Expr) {
	initial, final, end := b.chunk(zero).block, b.chunk(minus(b.chunkCount(), ir.Int(1))).block, minus(b.K().Extent, ir.Int(1))
	if b.part.Size > 1 {
		end = horner(final, b.k.Tile, zero)
	}
	if b.Scores == nil {
		left := b.x.blockOrigin()
		at = at.knowing(b.Mask.FirstColumn.Ref(), left).knowing(b.Mask.LastColumn.Ref(), plus(left, ir.Int(b.x.Steps*b.x.Step()-1)))
	}
	from, to = b.tightest(ir.Max, horner(initial, b.k.Tile, zero), b.Mask.From, at, first, count), b.tightest(ir.Min, end, b.Mask.To, at, first, count)
	out, from = bind(nil, "first_unmasked", tidy(ir.Apply(ir.Min, by(ir.FloorDiv, from, b.k.Tile), final)))
	out, to = bind(out, "last_unmasked", tidy(ir.Apply(ir.Max, by(ir.FloorDiv, to, b.k.Tile), from)))

	probe, finite := b.probeValues(at, columns, func(run cursor) *ir.Expr {
		if !b.SkipsWholeRuns(b.config) {
			return ir.True // its tiles skip more than whole runs
		}
		return ir.Apply(ir.Or, less(run.block, from), less(to, run.block))
	})
	out, b.maySkip = bind(append(out, probe...), "may_skip", b.assumed(at, finite))
	out, from = bind(out, "first_chunk", ir.Apply(ir.Select, b.maySkip, from, initial))
	out, to = bind(out, "last_chunk", ir.Apply(ir.Select, b.maySkip, to, final))
	return out, from, to
}

// assumed is holds, and all that the mask's bounds assume of data.
func (b *builder) assumed(at point, holds *ir.Expr) *ir.Expr {
	for _, assumption := range b.Mask.Assumes {
		holds = ir.All(holds, at.spell(assumption).Rewrite(unmasked))
	}
	return holds
}

// tightest folds start with the bounds of the mask, for count rows from first on.
func (b *builder) tightest(op ir.Op, start *ir.Expr, bounds []*ir.Expr, at point, first *ir.Expr, count int64) *ir.Expr {
	at = at.knowing(b.Mask.FirstRow.Ref(), first).knowing(b.Mask.LastRow.Ref(), plus(first, ir.Int(count-1)))
	for _, bound := range bounds {
		start = ir.Apply(op, start, at.spell(bound).Rewrite(unmasked))
	}
	return tidy(start)
}

// probeValues tells all threads whether the values are finite in the runs that are wanted. It sums them times 0.
func (b *builder) probeValues(at point, columns func(func(span) stmts) stmts, wanted func(run cursor) *ir.Expr) (_ stmts, finite *ir.Expr) {
	either := cmp.Or(b.Mask.Values, b.Mask.RowValues)
	if either == nil {
		return nil, ir.True
	}
	elem := either.Type.Elem
	nothing, slots := ir.Number(elem, 0), span{b.x, zero, zero, false}
	sums, total := ir.NewBuffer("probe", elem, ir.Private, ir.Int(b.x.Tile*b.x.Lanes)), ir.NewBuffer("probe_total", elem, ir.Private)
	add := func(value *ir.Expr, at point, step span) stmts {
		return step.each(func(e element) stmts {
			body, values := at.with(step.axis, e.index).compute(nil, value)
			return when(e.valid, append(body, fold(ir.Add, sums.At(e.slot), ir.Apply(ir.Mul, values[0], nothing))))
		})
	}
	var sweep stmts
	if b.Scores != nil && b.Totalling != nil {
		sweep = b.amongThreads(b.K().Extent, maxUnrolledCopies, func(k *ir.Expr) stmts {
			return stmts{fold(ir.Add, total.At(), at.with(b.K(), k).spell(b.Mask.Values))}
		})
	} else if b.Mask.Values != nil {
		sweep = b.chunks(func(run cursor, _, _ *ir.Expr) stmts {
			return when(wanted(run), loop("turn", ir.Serial, ceilDiv(ir.Int(run.Steps), b.y.Threads), func(turn *ir.Expr) stmts {
				place := horner(turn, b.y.Threads, b.y.thread)
				k := horner(run.block, run.Steps, place)
				return when(ir.All(less(place, ir.Int(run.Steps)), less(k, b.K().Extent)),
					columns(func(cols span) stmts { return add(b.Mask.Values, at.with(b.K(), k), cols) }))
			}))
		})
	}
	if b.Mask.RowValues != nil {
		sweep = append(sweep, b.alongOwnRows(at, func(at point, step span) stmts { return add(b.Mask.RowValues, at, step) })...)
	}
	body := slices.Concat(stmts{&ir.Alloc{Buffer: sums}, &ir.Alloc{Buffer: total}, store(total.At(), nothing)},
		slots.each(func(col element) stmts { return stmts{store(sums.At(col.slot), nothing)} }),
		sweep,
		slots.each(func(col element) stmts { return stmts{fold(ir.Add, total.At(), sums.At(col.slot).Load())} }))

	var threads []*ir.Var
	for _, thread := range []*ir.Expr{b.y.thread, b.x.thread} {
		if thread != zero {
			threads = append(threads, thread.Var)
		}
	}
	if threads != nil {
		all, told := ir.NewBuffer("probe_all", elem, ir.Private), ir.NewBuffer("probe_shared", elem, ir.Shared, ir.Int(1))
		b.shared = append(b.shared, &ir.Alloc{Buffer: told})
		body = append(body, &ir.Alloc{Buffer: all}, &ir.Collective{Over: threads, Parts: []ir.Part{{To: all.At(), Value: total.At().Load(), Fold: ir.Add}}},
			store(told.At(zero), all.At().Load()))
		return body, ir.Apply(ir.Eq, told.At(zero).Load(), nothing)
	}
	return body, ir.Apply(ir.Eq, total.At().Load(), nothing)
}

// alongOwnRows visits all of K, in vectors, for each row of a CPU's task.
func (b *builder) alongOwnRows(at point, body func(point, span) stmts) stmts {
	rows := side{axis: b.Y, origin: b.y.blockOrigin(), capacity: b.y.Steps * b.y.Step()}
	return walk([]side{rows}, at, zero, func(at point, _ *ir.Expr) stmts {
		return newCursor(schedule.Tiling{Tile: b.x.Tile, Threads: 1, Lanes: b.x.Lanes}, b.K()).sweep(func(step span) stmts { return body(at, step) })
	})
}

// maskedFrom gives the place along K from which a CPU's tile needs no scores, by any of its rows. It is nil if tiles need all.
func (b *builder) maskedFrom(at point) func(row *ir.Expr) *ir.Expr {
	if b.SkipsWholeRuns(b.config) || b.Scores == nil || b.maySkip == nil || len(b.Mask.To) == 0 {
		return nil
	}
	return func(row *ir.Expr) *ir.Expr {
		first := horner(by(ir.FloorDiv, row, b.y.Step()), b.y.Step(), zero)
		last := b.tightest(ir.Min, b.K().Extent, b.Mask.To, at, first, b.y.Step())
		return ir.Apply(ir.Select, b.maySkip, plus(last, ir.Int(1)), b.K().Extent)
	}
}
