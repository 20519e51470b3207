package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// sweepAligned is c.sweep for one row of stores, or for bands that start alike. Streaming stores must be aligned, so
// where rows start anywhere, it does the ends under masks and whole cache lines between.
func (b *builder) sweepAligned(c cursor, stores []fuse.Store, at point, rows span, body func(span) stmts) stmts {
	if len(stores) == 0 || b.config[schedule.Stream] == 0 || c.Lanes == 1 || rows.Tile > 1 && rows.Band == 0 || b.Chunk(b.config) > 0 {
		return c.sweep(body)
	}
	to := stores[0].To
	first, end := c.bounds()
	bindings, index := at.with(b.Y, rows.origin).with(c.axis, first).compute(nil, to.Index[0])
	skewed := b.Skew(b.config) > 0
	if !runsAlong(to, c.axis) || len(bindings) > 0 || !skewed && (*prove.Scope)(nil).Divisible(index[0], c.Lanes) {
		return c.sweep(body)
	}
	line := cacheLine / int64(to.Buffer.Elem.Bytes())
	bindings, start := bind(bindings, "aligned", plus(first, horner(ceilDiv(index[0], line), line, minus(zero, index[0]))))
	if skewed {
		end = ir.Apply(ir.Min, plus(start, ir.Int(c.Steps*c.Step())), c.axis.Extent)
	}
	bindings, end = bind(bindings, "end", tidy(end))
	head := c.masked(first, ir.Apply(ir.Min, start, end), body)
	if skewed {
		head = when(equal(c.block, zero), head) // any other is the end of the block before
	} else {
		head = append(b.prefetchEnd(to, at, c, rows, end), head...)
	}
	steps, done := c.wholeLines(start, end, line, body)
	rest := append(steps, c.masked(done, end, body)...)
	if skewed && b.Strip(b.config) > 0 { // a strip's rows are so short that counting their steps would be a quarter of the work
		whole := loop(c.axis.Var.Name+"_step", ir.Unrolled, ir.Int(c.Steps), func(i *ir.Expr) stmts { return body(span{c, i, horner(i, c.Step(), start), false}) })
		rest = choose(tidy(less(plus(first, ir.Int(c.Steps*c.Step()+line)), c.axis.Extent)), whole, rest)
	}
	return stmts{&ir.Block{Body: slices.Concat(bindings, head, rest)}}
}

// runsAlong reports whether neighbours along an axis are neighbours in a flat buffer.
func runsAlong(to ir.Access, axis fuse.Axis) bool {
	slope, _, linear := prove.Linear(to.Index[0]).Split(axis.Var)
	return linear && slope.Expr().IsInt(1)
}

// bounds gives the part of the axis that a CPU's task has.
func (c cursor) bounds() (first, end *ir.Expr) {
	if c.Steps == 0 {
		return zero, c.axis.Extent
	}
	return c.blockOrigin(), ir.Apply(ir.Min, plus(c.blockOrigin(), ir.Int(c.Steps*c.Step())), c.axis.Extent)
}

// wholeLines visits whole steps from start, and what is left before end line by line, if a step is longer than that.
func (c cursor) wholeLines(start, end *ir.Expr, line int64, body func(span) stmts) (out stmts, done *ir.Expr) {
	lines := c
	lines.Tile, done = min(c.Tile, max(line/c.Lanes, 1)), start
	for _, run := range slices.Compact([]cursor{c, lines}) {
		var steps *ir.Expr
		from := done
		out, steps = bind(out, "steps", by(ir.FloorDiv, ir.Apply(ir.Max, minus(end, from), zero), run.Step()))
		if run != c {
			run.unroll, run.runner = 1, nil
		}
		out = append(out, run.repeat(steps, func(step *ir.Expr) stmts { return body(span{run, step, horner(step, run.Step(), from), false}) })...)
		done = horner(steps, run.Step(), from)
	}
	return out, done
}

// masked visits the elements between from and limit, one vector at a time.
func (c cursor) masked(from, limit *ir.Expr, body func(span) stmts) stmts {
	c.Tile, c.axis.Extent = 1, limit
	return loop("edge", ir.Serial, ceilDiv(minus(limit, from), c.Lanes), func(i *ir.Expr) stmts {
		return body(span{c, zero, horner(i, c.Lanes, from), true})
	})
}

// prefetchEnd asks for the line in which the next row's stores end. That one cannot
// stream, and while it missed the cache every store behind it would wait.
func (b *builder) prefetchEnd(to ir.Access, at point, c cursor, rows span, end *ir.Expr) stmts {
	return rows.each(func(row element) stmts {
		bindings, index := at.with(b.Y, plus(row.index, ir.Int(1))).with(c.axis, end).compute(nil, to.Index[0])
		if len(bindings) > 0 || index[0].ReadsMemory() {
			return nil
		}
		return stmts{&ir.Prefetch{From: to.Buffer.At(index[0])}}
	})
}

// inTurns calls body with b, or if the results of a sweep stream in turn, with a builder for each of them alone.
func (b *builder) inTurns(number int, body func(b *builder, last bool) stmts) (out stmts) {
	if !b.StreamsInTurn(number, b.config) {
		return body(b, true)
	}
	sweep := b.sweeps[number]
	for i := range sweep.Stores {
		alone := *b
		alone.sweeps = slices.Clone(b.sweeps)
		alone.sweeps[number].Phase = &fuse.Phase{Inner: sweep.Inner, Stores: sweep.Stores[i : i+1]}
		out = append(out, body(&alone, i == len(sweep.Stores)-1)...)
	}
	return out
}
