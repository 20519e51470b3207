package nest

import (
	"math/bits"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// dotScores stores the sums of a run's scores with the lanes along their depth, so the keys are read as they lie.
func (b *builder) dotScores(at point, to ir.Access) stmts {
	b.allocateCopies()
	keys := b.x
	keys.Tile, keys.Lanes = b.KeysAbreast(b.config), 1
	keys.Steps = b.x.Steps * b.x.Step() / keys.Tile
	return b.chunks(func(run cursor, first, _ *ir.Expr) stmts {
		depth := side{axis: run.axis, origin: horner(run.block, run.Steps, zero), capacity: run.Steps}
		return append(b.fillPanels(at, &run), keys.sweep(func(keys span) stmts {
			return b.y.sweep(func(rows span) stmts {
				t := b.newTile(at, rows, keys)
				sums := ir.NewBuffer("dots", to.Buffer.Elem, ir.Private, ir.Int(rows.Tile), ir.Int(b.KeysAbreast(b.config)*b.x.Lanes))
				return slices.Concat(stmts{&ir.Alloc{Buffer: sums}}, t.dotsAlong(depth, sums), t.foldDots(sums, to, first))
			})
		})...)
	})
}

// dotsAlong sums the products of each row and key in a vector of their own.
func (t *tile) dotsAlong(depth side, sums *ir.Buffer) stmts {
	lanes, add := t.x.Lanes, t.accumulate(0, []*ir.Buffer{sums})
	steps, count := depth.within(lanes), (depth.capacity+lanes-1)/lanes
	steps.unroll = t.k.unroll
	return append(t.reset(t.sweeps[0].Reductions, []*ir.Buffer{sums}, t.dotSlots()), steps.sweep(func(step span) (body stmts) {
		if t.whileMultiplying != nil {
			number := horner(horner(t.cols.step, t.y.Steps, t.rows.step), count, step.step)
			body = t.whileMultiplying(number, t.cols.Steps*t.y.Steps*count)
		}
		return append(body, t.entries(t.cols, func(row, key element) stmts {
			return step.each(func(e element) stmts {
				col := key
				col.slot = horner(key.slot, lanes, e.lane)
				return add(cell{t.at.with(t.Y, row.index).with(t.X, key.index).with(depth.axis, plus(depth.origin, e.index)), row, col, e.index, e.valid})
			})
		})...)
	})...)
}

// dotSlots has a vector for each key of a whole step.
func (t *tile) dotSlots() span {
	slots := span{t.x, zero, zero, false}
	slots.Tile = t.KeysAbreast(t.config)
	return slots
}

// foldDots folds those vectors, as many at once as one has lanes, and stores each row's results side by side. Later runs of the depth are folded into those.
func (t *tile) foldDots(sums *ir.Buffer, to ir.Access, first *ir.Expr) (body stmts) {
	slots, reduction := t.dotSlots(), t.sweeps[0].Reductions[0]
	for done := int64(0); done < t.rows.Tile; {
		rows := min(int64(1)<<(bits.Len64(uint64(t.rows.Tile-done))-1), slots.Lanes/slots.Tile)
		var vectors []*ir.Expr
		for i := range rows * slots.Tile {
			vectors = append(vectors, slots.vector(sums, ir.Int(done+i/slots.Tile), i%slots.Tile).Load())
		}
		var folded *ir.Expr
		body, folded = foldTogether(body, reduction.Folding(false), vectors)
		for i := range rows {
			place := to.Buffer.At(t.at.with(t.Y, t.rows.at(ir.Int(done+i), zero).index).with(t.X, t.cols.origin).spell(to.Index[0]))
			place.Lanes = int(slots.Tile)
			own := spacedLanes(folded, i*slots.Tile, slots.Tile, int64(len(vectors)))
			body = append(body, choose(first, stmts{store(place, own)}, stmts{fold(reduction.Fold, place, own)})...)
		}
		done += rows
	}
	return body
}
