package nest

import "github.com/autotune/autotune/compiler/internal/ir"

// sweepBands is sweep for an axis that is cut into a band for each entry of the tile. A step takes the same row of every band,
// so each entry goes on through memory from where it was. The last block also takes the rows after the bands, one at a time.
func (c cursor) sweepBands(body func(span) stmts) stmts {
	height := c.bandHeight()
	first := horner(c.block, c.Steps, zero)
	count := tidy(ir.Apply(ir.Max, ir.Apply(ir.Min, minus(height, first), ir.Int(c.Steps)), zero))
	steps := c.repeat(count, func(step *ir.Expr) stmts { return body(c.whole(step, plus(first, step))) })

	alone, banded := c, horner(height, c.Tile, zero)
	alone.Tile, alone.Band = 1, 0
	rest := loop("rest", ir.Serial, tidy(minus(c.axis.Extent, banded)), func(row *ir.Expr) stmts {
		return body(span{alone, zero, plus(banded, row), false})
	})
	return append(steps, when(equal(plus(c.block, ir.Int(1)), c.blocks()), rest)...)
}

// bandHeight is the largest odd multiple of Band rows that fits. Bands that lie
// a power of two apart compete for the same places in the cache, and take twice as long.
func (c cursor) bandHeight() *ir.Expr {
	pairs := by(ir.FloorDiv, minus(by(ir.FloorDiv, c.axis.Extent, c.Tile*c.Band), ir.Int(1)), 2)
	return horner(tidy(ir.Apply(ir.Max, horner(pairs, 2, ir.Int(1)), zero)), c.Band, zero)
}

// sweepSpread is sweep for an axis that is cut into a band for each step, so that the next block goes on from every one of them.
// It leaves out what lies after the bands.
func (c cursor) sweepSpread(body func(span) stmts) stmts {
	height := by(ir.FloorDiv, c.axis.Extent, c.Steps)
	return loop(c.axis.Var.Name+"_step", ir.Unrolled, ir.Int(c.Steps), func(step *ir.Expr) stmts {
		return body(span{c, step, plus(c.block, ir.Apply(ir.Mul, step, height)), false})
	})
}
