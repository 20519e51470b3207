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
	return append(body, foldRowsTogether(fold, vectors, folded.At(zero, zero))...)
}

// foldRowsTogether folds the lanes of one vector for each row, and stores a vector of the results.
// Each step halves the lanes that a row has, and puts two rows' halves side by side.
func foldRowsTogether(fold func(a, b *ir.Expr) *ir.Expr, vectors []*ir.Expr, to ir.Access) (body stmts) {
	rows, lanes := int64(len(vectors)), int64(vectors[0].Type.Lanes)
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
	results := vectors[0]
	if rows < lanes {
		picks := []*ir.Expr{results, results}
		for row := range rows {
			picks = append(picks, ir.Int(row*lanes/rows))
		}
		results = ir.Apply(ir.Permute, picks...)
	}
	to.Lanes = int(rows)
	return append(body, store(to, results))
}
