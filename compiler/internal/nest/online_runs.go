package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// runElements of a tile stay in the first-level cache, beside as many again that are on their way.
const runElements = 2048

// reduceInRuns is reduceOnline for a CPU. It finds each lane's maximum over a run of the row, and sums that run while it is in the cache.
func (t *tile) reduceInRuns(number int) stmts {
	both := slices.Concat(t.sweeps[number].Reductions, t.sweeps[number+1].Reductions)
	lanes := t.oneVector()
	body, arrays := t.accumulators(both, lanes)
	tops, totals := arrays[0], arrays[1]

	row := t.alongRow(number)
	length := max(runElements/(row.Step()*t.rows.Tile), 1)
	run := func(first, count *ir.Expr) stmts {
		if count.IsInt(0) {
			return nil
		}
		return t.absorbRun(number, tops, totals, func(visit func(span) stmts) stmts {
			return unrolled(row.axis.Var.Name+"_step", count, row.unroll, func(i *ir.Expr) stmts {
				step := plus(first, i)
				return stmts{&ir.Block{Body: visit(row.whole(step, step))}}
			})
		})
	}
	row.runner = &runner{func(count *ir.Expr, _ func(*ir.Expr) stmts) stmts {
		runs := by(ir.FloorDiv, count, length)
		return append(loop("run", ir.Serial, runs, func(i *ir.Expr) stmts { return run(horner(i, length, zero), ir.Int(length)) }),
			run(horner(runs, length, zero), by(ir.Mod, count, length))...)
	}}
	body = slices.Concat(body, t.reset(both, arrays, lanes), row.sweep(func(end span) stmts {
		return t.absorbRun(number, tops, totals, func(visit func(span) stmts) stmts { return stmts{&ir.Block{Body: visit(end)}} })
	}))

	return slices.Concat(body, t.finishRows(number, arrays[:1], lanes), t.rebase(number, tops, totals, lanes), t.finishRows(number+1, arrays[1:], lanes))
}

// absorbRun brings each lane's maximum and total up to date with the steps of one run. The run has a sum of its own:
// along a slowly rising row all terms are nearly 1, and adding those to a large total would round the same way each time.
func (t *tile) absorbRun(number int, tops, totals *ir.Buffer, steps func(visit func(span) stmts) stmts) stmts {
	greatest, sum := t.sweeps[number].Reductions, t.sweeps[number+1].Reductions
	lanes, slots := t.oneVector(), span{t.x, zero, zero, false}
	highsRoom, highs := t.accumulators(greatest, slots)
	sumsRoom, sums := t.accumulators(sum, lanes)
	shifts := t.array("shift", tops, lanes)
	summing := *t
	summing.inLanes = map[*ir.Buffer]*ir.Buffer{greatest[0].Result: shifts}
	return stmts{&ir.Block{Body: slices.Concat(highsRoom, sumsRoom, stmts{&ir.Alloc{Buffer: shifts}},
		t.reset(greatest, highs, slots), t.reset(sum, sums, lanes),
		steps(func(cols span) stmts { return t.cells(number, t.at, cols, zero, ir.True, t.accumulate(number, highs)) }),
		t.entries(lanes, func(row, col element) stmts {
			top, shift := tops.At(row.slot, col.slot), shifts.At(row.slot, col.slot)
			body, before := bind(nil, "before", top.Load())
			for entry := range slots.Tile {
				body = append(body, fold(ir.Max, top, highs[0].At(row.slot, slots.at(ir.Int(entry), col.lane).slot).Load()))
			}
			return append(body, store(shift, shiftFor(top.Load())), fold(ir.Mul, totals.At(row.slot, col.slot), decay(before, shift.Load())))
		}),
		steps(func(cols span) stmts { return summing.sumStep(number+1, sums, t.at, cols) }),
		t.entries(lanes, func(row, col element) stmts {
			return stmts{fold(ir.Add, totals.At(row.slot, col.slot), sums[0].At(row.slot, col.slot).Load())}
		}))}}
}
