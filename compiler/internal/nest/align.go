package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// sweepAligned is c.sweep for one row of stores. Streaming stores must be aligned, so
// where rows start anywhere, it does the ends under masks and whole cache lines between.
func (b *builder) sweepAligned(c cursor, stores []fuse.Store, at point, rows span, body func(span) stmts) stmts {
	if len(stores) == 0 || b.config[schedule.Stream] == 0 || c.Lanes == 1 || rows.Tile > 1 || len(b.copies) > 0 {
		return c.sweep(body)
	}
	to, first, end := stores[0].To, zero, c.axis.Extent
	if c.Steps > 0 {
		first = horner(c.block, c.Steps*c.Step(), zero)
		end = ir.Apply(ir.Min, plus(first, ir.Int(c.Steps*c.Step())), end)
	}
	slope, _, linear := prove.Linear(to.Index[0]).Split(c.axis.Var)
	bindings, index := at.with(b.Y, rows.origin).with(c.axis, first).compute(nil, to.Index[0])
	if !linear || !slope.Expr().IsInt(1) || len(bindings) > 0 || (*prove.Scope)(nil).Divisible(index[0], c.Lanes) {
		return c.sweep(body)
	}
	line := cacheLine / int64(to.Buffer.Elem.Bytes())
	bindings, end = bind(bindings, "end", tidy(end))
	bindings, start := bind(bindings, "aligned", plus(first, horner(ceilDiv(index[0], line), line, minus(zero, index[0]))))
	bindings, steps := bind(bindings, "steps", by(ir.FloorDiv, ir.Apply(ir.Max, minus(end, start), zero), c.Step()))
	masked := func(from, limit *ir.Expr) stmts {
		edge := c
		edge.Tile, edge.axis.Extent = 1, limit
		return loop("edge", ir.Serial, ceilDiv(minus(limit, from), c.Lanes), func(i *ir.Expr) stmts {
			return body(span{edge, zero, horner(i, c.Lanes, from), true})
		})
	}
	whole := unrolled(c.axis.Var.Name+"_step", steps, c.unroll, func(step *ir.Expr) stmts {
		return body(span{c, step, horner(step, c.Step(), start), false})
	})
	return stmts{&ir.Block{Body: slices.Concat(bindings, masked(first, ir.Apply(ir.Min, start, end)), whole, masked(horner(steps, c.Step(), start), end))}}
}
