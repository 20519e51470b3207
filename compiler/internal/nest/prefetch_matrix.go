package nest

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// prefetchRows asks for the next tile's rows of a matrix that is multiplied as it lies, during the steps k of this one's.
func (t *tile) prefetchRows(matrix schedule.Operand, run cursor) func(k *ir.Expr) stmts {
	rows := side{axis: t.Y, origin: plus(t.rows.origin, ir.Int(t.y.Step())), capacity: t.y.Step()}
	along := side{axis: run.axis, origin: horner(run.block, run.Steps, zero), capacity: run.Steps}
	return t.inOrder(t.at, fuse.Loads(matrix.Value), rows, along, zero, 1).within(t.cols.step, t.x.Steps, run.Steps)
}

// laterProduct asks for the slabs of a later product of the series. The loops that it paces do one of so many parts of their run's work.
func (b *builder) laterProduct(at point, run cursor, part, parts int64) pacer {
	if b.Scores == nil && b.config[schedule.LaneK] > 1 { // slabs count terms, not words
		run.axis, run.Steps = b.Terms, run.Steps*b.config[schedule.LaneK]
	}
	for _, tap := range b.sweeps[0].Trail { // the last reaches furthest
		at = at.with(tap, ir.Int(tap.Size-1))
	}
	// Pieces follow each other in this order. Those inside the Series share the asking, and those outside it ask for their own part of a slab.
	pieces := []cursor{b.y, b.x, run}
	sides, number, count := map[*ir.Var]side{}, zero, int64(1)
	shared := !slices.ContainsFunc(pieces, func(c cursor) bool { return c.axis == b.Series })
	if shared {
		at = at.with(b.Series, plus(at[b.Series.Var.Ref()], ir.Int(b.SlabsAhead(b.config, 1))))
	}
	for _, c := range pieces {
		own := side{axis: c.axis, origin: c.blockOrigin(), capacity: min(c.Steps*c.Step(), c.axis.Size)}
		switch {
		case shared:
			number, count = horner(number, c.Blocks(c.axis.Size), c.block), count*c.Blocks(c.axis.Size)
			continue
		case c.axis == b.Series:
			own.origin, shared = plus(own.origin, ir.Int(b.SlabsAhead(b.config, own.capacity))), true
		}
		sides[c.axis.Var] = own
	}
	along := func(axis fuse.Axis) side {
		return cmp.Or(sides[axis.Var], side{axis: axis, origin: zero, capacity: axis.Size})
	}
	return func(step *ir.Expr, steps int64) (body stmts) {
		for _, s := range b.Slabs(b.config) {
			ask := b.inOrder(at, []*ir.Expr{s.Access}, along(s.Rows), along(s.Along), horner(number, parts, ir.Int(part)), count*parts)
			body = append(body, ask(step, steps)...)
		}
		return body
	}
}

// inOrder asks for one of so many parts of a piece of a matrix, in the order that it lies. Tiles read many rows side by side, and memory gives one long run faster.
func (b *builder) inOrder(at point, loads []*ir.Expr, rows, along side, part *ir.Expr, parts int64) pacer {
	return func(step *ir.Expr, steps int64) (body stmts) {
		inPart := (rows.capacity*along.capacity-1)/parts + 1
		share := (inPart-1)/steps + 1
		done := horner(part, inPart, horner(step, share, zero))
		here := at.with(rows.axis, plus(rows.origin, by(ir.FloorDiv, done, along.capacity))).
			with(along.axis, plus(along.origin, by(ir.Mod, done, along.capacity)))
		for _, load := range loads {
			size, stride := int64(load.Buffer.Elem.Bytes()), b.Program.Stride(load.Args[0], along.axis.Var)
			if !load.Uses(rows.axis.Var) || stride == 0 {
				continue // a scale for each row or column
			}
			every := int64(1)
			for 2*every*share*stride*size <= cacheLine {
				every *= 2
			}
			var lines stmts
			for ahead := int64(0); ahead < share*stride; ahead += cacheLine / size {
				lines = append(lines, &ir.Prefetch{From: load.Buffer.At(plus(here.spell(load.Args[0]), ir.Int(ahead))), Far: b.config[schedule.Near] == 0})
			}
			body = append(body, when(equal(by(ir.Mod, step, every), zero), lines)...)
		}
		return body
	}
}
