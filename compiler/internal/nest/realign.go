package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// shiftedRow is one row of one store, whose results lie skew elements past the cache lines that they stream to.
type shiftedRow struct {
	store      int
	slot       *ir.Expr // of the row within the tile
	to         *ir.Buffer
	line, skew *ir.Expr   // line is where the first of those starts
	last       *ir.Buffer // the vector before, whose last lanes are yet to be stored
}

// sweepShifted visits the steps along X where they lie, so that their loads stay aligned. Each
// cache line of results is put together from two neighbouring vectors, and only those at the ends are stored under masks.
func (b *builder) sweepShifted(at point, rows span, body func(*tile) stmts) stmts {
	c, stores := b.x, b.sweeps[0].Stores
	c.Streams = false // a step must follow the one before
	first, end := c.bounds()
	out, end := bind(nil, "end", tidy(end))
	var shifted []shiftedRow
	for i, s := range stores {
		for entry := range rows.Tile {
			row := rows.at(ir.Int(entry), zero)
			bindings, index := at.with(b.Y, row.index).with(c.axis, first).compute(nil, s.To.Index[0])
			r := shiftedRow{store: i, slot: row.slot, to: s.To.Buffer, last: ir.NewBuffer("last", s.To.Buffer.Elem, ir.Private, ir.Int(c.Lanes))}
			out, r.skew = bind(append(out, bindings...), "skew", by(ir.Mod, index[0], c.Lanes))
			r.line = horner(by(ir.FloorDiv, index[0], c.Lanes), c.Lanes, zero)
			out = append(out, &ir.Alloc{Buffer: r.last}, store(r.carried(), ir.Widen(ir.Number(r.to.Elem, 0), int(c.Lanes))))
			shifted = append(shifted, r)
		}
		out = append(out, b.prefetchEnd(s.To, at, c, rows, end)...)
	}
	steps, done := c.wholeLines(first, end, c.Lanes, func(cols span) (step stmts) {
		t := b.newTile(at, rows, cols)
		for _, s := range stores {
			results := t.array("results", s.To.Buffer, cols)
			step, t.unshifted = append(step, &ir.Alloc{Buffer: results}), append(t.unshifted, results)
		}
		step = append(step, body(t)...)
		for _, r := range shifted {
			for entry := range cols.Tile {
				step = append(step, b.put(r, horner(ir.Int(entry), c.Lanes, minus(cols.origin, first)), cols.vector(t.unshifted[r.store], r.slot, entry).Load())...)
			}
		}
		return step
	})
	out = append(out, steps...)
	for _, r := range shifted {
		out = append(out, when(tidy(less(first, done)), r.storeUnder(less(r.lanes(), r.skews()), minus(done, first), r.carried().Load()))...)
	}
	return stmts{&ir.Block{Body: slices.Concat(out, c.masked(done, end, func(cols span) stmts { return body(b.newTile(at, rows, cols)) }))}}
}

// put stores the line that a vector of results completes, so many elements into the row.
func (b *builder) put(r shiftedRow, offset, results *ir.Expr) stmts {
	whole := b.storeVectors(r.lineAt(offset), r.joined(results), r.slot)
	head := r.storeUnder(ir.Apply(ir.Le, r.skews(), r.lanes()), offset, results)
	return append(choose(equal(offset, zero), head, whole), store(r.carried(), results))
}

func (r shiftedRow) storeUnder(mask, offset, results *ir.Expr) stmts {
	to := r.lineAt(offset)
	to.Mask = mask
	return stmts{store(to, r.joined(results))}
}

func (r shiftedRow) joined(results *ir.Expr) *ir.Expr {
	return ir.Apply(ir.Funnel, r.carried().Load(), results, r.skew)
}

func (r shiftedRow) width() int { return cacheLine / r.to.Elem.Bytes() }

func (r shiftedRow) carried() ir.Access { return lanesAt(r.last, zero, r.width()) }

func (r shiftedRow) lineAt(offset *ir.Expr) ir.Access {
	return lanesAt(r.to, plus(r.line, offset), r.width())
}

func (r shiftedRow) skews() *ir.Expr { return ir.Widen(r.skew, r.width()) }

func (r shiftedRow) lanes() *ir.Expr { return ir.LaneNumbers(r.width()) }
