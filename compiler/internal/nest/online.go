package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// reduceOnline computes a row's maximum and the sum of exponentials after it in one sweep. Each
// thread sums relative to its own greatest term so far, and rescales whenever that grows.
func (t *tile) reduceOnline(number int) stmts {
	greatest, sum := t.sweeps[number].Reductions, t.sweeps[number+1].Reductions
	both := slices.Concat(greatest, sum)
	body, arrays := t.accumulators(both, single())
	tops, totals := arrays[0], arrays[1]
	body = slices.Concat(body, t.reset(both, arrays, single()), t.alongRow(number).sweep(func(cols span) stmts {
		terms := t.array("terms", tops, cols)
		return slices.Concat(stmts{&ir.Alloc{Buffer: terms}},
			t.reset(greatest, []*ir.Buffer{terms}, cols), // one past the end weighs nothing
			t.cells(number, t.at, cols, zero, ir.True, func(c cell) stmts {
				bindings, values := t.evaluate(number, c, t.everywhere, t.sweeps[number].Values())
				return when(ir.All(c.row.valid, c.col.valid), append(bindings, store(terms.At(c.row.slot, c.col.slot), values[0])))
			}),
			t.rows.each(func(row element) stmts {
				return absorb(tops.At(row.slot, zero), totals.At(row.slot, zero), cols, func(col element) *ir.Expr {
					return terms.At(row.slot, col.slot).Load()
				})
			}))
	}))
	return slices.Concat(body, t.share(number, arrays[:1]), t.rebase(number, tops, totals, single()), t.share(number+1, arrays[1:]))
}

// rebase makes each total relative to the maximum of its whole row. An empty row has none.
func (t *tile) rebase(number int, tops, totals *ir.Buffer, slots span) stmts {
	sweep := t.sweeps[number]
	return when(tidy(less(zero, sweep.Main.Extent)), t.entries(slots, func(row, col element) stmts {
		top := t.everywhere[sweep.Reductions[0].Result].At(row.slot, zero).Load()
		return stmts{fold(ir.Mul, totals.At(row.slot, col.slot), decay(tops.At(row.slot, col.slot).Load(), top))}
	}))
}

// absorb brings a running maximum and total up to date with the terms of one step.
func absorb(top, total ir.Access, cols span, term func(element) *ir.Expr) stmts {
	body, before := bind(nil, "before", top.Load())
	body = append(body, cols.each(func(col element) stmts { return stmts{fold(ir.Max, top, term(col))} })...)
	body, shift := bind(body, "shift", shiftFor(top.Load()))
	body = append(body, fold(ir.Mul, total, decay(before, shift)))
	return append(body, cols.each(func(col element) stmts { return stmts{fold(ir.Add, total, decay(term(col), shift))} })...)
}

// shiftFor is what to take off terms whose greatest is top. While all are masked out, infinity less infinity would be NaN.
func shiftFor(top *ir.Expr) *ir.Expr {
	elem := top.Type.Elem
	return ir.Apply(ir.Select, ir.Apply(ir.Eq, top, fuse.Identity(ir.Max, elem)), ir.Number(elem, 0), top)
}

func decay(term, top *ir.Expr) *ir.Expr { return ir.Apply(ir.Decay, ir.Apply(ir.Gap, term, top)) }
