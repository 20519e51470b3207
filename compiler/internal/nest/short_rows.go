package nest

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A short row costs more to fold across its lanes, and to finish with a root or a logarithm, than to read. A tall tile does both for all its rows at once.

// acrossRows is the tile's rows as the lanes of one vector, if it finishes them together.
func (t *tile) acrossRows() span {
	rows := t.rows
	if t.FinishesRowsTogether(t.config) {
		rows.Tile, rows.Lanes = 1, rows.Tile
	}
	return rows
}

// foldTile is foldLanes for such a tile.
func (t *tile) foldTile(r fuse.Reduction, array *ir.Buffer, slots span, skipsNaN bool, folded *ir.Buffer) (body stmts) {
	fold := r.Folding(skipsNaN)
	vectors := make([]*ir.Expr, t.rows.Tile)
	for i := range vectors {
		body, vectors[i] = foldVectors(body, fold, array, ir.Int(int64(i)), slots)
	}
	body, results := foldTogether(body, fold, vectors)
	to := folded.At(zero, zero)
	to.Lanes = len(vectors)
	return append(body, store(to, spacedLanes(results, 0, t.rows.Tile, t.rows.Tile)))
}

// foldTogether adds to body what folds the lanes of each vector, and gives one that has their results evenly spaced.
// Each step halves the lanes that a vector has, and puts two vectors' halves side by side.
func foldTogether(body stmts, fold func(a, b *ir.Expr) *ir.Expr, vectors []*ir.Expr) (stmts, *ir.Expr) {
	lanes := int64(vectors[0].Type.Lanes)
	for half := lanes / 2; half > 0; half /= 2 {
		next := make([]*ir.Expr, max(len(vectors)/2, 1))
		for i := range next {
			a, b := vectors[i], vectors[i+len(vectors)/2]
			var low, high *ir.Expr
			body, low = bind(body, "low", ir.Mix(a, b, func(lane int64) int64 { return lane&half/half*lanes + lane&^half }))
			body, high = bind(body, "high", ir.Mix(a, b, func(lane int64) int64 { return lane&half/half*lanes + lane | half }))
			body, next[i] = bind(body, "folded", fold(low, high))
		}
		vectors = next
	}
	return body, vectors[0]
}

// spacedLanes picks count results, from the first on, of all that foldTogether left in a vector.
func spacedLanes(results *ir.Expr, first, count, all int64) *ir.Expr {
	lanes := int64(results.Type.Lanes)
	switch count {
	case lanes:
		return results
	case 1:
		return ir.LaneOf(results, int(first*lanes/all))
	}
	picks := []*ir.Expr{results, results}
	for i := range count {
		picks = append(picks, ir.Int((first+i)*lanes/all))
	}
	return ir.Apply(ir.Permute, picks...)
}
