package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// findSkew works out how far past the start of a vector the tile's first row lies, if rows are realigned.
func (t *tile) findSkew() (body stmts) {
	if !t.RealignsRows(t.config) {
		return nil
	}
	body, index := t.at.with(t.Y, t.rows.origin).with(t.X, zero).compute(nil, t.RowLoad.Args[0])
	body, t.skew = bind(body, "skew", by(ir.Mod, index[0], t.x.Lanes))
	return body
}

// sweepSkewed is sweep for steps that start skew elements early. The first has no elements in those lanes, and the last may take one more vector.
// Every term still meets the same others in its accumulator, which is only moved round by skew, so equal rows give equal results.
func (c cursor) sweepSkewed(body func(span) stmts) stmts {
	at := func(step *ir.Expr, partial bool) span {
		return span{c, step, horner(step, c.Step(), minus(zero, c.skew)), partial}
	}
	whole := tidy(ir.Apply(ir.Max, by(ir.FloorDiv, c.axis.Extent, c.Step()), ir.Int(1)))
	first := at(zero, c.axis.Extent.Op != ir.Const || c.axis.Size < c.Step())
	first.opens = true
	out := slices.Concat(stmts{&ir.Block{Body: body(first)}},
		c.repeat(minus(whole, ir.Int(1)), func(step *ir.Expr) stmts { return body(at(plus(step, ir.Int(1)), false)) }))

	vectors := c.Tile + 1
	if rest, ok := horner(whole, -c.Step(), c.axis.Extent).ConstInt(); ok {
		vectors = (rest + 2*(c.Lanes-1)) / c.Lanes
	}
	for done := int64(0); done < vectors; done += c.Tile {
		end := at(plus(whole, ir.Int(done/c.Tile)), true)
		end.Tile = min(c.Tile, vectors-done)
		out = append(out, &ir.Block{Body: body(end)})
	}
	return out
}
