package nest

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// unmaskedTerms has sweep take a run of K without the steps at its ends that are masked for all of the tile.
func (t *tile) unmaskedTerms(number int, at point, run cursor, sweep func(cursor) stmts) stmts {
	if number > 0 || !t.skipsRuns() || t.Scores != nil || t.Contraction && t.maySkip == nil {
		return sweep(run)
	}
	first, last := t.cols.at(zero, zero).index, t.cols.at(ir.Int(t.cols.Tile-1), ir.Int(t.cols.Lanes-1)).index
	at = at.knowing(t.Mask.FirstColumn.Ref(), first).knowing(t.Mask.LastColumn.Ref(), last)
	end := minus(t.K().Extent, ir.Int(1))
	var out stmts
	from, to := t.K().Extent, zero // an index variable is never negative
	widen := func(at point, may, firstRow *ir.Expr, rows int64) {
		bound := func(op ir.Op, plain *ir.Expr, bounds []*ir.Expr) *ir.Expr {
			return tidy(ir.Apply(ir.Select, may, t.tightest(op, plain, bounds, at, firstRow, rows), plain))
		}
		low, high := bound(ir.Max, zero, t.Mask.From), bound(ir.Min, end, t.Mask.To)
		out, from = bind(out, "first_term", tidy(ir.Apply(ir.Min, from, low)))
		out, to = bind(out, "end_of_terms", tidy(ir.Apply(ir.Max, to, plus(high, ir.Int(1)))))
	}
	if t.Contraction {
		widen(at, t.maySkip, t.rows.origin, t.y.Step())
	}
	for entry := int64(0); !t.Contraction && entry < t.rows.Tile; entry++ {
		row := t.rows.at(ir.Int(entry), zero).index
		here := at.with(t.Y, tidy(ir.Apply(ir.Min, row, minus(t.Y.Extent, ir.Int(1)))))
		widen(here, t.assumed(here, ir.True), row, 1)
	}
	run.since, run.until = from, to
	// The data that bounds the terms was never validated for a kernel that has none.
	return when(tidy(less(zero, t.K().Extent)), stmts{&ir.Block{Body: append(out, sweep(run)...)}})
}
