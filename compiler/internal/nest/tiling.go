package nest

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// cursor is a tiled axis as one thread of one block sees it.
type cursor struct {
	schedule.Tiling
	axis          fuse.Axis
	block, thread *ir.Expr
	unroll        int64
	adjacent      bool // a thread's tile is one run of the axis, and not interleaved with other threads'
	fullTiles     bool // the last step keeps the entries that lie beyond the axis
	spread        bool // each step of a block is in a band of its own
	runner        *runner
	until         *ir.Expr // steps that start here or later are left out; may be nil
	since         *ir.Expr // and so are those that end before this; may be nil
	skew          *ir.Expr // steps start so many elements early; may be nil
	backsUp       bool     // a vector that would pass the end of the axis starts early, and does some elements again
	opens         bool     // this step may start before the axis
}

// runner visits the whole steps of a sweep in place of a plain loop.
type runner struct {
	run func(count *ir.Expr, visit func(step *ir.Expr) stmts) stmts
}

func newCursor(t schedule.Tiling, axis fuse.Axis) cursor {
	return cursor{Tiling: t, axis: axis, block: zero, thread: zero, unroll: 1}
}

// span is one step of a cursor.
type span struct {
	cursor
	step    *ir.Expr // within the block
	origin  *ir.Expr // the index of its first element
	partial bool     // it may reach past the end of the axis
}

// element is one entry of a thread's tile along an axis.
type element struct {
	index      *ir.Expr // along the axis
	step       *ir.Expr // of its span, within the block
	offset     *ir.Expr // from the origin of its span
	slot       *ir.Expr // within the thread's tile
	lane       *ir.Expr
	valid      *ir.Expr
	vectorised bool
}

// sweep visits the block's whole steps, which need no guard, and then the partial step at the end of the axis, if it has that.
func (c cursor) sweep(body func(span) stmts) stmts {
	if c.Band > 0 {
		return c.sweepBands(body)
	}
	if c.skew != nil {
		return c.sweepSkewed(body)
	}
	if c.spread {
		return c.sweepSpread(body)
	}
	whole := by(ir.FloorDiv, c.axis.Extent, c.Step())
	first, apart, count, ownsEnd := zero, ir.Int(1), whole, ir.True
	if c.Strided && c.Steps > 1 {
		first, apart = c.block, tidy(ir.Apply(ir.Max, c.blocks(), ir.Int(1)))
		count, ownsEnd = c.stridedShare(whole, apart), equal(c.block, ir.Apply(ir.Mod, whole, apart))
	} else if c.Steps > 0 {
		first = horner(c.block, c.Steps, zero)
		count, ownsEnd = c.share(whole), equal(c.block, by(ir.FloorDiv, whole, c.Steps))
	}
	visit := func(step *ir.Expr) stmts {
		return body(c.whole(step, plus(first, ir.Apply(ir.Mul, step, apart))))
	}
	var out stmts
	switch {
	case whole.IsInt(0):
	case c.until != nil && apart.IsInt(1):
		needed := minus(ceilDiv(c.until, c.Step()), first)
		out, count = bind(nil, "needed", tidy(ir.Apply(ir.Max, ir.Apply(ir.Min, count, needed), zero)))
		skipped := zero
		if c.since != nil && !c.since.IsInt(0) {
			out, skipped = bind(out, "skipped", tidy(ir.Apply(ir.Min, ir.Apply(ir.Max, minus(by(ir.FloorDiv, c.since, c.Step()), first), zero), count)))
		}
		out = append(out, c.repeat(minus(count, skipped), func(step *ir.Expr) stmts { return visit(plus(step, skipped)) })...)
	case c.Steps == 1 && !count.IsInt(1):
		out = when(less(c.block, whole), visit(zero))
	default:
		out = c.repeat(count, visit)
	}
	rest := by(ir.Mod, c.axis.Extent, c.Step())
	if rest.IsInt(0) {
		return out
	}
	end := span{c, whole, horner(whole, c.Step(), zero), true}
	if c.Steps > 0 {
		end.step = by(ir.Mod, whole, c.Steps)
	}
	if c.until != nil {
		ownsEnd = ir.All(ownsEnd, less(end.origin, c.until))
	}
	if n, ok := rest.ConstInt(); ok && (!c.adjacent || c.Threads == 1) && !c.fullTiles {
		end.Tile = (n-1)/(c.Threads*c.Lanes) + 1
	}
	return append(out, when(ir.All(ownsEnd, tidy(less(zero, rest))), stmts{&ir.Block{Body: body(end)}})...)
}

// whole is the span of a whole step, which has one number within its block and another along the axis.
func (c cursor) whole(step, along *ir.Expr) span {
	if c.Band > 0 {
		return span{c, step, along, false}
	}
	return span{c, step, horner(along, c.Step(), zero), false}
}

// repeat visits count steps, unrolled. With Streams, the copies work through separate parts of them.
func (c cursor) repeat(count *ir.Expr, visit func(step *ir.Expr) stmts) stmts {
	if c.runner != nil {
		return c.runner.run(count, visit)
	}
	name := c.axis.Var.Name + "_step"
	if !c.Streams || c.unroll == 1 {
		return unrolled(name, count, c.unroll, visit)
	}
	trips, rest := by(ir.FloorDiv, count, c.unroll), by(ir.Mod, count, c.unroll)
	if c.Page > 1 {
		trips = c.spreadOverPage(trips)
		rest = tidy(horner(trips, -c.unroll, count))
	}
	return inCopies(name, trips, rest, c.unroll, func(trip, i *ir.Expr) *ir.Expr { return plus(ir.Apply(ir.Mul, i, trips), trip) }, visit)
}

// spreadOverPage shortens streams of so many steps until their streamed stores start evenly spaced within a page.
func (c cursor) spreadOverPage(steps *ir.Expr) *ir.Expr {
	apart := ir.Int(max(c.Page/c.unroll, 1))
	spread := horner(by(ir.FloorDiv, minus(steps, apart), c.Page), c.Page, apart)
	return tidy(ir.Apply(ir.Max, spread, ir.Apply(ir.Min, steps, apart)))
}

// guarded visits all of the block's steps with one body, which has guards unless every step is whole.
func (c cursor) guarded(body func(span) stmts) stmts {
	count := ir.Int(1)
	if c.Steps > 1 {
		count = c.share(ceilDiv(c.axis.Extent, c.Step()))
	}
	return loop(c.axis.Var.Name+"_step", ir.Serial, count, func(step *ir.Expr) stmts {
		return body(span{c, step, horner(horner(c.block, c.Steps, step), c.Step(), zero), !divides(c.Step(), c.axis)})
	})
}

// stridedShare is share for blocks that take turns.
func (c cursor) stridedShare(steps, blocks *ir.Expr) *ir.Expr {
	return tidy(ir.Apply(ir.FloorDiv, minus(plus(steps, blocks), plus(c.block, ir.Int(1))), blocks))
}

// share is how many of the axis's first steps belong to this block.
func (c cursor) share(steps *ir.Expr) *ir.Expr {
	if c.Steps == 0 {
		return steps
	}
	if divides(c.Steps*c.Step(), c.axis) {
		return ir.Int(c.Steps)
	}
	return tidy(ir.Apply(ir.Min, minus(steps, horner(c.block, c.Steps, zero)), ir.Int(c.Steps)))
}

// divides reports whether the axis is whole pieces of n elements. A symbolic one may be empty, and so is not.
func divides(n int64, axis fuse.Axis) bool {
	return axis.Extent.Op == ir.Const && axis.Extent.Int%n == 0
}

// blockOrigin is the index of the block's first element.
func (c cursor) blockOrigin() *ir.Expr { return horner(c.block, c.Steps*c.Step(), zero) }

// blocks is the number of blocks along the axis.
func (c cursor) blocks() *ir.Expr {
	if c.Steps == 0 {
		return ir.Int(1)
	}
	return ceilDiv(c.axis.Extent, c.Steps*c.Step())
}

// each visits the thread's tile, with the lanes innermost.
func (s span) each(body func(element) stmts) stmts {
	name := s.axis.Var.Name
	return loop(name+"_tile", ir.Unrolled, ir.Int(s.Tile), func(entry *ir.Expr) stmts {
		return loop(name+"_lane", ir.Vector, ir.Int(s.Lanes), func(lane *ir.Expr) stmts { return body(s.at(entry, lane)) })
	})
}

func (s span) at(entry, lane *ir.Expr) element {
	vector := horner(entry, s.Threads, s.thread)
	if s.adjacent {
		vector = horner(s.thread, s.Tile, entry)
	}
	offset := horner(vector, s.Lanes, lane)
	e := element{plus(s.origin, offset), s.step, offset, horner(entry, s.Lanes, lane), lane, ir.True, s.Lanes > 1}
	if s.partial && s.backsUp {
		e.index = plus(tidy(ir.Apply(ir.Min, horner(vector, s.Lanes, s.origin), minus(s.axis.Extent, ir.Int(s.Lanes)))), lane)
	} else if s.partial {
		e.valid = less(e.index, s.axis.Extent)
	} else if s.Band > 0 {
		e.index = plus(s.origin, ir.Apply(ir.Mul, offset, s.bandHeight()))
	}
	if s.opens {
		e.valid = ir.All(ir.Apply(ir.Le, zero, e.index), e.valid)
	}
	return e
}

// single is the span of an axis that the tile does not have.
func single() span {
	axis := fuse.Axis{Var: ir.NewVar("unit", ir.IndexType), Extent: ir.Int(1), Size: 1}
	return span{newCursor(schedule.Tiling{Tile: 1, Threads: 1, Lanes: 1}, axis), zero, zero, false}
}
