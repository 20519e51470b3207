package nest

import (
	"math/bits"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// inNextPanel is the point as far through the next task's panel, in the order of its
// source, as this step is through this task's. So a transpose reads while it writes.
func (t *tile) inNextPanel(at point, row element, cols span) point {
	if t.Strip(t.config) > 0 {
		return t.inNextWindow(at, row, cols)
	}
	width, height := t.x.Steps*t.x.Step(), t.y.Steps*t.y.Step()
	done := horner(horner(row.step, t.y.Step(), row.offset), width, horner(cols.step, t.x.Step(), zero))
	return at.with(t.X, horner(t.x.block, width, by(ir.FloorDiv, done, height))).
		with(t.Y, horner(plus(t.y.block, ir.Int(1)), height, by(ir.Mod, done, height)))
}

// inNextWindow is inNextPanel for strips, with a window of several in place of the panel. Memory then gives each
// of the source's rows in runs of that length. After the last window comes the first of the next task along X.
func (t *tile) inNextWindow(at point, row element, cols span) point {
	width, height := t.x.Steps*t.x.Step(), t.StripWindow(t.config)
	done := horner(by(ir.Mod, row.index, height), width, horner(cols.step, t.x.Step(), zero))
	next := horner(by(ir.FloorDiv, row.index, height), height, ir.Int(height))
	corner := func(within, beyond *ir.Expr) *ir.Expr {
		return tidy(ir.Apply(ir.Select, less(next, t.Y.Extent), within, beyond))
	}
	first := horner(corner(t.x.block, plus(t.x.block, ir.Int(1))), width, ir.Int(t.Skew(t.config))) // the task before has read the skew's rows
	return at.with(t.X, plus(first, by(ir.FloorDiv, done, height))).with(t.Y, plus(corner(next, zero), by(ir.Mod, done, height)))
}

// prefetchPanel gives a product's tile its share of the source of the next panel, to ask for piece by piece at each step k of the run.
func (t *tile) prefetchPanel(run cursor, last *ir.Expr) func(k *ir.Expr) stmts {
	if t.config[schedule.Prefetch] == 0 {
		return nil
	}
	number := horner(t.rows.step, t.x.Steps, t.cols.step)
	if t.config[schedule.XOuter] != 0 {
		number = horner(t.cols.step, t.y.Steps, t.rows.step)
	}
	if t.whileMultiplying != nil {
		return t.whileMultiplying.within(number, t.x.Steps*t.y.Steps, t.pacedSteps(run))
	}
	matrix, unpacked := t.Unpacked(t.config)
	if unpacked && matrix.AlongY {
		return t.prefetchRows(matrix, run)
	}
	width := t.x.Steps * t.x.Step()
	wraps := func(yes, no *ir.Expr) *ir.Expr { return tidy(ir.Apply(ir.Select, last, yes, no)) }
	alongX := side{axis: t.X, origin: horner(wraps(plus(t.x.block, ir.Int(1)), t.x.block), width, zero), capacity: width}
	alongK := side{axis: run.axis, origin: horner(wraps(horner(t.k.block, t.k.Steps, zero), plus(run.block, ir.Int(1))), run.Steps, zero), capacity: run.Steps}
	if unpacked {
		return t.inOrder(t.at, fuse.Loads(matrix.Value), alongK, alongX, zero, 1).within(number, t.x.Steps*t.y.Steps, run.Steps)
	}
	return func(k *ir.Expr) (body stmts) {
		for _, s := range t.copies {
			if !t.PrefetchesPanel(s.Operand) {
				continue
			}
			rows, along := alongK, alongX
			if s.Contiguous != t.X.Var {
				rows, along = alongX, alongK
			}
			// The steps take the tile's share of the rows in turn, and move along them by a number of sixteenths.
			share := int64(1) << bits.Len64(uint64((rows.capacity-1)/(t.x.Steps*t.y.Steps)))
			first := ir.Apply(ir.Min, horner(number, share, zero), ir.Int(max(rows.capacity-share, 0)))
			here := t.at.with(rows.axis, plus(plus(rows.origin, first), by(ir.Mod, k, share))).
				with(along.axis, plus(along.origin, by(ir.FloorDiv, horner(k, (along.capacity*16-1)/run.Steps+1, zero), 16)))
			loads := slices.DeleteFunc(fuse.Loads(s.Value), func(load *ir.Expr) bool {
				return s.Weights != nil && (load.Buffer != s.Weights || load.Args[0].ReadsMemory())
			})
			if s.Contiguous != t.X.Var {
				loads = loads[:1] // those of a word share their line
			}
			for _, load := range loads {
				body = append(body, &ir.Prefetch{From: load.Buffer.At(here.spell(load.Args[0])), Far: true})
			}
		}
		return body
	}
}

// pacedSteps is how many steps of a run there are to share prefetches among.
func (t *tile) pacedSteps(run cursor) int64 {
	if t.Program.Tier < fuse.Words {
		return run.Steps
	}
	return max(min(run.Steps, run.axis.Size), 1)
}

// prefetchSquares asks for as much of the source's next row of squares as one square holds. Rows
// a power of two apart share their cache sets, so the nearest cache has lost what came earlier.
func (b *builder) prefetchSquares(s staged, at point, row element, across side, square span) (body stmts) {
	if b.config[schedule.Prefetch] == 0 || b.Strip(b.config) > 0 {
		return nil
	}
	for _, load := range s.Foreseen() {
		lanes, line := square.Lanes, cacheLine/int64(load.Buffer.Elem.Bytes())
		for ahead := int64(0); ahead < lanes*lanes; ahead += line {
			done := horner(square.origin, lanes, ir.Int(ahead))
			here := at.with(b.X, plus(plus(row.index, ir.Int(lanes)), by(ir.FloorDiv, done, across.capacity))).
				with(across.axis, plus(across.origin, by(ir.Mod, done, across.capacity)))
			body = append(body, &ir.Prefetch{From: load.Buffer.At(here.spell(load.Args[0]))})
		}
	}
	return body
}
