package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// strips makes body for each strip of the task, as if that were the block. A task without strips is one.
func (b *builder) strips(body func() stmts) stmts {
	task, steps := b.y, b.Strip(b.config)
	if steps == 0 || steps >= task.Steps {
		return body()
	}
	defer func() { b.y = task }()
	all := task
	all.Tile, all.Steps = task.Tile*steps, task.Steps/steps
	return loop("strip", ir.Serial, all.share(ceilDiv(b.Y.Extent, all.Step())), func(strip *ir.Expr) stmts {
		b.y.Steps, b.y.block = steps, horner(task.block, all.Steps, strip)
		return body()
	})
}

// fillPanels packs the operands of a whole CPU task, for one run of K if it reduces.
func (b *builder) fillPanels(at point, run *cursor) (body stmts) {
	for _, s := range b.copied() {
		sides := b.reducedSides(s, run)
		if s.AlongY {
			sides = append([]side{{b.Y, b.y.blockOrigin(), b.y.Steps * b.y.Step(), s.layout.Y}}, sides...)
		}
		across := slices.IndexFunc(sides, func(d side) bool { return d.axis.Var == s.Contiguous })
		switch {
		case s.AlongX && b.x.Lanes > 1 && (across == 0 || across > 0 && sides[across].capacity >= b.x.Lanes):
			body = append(body, b.packTransposed(s, at, sides[across], slices.Delete(slices.Clone(sides), across, across+1))...)
		case s.AlongX && b.x.Lanes > 1 && b.JoinsImage():
			body = append(body, b.packImage(s, at, sides)...)
		case s.AlongX:
			body = append(body, b.packAlongX(s, at, sides)...)
		case across == 0 && b.x.Lanes > 1 && (len(sides) == 2 || len(sides) > 2 && b.lastRun(s, sides).length() >= b.x.Lanes):
			body = append(body, b.packRowsTransposed(s, at, sides)...)
		default:
			body = append(body, b.packRows(s, at, sides)...)
		}
	}
	return body
}

// within is the part of a side that lies inside its axis, as an axis of its own, in steps of lanes.
func (d side) within(lanes int64) cursor {
	if divides(d.capacity, d.axis) {
		return d.first(ir.Int(d.capacity), lanes)
	}
	return d.clipped(lanes)
}

// clipped is within for a side whose origin need not be a multiple of its capacity.
func (d side) clipped(lanes int64) cursor {
	return d.first(tidy(ir.Apply(ir.Min, minus(d.axis.Extent, d.origin), ir.Int(d.capacity))), lanes)
}

func (d side) first(extent *ir.Expr, lanes int64) cursor {
	return newCursor(schedule.Tiling{Tile: 1, Threads: 1, Lanes: lanes}, fuse.Axis{Var: d.axis.Var, Extent: extent})
}

// walk visits every point of sides with its position in the copy.
func walk(sides []side, at point, position *ir.Expr, body func(point, *ir.Expr) stmts) stmts {
	if len(sides) == 0 {
		return body(at, position)
	}
	d := sides[0]
	return loop(d.axis.Var.Name, ir.Serial, d.within(1).axis.Extent, func(i *ir.Expr) stmts {
		return walk(sides[1:], at.with(d.axis, plus(d.origin, i)), horner(i, d.stride, position), body)
	})
}

func (b *builder) packAlongX(s staged, at point, sides []side) stmts {
	// With a window, the main axis runs innermost, so that the tests for padding stay outside its loop.
	var outer, inner []side
	if outer = sides; len(b.sweeps[0].Trail) > 0 && s.Guarded() {
		outer, inner = nil, slices.Concat(sides[1:], sides[:1])
	}
	return walk(outer, at, zero, func(at point, position *ir.Expr) stmts {
		return b.x.sweep(func(cols span) stmts {
			return walk(inner, at, position, func(at point, position *ir.Expr) stmts {
				return cols.each(func(col element) stmts {
					return s.copyTo(s.buffer.At(horner(col.step, s.layout.StepX, plus(position, col.offset))), at.with(b.X, col.index), col.valid)
				})
			})
		})
	})
}

// lastSides are those of a copy that its source goes straight through.
type lastSides []side

// lastRun takes as many as it can. A window's own rows are too short for vectors.
func (b *builder) lastRun(s staged, sides []side) lastSides {
	last, first := sides[len(sides)-1], len(sides)-1
	for first > len(sides)-1-len(b.sweeps[0].Trail) && fuse.Continues(s.Value, sides[first-1].axis, last.axis, sides[first-1].stride) {
		first--
	}
	return sides[first:]
}

func (r lastSides) length() int64 { return r[0].capacity * r[0].stride }

func (r lastSides) cursor(lanes int64) cursor {
	return r[len(r)-1].first(horner(r[0].within(1).axis.Extent, r[0].stride, zero), lanes)
}

// at is the point so many elements into the run.
func (r lastSides) at(at point, place *ir.Expr) point {
	for _, d := range r[:len(r)-1] {
		at = at.with(d.axis, d.origin)
	}
	return at.with(r[len(r)-1].axis, plus(r[len(r)-1].origin, place))
}

func (b *builder) packRows(s staged, at point, sides []side) stmts {
	const shortRun = 4
	run, lanes := b.lastRun(s, sides), b.x.Lanes
	if run.length() < lanes && (run.length() <= shortRun || len(run) == 1) {
		lanes = 1
	}
	return walk(sides[:len(sides)-len(run)], at, zero, func(at point, position *ir.Expr) stmts {
		return run.cursor(lanes).sweep(func(step span) stmts {
			return step.each(func(e element) stmts {
				return when(e.valid, s.copyTo(s.buffer.At(plus(position, e.index)), run.at(at, e.index), ir.True))
			})
		})
	})
}

// packRowsTransposed is packRows for a source that runs along Y, the first side. Whole squares of vectors are turned in registers.
func (b *builder) packRowsTransposed(s staged, at point, sides []side) stmts {
	rows, run, lanes := sides[0], b.lastRun(s, sides), b.x.Lanes
	return walk(sides[1:len(sides)-len(run)], at, zero, func(at point, position *ir.Expr) stmts {
		place := func(y, k *ir.Expr) *ir.Expr { return plus(position, horner(y, rows.stride, k)) }
		return run.cursor(lanes).sweep(func(ks span) stmts {
			return rows.within(lanes).sweep(func(ys span) stmts {
				read := func(kind ir.LoopKind, to func(k, y element) ir.Access) stmts {
					return loop("row", kind, ir.Int(lanes), func(row *ir.Expr) stmts {
						k := ks.at(zero, row)
						return ys.each(func(y element) stmts {
							here := run.at(at.with(rows.axis, plus(rows.origin, y.index)), k.index)
							return when(ir.All(k.valid, y.valid), s.copyTo(to(k, y), here, ir.True))
						})
					})
				}
				if ks.partial || ys.partial {
					return read(ir.Serial, func(k, y element) ir.Access { return s.buffer.At(place(y.index, k.index)) })
				}
				square, corner := ir.NewBuffer("square", s.buffer.Elem, ir.Private, ir.Int(lanes), ir.Int(lanes)), place(ys.origin, ks.origin)
				return slices.Concat(stmts{&ir.Alloc{Buffer: square}}, read(ir.Unrolled, func(k, y element) ir.Access { return square.At(k.lane, y.lane) }),
					transpose(square, lanes, func(row int64) ir.Access { return s.buffer.At(plus(corner, ir.Int(row*rows.stride))) }))
			})
		})
	})
}

// packedColumns visits the steps along X that a task's panel holds, each with its place in a row of that.
func (b *builder) packedColumns(s staged, body func(cols span, place *ir.Expr) stmts) stmts {
	cols, width := b.x, b.x.Steps*b.x.Step()
	cols.unroll = 1
	skew := b.Skew(b.config)
	if skew == 0 {
		return cols.sweep(func(step span) stmts { return body(step, horner(step.step, s.layout.StepX, zero)) })
	}
	cols.Tile = 1
	held := side{axis: b.X, origin: b.x.blockOrigin(), capacity: width + skew}
	return held.clipped(cols.Lanes).sweep(func(step span) stmts {
		return body(span{cols, step.step, plus(held.origin, step.origin), step.partial}, step.origin)
	})
}

// packTransposed copies an operand whose source runs along across and not X, a square of vectors at a time.
func (b *builder) packTransposed(s staged, at point, across side, others []side) stmts {
	lanes := b.x.Lanes
	runs := across.within(lanes)
	runs.backsUp = slices.Contains(b.sweeps[0].Trail, across.axis) // only the first side has room to spare
	return walk(others, at, zero, func(at point, position *ir.Expr) stmts {
		return b.packedColumns(s, func(cols span, place *ir.Expr) stmts {
			return loop("square", ir.Serial, ir.Int(cols.Tile), func(entry *ir.Expr) stmts {
				return runs.sweep(func(run span) stmts {
					square := ir.NewBuffer("square", s.buffer.Elem, ir.Private, ir.Int(lanes), ir.Int(lanes))
					body := append(b.prefetchSquares(s, at, cols.at(entry, zero), across, run), &ir.Alloc{Buffer: square})
					if count := (across.capacity + lanes - 1) / lanes; b.whilePacking != nil {
						body = append(body, b.whilePacking(horner(horner(cols.step, cols.Tile, entry), count, run.step), b.x.Steps*cols.Tile*count)...)
					}
					body = append(body, loop("row", ir.Unrolled, ir.Int(lanes), func(row *ir.Expr) stmts {
						col := cols.at(entry, row)
						return run.each(func(e element) stmts {
							here := at.with(b.X, col.index).with(across.axis, plus(across.origin, e.index))
							return s.copyTo(square.At(row, e.slot), here, ir.All(col.valid, e.valid))
						})
					})...)
					corner := horner(run.at(zero, zero).index, across.stride, plus(place, horner(entry, lanes, position)))
					return append(body, transpose(square, lanes, func(row int64) ir.Access { return s.buffer.At(plus(corner, ir.Int(row*across.stride))) })...)
				})
			})
		})
	})
}
