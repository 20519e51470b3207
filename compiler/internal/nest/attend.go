package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// attention is a running softmax whose two products are both on the tensor cores. A warp has whole
// rows, and its scores lie in the registers just as the second product wants its weights.
type attention struct {
	warpTile
	queries, keys staged
	tops, totals  *ir.Buffer // for each of the lane's rows; a total is of its own weights alone
}

// attend sums the weighted values of the warp's rows, and leaves the rows' state in shared memory.
func (w warpTile) attend(at point) stmts {
	a := attention{warpTile: w}
	for _, operand := range w.Scores.Operands {
		if s := w.stage(w.Scores, operand, w.FragmentConfig(operand, w.config)); s.AlongY {
			a.queries = s
		} else {
			a.keys = s
		}
	}
	var tops, totals stmts
	tops, a.tops = filled("tops", 2*w.down, fuse.Identity(ir.Max, graph.F32))
	totals, a.totals = filled("totals", 2*w.down, ir.Number(graph.F32, 0))
	queries, depth := a.scoresTile(w.chunk(zero), a.queries)
	return slices.Concat(stmts{&ir.Alloc{Buffer: a.queries.buffer}, &ir.Alloc{Buffer: a.keys.buffer}},
		tops, totals, a.runs(at, queries.fillShared(at, depth)), a.publish())
}

// scoresTile is the block's tile of the scores for a run of keys, with some of its copies, and the one run of its own reduced axis.
func (a attention) scoresTile(run cursor, copies ...staged) (*tile, *cursor) {
	c := a.FragmentConfig(a.keys.Operand, a.config)
	b := &builder{Plan: a.Scores, config: c, sweeps: a.Scores.Sweeps, x: a.x, y: a.y, k: newCursor(a.Scores.TilingK(c), a.Scores.K()), copies: copies}
	t := b.newTile(a.at, a.rows, span{newCursor(a.Scores.TilingX(c), run.axis), zero, horner(run.block, run.Steps, zero), !divides(run.Steps, run.axis)})
	t.slot = a.slot
	depth := b.chunk(zero)
	return t, &depth
}

// runs copies the queries, and then stages and absorbs the runs of keys and values that are not masked.
func (a attention) runs(at point, queries stmts) (body stmts) {
	first, count := zero, a.chunkCount()
	if a.skipsRuns() {
		var from, to *ir.Expr
		body, from, to = a.unmaskedRuns(at, a.rows.origin, a.rows.Step(), func(body func(span) stmts) stmts { return body(a.cols) })
		first, count = minus(from, a.chunk(zero).block), plus(minus(to, from), ir.Int(1))
	}
	if a.CopiesToTiles(a.config) {
		return append(body, a.runsInGroups(at, first, count, queries)...)
	}
	if body = append(queries, body...); a.config[schedule.Stagger] != 0 {
		return append(body, a.staggeredRuns(at, first, count)...)
	}
	start := func(trip *ir.Expr) stmts {
		run := a.chunk(plus(first, trip))
		keys, depth := a.scoresTile(run, a.keys)
		return committed(trip, count, append(keys.fillAsync(at, depth, trip), a.fillAsync(at, &run, trip)...))
	}
	inRing := a.keys.Buffers > 1 || a.Pipelined(a.config)
	compute := func(trip *ir.Expr) stmts {
		run := a.chunk(plus(first, trip))
		keys, depth := a.scoresTile(run, a.keys)
		copies := append(keys.fillShared(at, depth), a.fillShared(at, &run)...)
		if a.GroupsSplit(a.config) && !inRing { // whose own barrier frees the tiles of halves
			copies = append(copies, &ir.Barrier{})
		}
		return append(copies, a.absorb(at, run)...)
	}
	if inRing {
		return append(body, a.ring(count, start, compute)...)
	}
	return append(body, loop(a.K().Var.Name+"_chunk", ir.Serial, count, compute)...)
}

// scores is the warp's part of the scores of a run.
func (a attention) scores(run cursor) warpTile {
	scores := a.warpTile
	scores.tile, _ = a.scoresTile(run, a.queries, a.keys)
	scores.across = run.Steps / fragment
	return scores
}

// newScores gives such a part its registers. Once they are summed, weigh turns them into weights.
func (a attention) newScores(at point, scores *warpTile) (cleared, weigh stmts) {
	cleared, scores.products = filled("scores", scores.down*scores.across*perLane, ir.Number(graph.F32, 0))
	return cleared, a.ownRows(func(row fragmentRow) stmts { return a.weighRow(at, *scores, row) })
}

// absorb works out the scores of a staged run, turns them into weights in place, and adds their products with the values.
func (a attention) absorb(at point, run cursor) stmts {
	scores := a.scores(run)
	body, weigh := a.newScores(at, &scores)
	if a.GroupsSplit(a.config) {
		return append(body, a.absorbInGroups(scores, weigh)...)
	}
	return slices.Concat(body, scores.accumulateChunk(), weigh,
		loop("depth", ir.Unrolled, ir.Int(scores.across), func(step *ir.Expr) stmts {
			loads, values := a.load(a.copies[0], horner(step, fragment, zero), perLane)
			return append(loads, a.accumulate(func(square *ir.Expr) ir.Access {
				return lanesAt(scores.products, horner(horner(square, scores.across, step), perLane, zero), perLane)
			}, values)...)
		}))
}

// absorbInGroups splits the keys and the values together, so that the groups then go their own ways for the rest of the run.
func (a attention) absorbInGroups(scores warpTile, weigh stmts) stmts {
	keys, values := scores.inHalves(1), a.inHalves(1)
	return slices.Concat(stmts{&ir.Alloc{Buffer: keys.tiles}, &ir.Alloc{Buffer: values.tiles}}, keys.split(), values.split(),
		multiplyInGroups(keys, values, published(), weigh))
}

// multiplyInGroups does both products of a run. It does ready after its first loads.
func multiplyInGroups(keys, values halved, ready, weigh stmts) stmts {
	forScores, ofScores := keys.newProducts()
	forSums, ofSums := values.newProducts()
	weights := func(from, depth int64) (stmts, ir.Access) {
		return nil, lanesAt(keys.products, ir.Int(from/2), int(depth/2))
	}
	return slices.Concat(forScores, keys.multiply(ofScores, keys.stagedLeft, ready, false), weigh, forSums, values.multiply(ofSums, weights, nil, false))
}

// weighRow replaces a lane's scores of one row by their weights, and brings what the row has so far to their scale.
func (a attention) weighRow(at point, scores warpTile, row fragmentRow) stmts {
	top, total, index := a.tops.At(row.slot), a.totals.At(row.slot), plus(a.rows.origin, row.offset)
	// update gives each score a new value, which may read tensors. Past the ends it gives another.
	update := func(outside *ir.Expr, value func(here point, old *ir.Expr) (stmts, []*ir.Expr)) stmts {
		return scores.inRow(row, func(score ir.Access, offset *ir.Expr) stmts {
			key, valid := plus(scores.cols.origin, offset), ir.True
			if a.rows.partial {
				valid = less(index, a.Y.Extent)
			}
			if scores.cols.partial {
				valid = ir.All(valid, less(key, a.K().Extent))
			}
			body, values := value(at.with(a.Y, index).with(a.K(), key), score.Load())
			return choose(valid, append(body, store(score, values[0])), stmts{store(score, outside)})
		})
	}
	score := func(here point, product *ir.Expr) (stmts, []*ir.Expr) {
		return here.compute(map[*ir.Buffer]*ir.Expr{scores.sweeps[0].Reductions[0].Result: product}, scores.sweeps[1].Stores[0].Value)
	}
	softmax, nothing := a.Kernel.Softmax, ir.Number(graph.F32, 0)
	var thin stmts
	if softmax.Thinned != a.Kernel.Weight() {
		thin = update(nothing, func(here point, weight *ir.Expr) (stmts, []*ir.Expr) {
			return here.compute(map[*ir.Buffer]*ir.Expr{a.Kernel.Weight().Buffer: weight}, softmax.Thinned)
		})
	}
	if !a.shifts() {
		body := update(nothing, score)
		if softmax.Total != nil {
			body = append(body, scores.inRow(row, func(weight ir.Access, _ *ir.Expr) stmts { return stmts{fold(ir.Add, total, weight.Load())} })...)
		}
		return append(body, thin...)
	}
	body, before := bind(nil, "before", top.Load())
	body = slices.Concat(body, update(fuse.Identity(ir.Max, graph.F32), score),
		scores.inRow(row, func(score ir.Access, _ *ir.Expr) stmts { return stmts{fold(ir.Max, top, score.Load())} }),
		foldAlongRow(ir.Max, top))
	body, shift := bind(body, "shift", shiftFor(top.Load()))
	body, shrink := bind(body, "shrink", a.weight(before, shift))
	body = append(append(body, fold(ir.Mul, total, shrink)), scores.inRow(row, func(score ir.Access, _ *ir.Expr) stmts {
		return stmts{store(score, ir.Apply(ir.Weight, softmax.Exponent(score.Load(), shift))), fold(ir.Add, total, score.Load())}
	})...)
	body, shrink = bind(append(body, thin...), "factor", a.shrinkOfSums(shrink))
	return append(body, a.inRow(row, func(sum ir.Access, _ *ir.Expr) stmts { return stmts{fold(ir.Mul, sum, shrink)} })...)
}

// publish hands each row's maximum and total to the threads that will store it.
func (a attention) publish() stmts {
	if a.Kernel.Softmax.Total == nil {
		return nil
	}
	return a.ownRows(func(row fragmentRow) stmts {
		total := a.totals.At(row.slot)
		return append(foldAlongRow(ir.Add, total), when(equal(by(ir.Mod, a.lane, 4), zero), stmts{
			store(a.running.top.At(row.offset), a.tops.At(row.slot).Load()), store(a.running.total.At(row.offset), total.Load()),
		})...)
	})
}

// fragmentRow is one of the two rows that a lane has in a square.
type fragmentRow struct{ square, lower, slot, offset *ir.Expr }

func (w warpTile) ownRows(body func(fragmentRow) stmts) stmts {
	return loop("square", ir.Unrolled, ir.Int(w.down), func(square *ir.Expr) stmts {
		return loop("lower", ir.Unrolled, ir.Int(2), func(lower *ir.Expr) stmts {
			slot := horner(square, 2, lower)
			return body(fragmentRow{square, lower, slot, horner(slot, quarter, plus(w.ownTop(), by(ir.FloorDiv, w.lane, 4)))})
		})
	})
}

// inRow visits the lane's products in a row, with their columns.
func (w warpTile) inRow(row fragmentRow, body func(product ir.Access, offset *ir.Expr) stmts) stmts {
	return loop("half", ir.Unrolled, ir.Int(2*w.across), func(half *ir.Expr) stmts {
		return loop("pair", ir.Unrolled, ir.Int(2), func(i *ir.Expr) stmts {
			entry := horner(horner(horner(row.square, 2*w.across, half), 2, row.lower), 2, i)
			return body(w.products.At(entry), horner(half, quarter, horner(by(ir.Mod, w.lane, 4), 2, i)))
		})
	})
}

// foldAlongRow gives the four lanes of a row the fold of their values.
func foldAlongRow(op ir.Op, value ir.Access) stmts {
	all := privateFloats("in_row", 4)
	pair := func(first int64) *ir.Expr {
		return ir.Apply(op, all.At(ir.Int(first)).Load(), all.At(ir.Int(first+1)).Load())
	}
	return stmts{&ir.Block{Body: stmts{
		&ir.Alloc{Buffer: all},
		&ir.Intrinsic{Instruction: ir.ShareInRow, Operands: []ir.Access{lanesAt(all, zero, 4), value}},
		store(value, ir.Apply(op, pair(0), pair(2))),
	}}}
}
