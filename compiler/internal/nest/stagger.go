package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// relay is a loop over runs in which every other group splits the next run before it multiplies this one, and the rest
// after. A warp stalls while its products are issued, so groups in step would leave the tensor cores idle during each split.
type relay struct {
	count *ir.Expr
	// Each of these is given a trip. begin and copy may be nil.
	fetch, split, begin, copy, multiply func(trip *ir.Expr) stmts
}

// stagger has one barrier in a trip, which publishes one set of tiles and frees the other. Loads have a whole trip to arrive.
func (t *tile) stagger(r relay) stmts {
	ifAny := func(step func(*ir.Expr) stmts, trip *ir.Expr) stmts {
		return when(tidy(less(trip, r.count)), stmts{&ir.Block{Body: step(trip)}})
	}
	prepare := func(trip *ir.Expr) stmts {
		return slices.Concat(ifAny(r.split, trip), stmts{&ir.Intrinsic{Instruction: ir.PublishTiles}}, ifAny(r.fetch, plus(trip, ir.Int(1))))
	}
	inTurn := func(parity int64, trip *ir.Expr) stmts {
		body := prepare(plus(trip, ir.Int(1)))
		if r.copy != nil {
			body = append(body, ifAny(r.copy, plus(trip, ir.Int(t.config[schedule.Pipeline]-1)))...)
		}
		return t.inEveryOtherGroup(parity, body)
	}
	return slices.Concat(ifAny(r.fetch, zero), prepare(zero), loop(t.K().Var.Name+"_chunk", ir.Serial, r.count, func(trip *ir.Expr) stmts {
		body := stmts{&ir.Barrier{}}
		if r.begin != nil {
			body = r.begin(trip)
		}
		before, products := inTurn(1, trip), r.multiply(trip)
		late := len(products)
		if t.running == nil { // the last wait comes after the split, which gains a product 2% and costs attention as much
			late = slices.Max(whereIs(ir.FinishHalves, products))
		}
		if body = slices.Concat(body, before, products[:late], inTurn(0, trip), products[late:]); r.copy != nil {
			body = append(body, &ir.Intrinsic{Instruction: ir.CommitCopies})
		}
		return body
	}), stmts{&ir.Barrier{}})
}

func (t *tile) inEveryOtherGroup(parity int64, body stmts) stmts {
	return when(tidy(equal(by(ir.Mod, by(ir.FloorDiv, t.thread(), t.config.Team()), 2), ir.Int(parity))), body)
}

// staggeredChunks is halvesChunks for groups that take turns.
func (w warpTile) staggeredChunks(all trips) stmts {
	h, buffers := w.inHalves(2), w.operand(false).Buffers
	body, products := h.newProducts()
	body = append(body, &ir.Alloc{Buffer: h.tiles}, &ir.Barrier{})
	r := relay{
		count:    all.count,
		fetch:    func(trip *ir.Expr) stmts { return h.fetch(all.locate(trip)) },
		split:    func(trip *ir.Expr) stmts { return h.inSet(trip).splitFetched() },
		multiply: func(trip *ir.Expr) stmts { return h.inSet(trip).multiply(products, h.stagedLeft, nil, false) },
		begin: func(trip *ir.Expr) stmts {
			return slices.Concat(stmts{&ir.Barrier{}}, w.fillTrip(all, trip), stmts{&ir.Barrier{}})
		},
	}
	if buffers > 1 {
		body = append(body, loop("ahead", ir.Serial, ir.Int(buffers-1), func(trip *ir.Expr) stmts { return w.startCopies(all, trip) })...)
		r.begin, r.copy = w.arrive, func(trip *ir.Expr) stmts { return w.startTrip(all, trip) }
	}
	return append(body, w.stagger(r)...)
}

// pieces visits the thread's share of a run of the right operand: eight numbers along K each, and their place in its array.
// Neighbouring threads follow the source's memory, as far as their stores then stay in different banks.
func (h halved) pieces(body func(column, step, first *ir.Expr) stmts) stmts {
	columns, steps, abreast := h.cols.Step(), h.Depth(h.config)/quarter, int64(1)
	for h.operand(true).Along == h.K().Var && abreast < ir.HalvesDepth/quarter && steps%(2*abreast) == 0 {
		abreast *= 2
	}
	threads := h.x.Threads * h.y.Threads
	return loop("turn", ir.Unrolled, ir.Int(h.FetchedLen(h.config, threads)/quarter), func(turn *ir.Expr) stmts {
		piece := horner(turn, threads, h.thread())
		column := by(ir.Mod, by(ir.FloorDiv, piece, abreast), columns)
		step := horner(by(ir.FloorDiv, piece, abreast*columns), abreast, by(ir.Mod, piece, abreast))
		return when(less(piece, ir.Int(columns*steps)), body(column, step, horner(turn, quarter, zero)))
	})
}

// fetch loads the thread's share of a run into registers, with zeros past every end.
func (h halved) fetch(at point, run cursor) stmts {
	s, lanes := h.operand(true), int64(1)
	if s.Along == h.K().Var {
		lanes = s.Lanes
	}
	return h.pieces(func(column, step, first *ir.Expr) stmts {
		return loop("vector", ir.Unrolled, ir.Int(quarter/lanes), func(vector *ir.Expr) stmts {
			return eachLane(lanes, func(lane *ir.Expr) stmts {
				offset := horner(vector, lanes, lane)
				here, inColumns := h.cols.edge(0).locate(at, column)
				here, inDepth := h.reducedEdge(s, run).locate(here, horner(step, quarter, offset))
				return s.copyTo(s.buffer.At(plus(first, offset)), here, ir.All(inColumns, inDepth))
			})
		})
	})
}

func (h halved) splitFetched() stmts {
	return h.pieces(func(column, step, first *ir.Expr) stmts {
		return h.splitPiece(column, step, h.operand(true).buffer, first)
	})
}

// staggeredRuns is runs for groups that take turns.
func (a attention) staggeredRuns(at point, first, count *ir.Expr) stmts {
	run := func(trip *ir.Expr) cursor { return a.chunk(plus(first, trip)) }
	keyTiles, values := a.scores(run(zero)).inHalves(2).tiles, a.inHalves(2)
	keys := func(trip *ir.Expr) halved { return halved{a.scores(run(trip)), keyTiles, zero}.inSet(trip) }
	return append(stmts{&ir.Alloc{Buffer: keyTiles}, &ir.Alloc{Buffer: values.tiles}, &ir.Barrier{}}, a.stagger(relay{
		count: count,
		fetch: func(trip *ir.Expr) stmts {
			k := keys(trip)
			return append(k.fetch(at, k.chunk(zero)), values.fetch(at, run(trip))...)
		},
		split: func(trip *ir.Expr) stmts {
			return append(keys(trip).splitFetched(), values.inSet(trip).splitFetched()...)
		},
		multiply: func(trip *ir.Expr) stmts {
			k := keys(trip)
			body, weigh := a.newScores(at, &k.warpTile)
			return append(body, multiplyInGroups(k, values.inSet(trip), nil, weigh)...)
		},
	})...)
}
