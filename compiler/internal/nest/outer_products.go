package nest

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A GPU's registers lie in two banks, and each bank gives one operand in a cycle. So multiply-adds
// run at full speed only if each keeps an operand of the one before, and finds its other two in different banks.

// outerProduct is cells for a tile whose copies are turned. It loads both operands in vectors,
// and then goes along each row the other way than along the one before.
func (t *tile) outerProduct(at point, k, valid *ir.Expr, visit func(cell) stmts) (body stmts) {
	held := make([]*ir.Buffer, len(t.copies))
	for i, s := range t.copies {
		side := t.cols
		if s.AlongY {
			side = t.rows
			side.Lanes = min(side.Tile&-side.Tile, t.VectorBytes/int64(s.buffer.Elem.Bytes()))
			side.Tile /= side.Lanes
		}
		held[i] = ir.NewBuffer(s.buffer.Name+"_held", s.buffer.Elem, ir.Private, ir.Int(side.Tile*side.Lanes))
		body = append(append(body, &ir.Alloc{Buffer: held[i]}), side.each(func(e element) stmts {
			return stmts{store(held[i].At(e.slot), t.inCopy(s, cell{at, e, e, k, valid}).Load())}
		})...)
	}
	width := t.cols.Tile * t.cols.Lanes
	for entry := range t.rows.Tile {
		row := t.rows.at(ir.Int(entry), zero)
		body = append(body, loop(t.X.Var.Name+"_tile", ir.Unrolled, ir.Int(width), func(slot *ir.Expr) stmts {
			if entry%2 == 1 {
				slot = minus(ir.Int(width-1), slot)
			}
			col := t.cols.at(by(ir.FloorDiv, slot, t.cols.Lanes), by(ir.Mod, slot, t.cols.Lanes))
			here := at.with(t.Y, row.index).with(t.X, col.index)
			for i, s := range t.copies {
				own := col
				if s.AlongY {
					own = row
				}
				here = here.knowing(s.Value, held[i].At(own.slot).Load())
			}
			return visit(cell{here, row, col, k, valid})
		})...)
	}
	return body
}

// freeRegisters adds 0 to each sum. A sum that went straight to a wide store would have to be in the same bank as its operand from a wide load.
func (t *tile) freeRegisters(reductions []fuse.Reduction, sums []*ir.Buffer) stmts {
	return t.entries(t.cols, func(row, col element) (body stmts) {
		for i, r := range reductions {
			if r.Fold == ir.Add && r.Result.Elem == graph.F32 {
				body = append(body, fold(ir.Add, sums[i].At(row.slot, col.slot), ir.Number(graph.F32, 0)))
			}
		}
		return body
	})
}
