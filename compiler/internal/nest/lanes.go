package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// foldLanes folds the accumulators of each row into one: whole vectors first, which is cheaper than lane by lane.
func (t *tile) foldLanes(r fuse.Reduction, array *ir.Buffer, slots span, skipsNaN bool) (stmts, *ir.Buffer) {
	folded := t.array(r.Result.Name, r.Result, single())
	if t.FinishesRowsTogether(t.config) && r.Result.Elem != graph.Bool {
		return append(stmts{&ir.Alloc{Buffer: folded}}, t.foldTile(r, array, slots, skipsNaN, folded)...), folded
	}
	lanes := func(body func(lane *ir.Expr) ir.Stmt) stmts {
		return eachLane(slots.Lanes, func(lane *ir.Expr) stmts { return stmts{body(lane)} })
	}
	return append(stmts{&ir.Alloc{Buffer: folded}}, t.rows.each(func(row element) stmts {
		if skipsNaN && slots.Lanes > 1 {
			return foldGreatest(array, row.slot, slots, folded.At(row.slot, zero))
		}
		vectors := loop("vector", ir.Unrolled, ir.Int(slots.Tile-1), func(i *ir.Expr) stmts {
			return lanes(func(lane *ir.Expr) ir.Stmt {
				return fold(r.Fold, array.At(row.slot, lane), array.At(row.slot, horner(plus(i, ir.Int(1)), slots.Lanes, lane)).Load())
			})
		})
		if t.skew != nil {
			vectors = foldHalves(r.Fold, array, row.slot, slots)
		}
		result := folded.At(row.slot, zero)
		return slices.Concat(vectors, stmts{store(result, fuse.Identity(r.Fold, r.Result.Elem))},
			lanes(func(lane *ir.Expr) ir.Stmt { return fold(r.Fold, result, array.At(row.slot, lane).Load()) }))
	})...), folded
}

// foldHalves folds a row's vectors into the first, in pairs that stay the same however far the accumulators are moved round.
func foldHalves(op ir.Op, array *ir.Buffer, row *ir.Expr, slots span) (body stmts) {
	for slots.Tile /= 2; slots.Tile > 0; slots.Tile /= 2 {
		body = append(body, slots.each(func(col element) stmts {
			return stmts{fold(op, array.At(row, col.slot), array.At(row, plus(col.slot, ir.Int(slots.Step()))).Load())}
		})...)
	}
	return body
}

// foldVectors adds to body what folds the vectors of one row into a single one.
func foldVectors(body stmts, fold func(a, b *ir.Expr) *ir.Expr, array *ir.Buffer, row *ir.Expr, slots span) (stmts, *ir.Expr) {
	body, folded := bind(body, "row", slots.vector(array, row, 0).Load())
	for entry := int64(1); entry < slots.Tile; entry++ {
		body, folded = bind(body, "row", fold(folded, slots.vector(array, row, entry).Load()))
	}
	return body, folded
}

// foldGreatest is foldLanes for one row of maxima that hold no NaN.
func foldGreatest(array *ir.Buffer, row *ir.Expr, slots span, result ir.Access) stmts {
	body, top := foldVectors(nil, fuse.Greater, array, row, slots)
	for half := slots.Lanes / 2; half > 0; half /= 2 {
		var swapped *ir.Expr
		body, swapped = bind(body, "swapped", ir.Mix(top, top, func(lane int64) int64 { return lane ^ half }))
		body, top = bind(body, "top", fuse.Greater(top, swapped))
	}
	return append(body, store(result, ir.LaneOf(top, 0)))
}

// vector is one whole vector of an array that has a row of slots for each row of the tile.
func (s span) vector(array *ir.Buffer, row *ir.Expr, entry int64) ir.Access {
	a := array.At(row, ir.Int(entry*s.Lanes))
	a.Lanes = int(s.Lanes)
	return a
}
