package nest

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// reduce computes the reductions of a sweep: in each lane, then across lanes, then across threads and blocks.
func (t *tile) reduce(number int) stmts {
	reductions := t.sweeps[number].Reductions
	slots := t.cols
	if t.Along {
		slots = span{t.x, zero, zero, false}
	}
	byStep := t.SumsByStep(number) && t.skew == nil
	if byStep || t.yieldsRegisters(number) {
		slots = t.oneVector()
	}
	body, partials := t.accumulators(reductions, slots)
	t.sums = partials[0]
	if t.config[schedule.TensorCores] != 0 {
		body = slices.Concat(body, t.multiply(t.sums), t.normalise(t.sums))
	} else if byStep {
		body = slices.Concat(body, t.reset(reductions, partials, slots),
			t.alongRows(number, func(at point, cols span) stmts { return t.sumStep(number, partials, at, cols) }))
	} else if t.TakesDotsInTurn(t.config) {
		body = slices.Concat(body, t.reset(reductions, partials, slots),
			t.alongRows(number, func(at point, cols span) stmts { return t.dotsInTurn(partials, at, cols) }))
	} else {
		body = slices.Concat(body, t.reset(reductions, partials, slots), t.insideOrAtEdges(func(t *tile) stmts {
			add := t.accumulate(number, partials)
			if t.yieldsRegisters(number) {
				add = inOneVector(add)
			}
			return t.visit(number, add)
		}), t.normalise(t.sums))
	}
	if t.config.TurnsY() {
		body = append(body, t.freeRegisters(reductions, partials)...)
	}
	if t.Along {
		return append(body, t.finishRows(number, partials, slots)...)
	}
	return append(body, t.share(number, partials)...)
}

// finishRows finishes the reductions of a sweep along the rows from each lane's part of them.
func (t *tile) finishRows(number int, partials []*ir.Buffer, slots span) (body stmts) {
	var folded []*ir.Buffer
	for i, r := range t.sweeps[number].Reductions {
		folding, array := t.foldLanes(r, partials[i], slots, t.MaySkipNaN(number))
		body, folded = append(body, folding...), append(folded, array)
	}
	return append(body, t.share(number, folded)...)
}

// oneVector is the first vector of a step along the rows.
func (t *tile) oneVector() span {
	slots := span{t.x, zero, zero, false}
	slots.Tile = 1
	return slots
}

// share finishes the reductions of a sweep from each thread's part of them.
func (t *tile) share(number int, partials []*ir.Buffer) stmts {
	reductions := t.sweeps[number].Reductions
	for i, r := range reductions {
		t.results[r.Result], t.everywhere[r.Result] = partials[i], partials[i]
	}
	if len(t.sharers) == 0 {
		return nil
	}
	body := t.exchange(reductions, "_total", true, t.results)
	if t.neededByAll(number) {
		body = append(body, t.exchange(reductions, "_shared", false, t.everywhere)...)
	}
	return body
}

func (t *tile) accumulators(reductions []fuse.Reduction, slots span) (allocations stmts, arrays []*ir.Buffer) {
	for _, r := range reductions {
		array := t.array(r.Result.Name+"_acc", r.Result, slots)
		allocations, arrays = append(allocations, &ir.Alloc{Buffer: array}), append(arrays, array)
	}
	return allocations, arrays
}

func (t *tile) reset(reductions []fuse.Reduction, arrays []*ir.Buffer, slots span) stmts {
	return t.entries(slots, func(row, col element) (body stmts) {
		for i, r := range reductions {
			body = append(body, store(arrays[i].At(row.slot, col.slot), fuse.Identity(r.Fold, r.Result.Elem)))
		}
		return body
	})
}

func (t *tile) accumulate(number int, arrays []*ir.Buffer) func(cell) stmts {
	return t.accumulatePart(number, t.sweeps[number], arrays)
}

// dotsInTurn makes a step of one of the few rows for the whole tile before that of the next. Only the tile's vectors then wait in registers.
func (t *tile) dotsInTurn(arrays []*ir.Buffer, at point, cols span) stmts {
	body, part := t.prefetch(0, at, cols), t.sweeps[0]
	for i := range arrays {
		part.Phase = &fuse.Phase{Inner: part.Inner, Reductions: t.sweeps[0].Reductions[i : i+1]}
		body = append(body, t.eachCell(at, cols, zero, ir.True, t.accumulatePart(0, part, arrays[i:]))...)
	}
	return body
}

// accumulatePart is accumulate for a sweep that has some of the reductions of that number.
func (t *tile) accumulatePart(number int, sweep schedule.Sweep, arrays []*ir.Buffer) func(cell) stmts {
	skipsNaN := t.MaySkipNaN(number)
	return func(c cell) stmts {
		body, values := t.evaluate(number, c, t.everywhere, withPlaces(sweep))
		for i, r := range sweep.Reductions {
			into := arrays[i].At(c.row.slot, c.col.slot)
			if skipsNaN {
				body, values[i] = bind(body, "term", values[i])
				body = append(body, store(into, fuse.Greater(into.Load(), values[i])))
			} else if t.skew != nil {
				// This way round a mask covers the whole sum and not the term, so products are fused at a row's ends as in its middle.
				body = append(body, store(into, ir.Apply(r.Fold, values[i], into.Load())))
			} else {
				body = append(body, fold(r.Fold, into, values[i]))
			}
		}
		// A staged copy has zeros past the end of an axis, and what they yield is never stored.
		if !t.Contraction || !t.GPU || t.running != nil || t.readsGlobal(t.Y) {
			c.valid = ir.All(c.valid, c.row.valid)
		}
		if !t.Contraction && !t.slidesDown(number) || t.readsGlobal(t.X) {
			c.valid = ir.All(c.valid, c.col.valid)
		}
		return when(c.valid, append(body, t.storeAll(sweep, c, values)...))
	}
}

// sumStep adds up one step by itself, and then onto one vector of totals.
func (t *tile) sumStep(number int, totals []*ir.Buffer, at point, cols span) stmts {
	body, sums := t.accumulators(t.sweeps[number].Reductions, t.oneVector())
	eachSum := func(do func(sum, total ir.Access) ir.Stmt) stmts {
		return t.entries(t.oneVector(), func(row, col element) (body stmts) {
			for i := range sums {
				body = append(body, do(sums[i].At(row.slot, col.slot), totals[i].At(row.slot, col.slot)))
			}
			return body
		})
	}
	// Adding to -0 changes nothing, so the C compiler leaves that out.
	return slices.Concat(body, eachSum(func(sum, _ ir.Access) ir.Stmt { return store(sum, ir.Float(sum.Buffer.Elem, math.Copysign(0, -1))) }),
		t.cells(number, at, cols, zero, ir.True, inOneVector(t.accumulate(number, sums))),
		eachSum(func(sum, total ir.Access) ir.Stmt { return fold(ir.Add, total, sum.Load()) }))
}

// inOneVector has all vectors of a step share their accumulator.
func inOneVector(accumulate func(cell) stmts) func(cell) stmts {
	return func(c cell) stmts {
		c.col.slot = c.col.lane
		return accumulate(c)
	}
}

// yieldsRegisters reports whether a maximum is found while the row before has its exponentials summed. Their constants need the registers.
func (t *tile) yieldsRegisters(number int) bool {
	return t.behind != nil && number+1 == t.LastAlong() && t.MaySkipNaN(number)
}

func fold(op ir.Op, into ir.Access, value *ir.Expr) ir.Stmt {
	return store(into, ir.Apply(op, into.Load(), value))
}

// exchange reduces or broadcasts every entry of the results in one collective, and notes the new arrays in into.
func (t *tile) exchange(reductions []fuse.Reduction, suffix string, reducing bool, into map[*ir.Buffer]*ir.Buffer) (body stmts) {
	collective := &ir.Collective{Over: t.sharers}
	for _, r := range reductions {
		from, to := t.results[r.Result], t.array(r.Result.Name+suffix, r.Result, t.cols)
		body, into[r.Result] = append(body, &ir.Alloc{Buffer: to}), to
		for row := range t.rows.Tile {
			for slot := range t.cols.Tile * t.cols.Lanes {
				part := ir.Part{To: to.At(ir.Int(row), ir.Int(slot)), Value: from.At(ir.Int(row), ir.Int(slot)).Load()}
				if reducing {
					part.Fold = r.Fold
				}
				collective.Parts = append(collective.Parts, part)
			}
		}
	}
	return append(body, collective)
}

// neededByAll reports whether a later sweep that all threads take part in reads a result of this one.
func (t *tile) neededByAll(number int) bool {
	return slices.ContainsFunc(t.sweeps[number+1:], func(later schedule.Sweep) bool {
		isEpilogue := len(later.Inner) == 0 && len(later.Stores) > 0
		return !isEpilogue && later.Reads(t.sweeps[number].Reductions...)
	})
}
