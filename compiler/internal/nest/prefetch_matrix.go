package nest

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// prefetchRows asks for the next tile's rows of a matrix that is multiplied as it lies, during the steps k of this one's.
func (t *tile) prefetchRows(matrix schedule.Operand, run cursor) func(k *ir.Expr) stmts {
	rows := side{axis: t.Y, origin: plus(t.rows.origin, ir.Int(t.y.Step())), capacity: t.y.Step()}
	along := side{axis: run.axis, origin: horner(run.block, run.Steps, zero), capacity: run.Steps}
	return t.prefetchInOrder(matrix, rows, along, t.cols.step, t.x.Steps, run.Steps)
}

// prefetchInOrder has so many tiles, of which this is one, ask for a piece of a matrix in the order that it lies, a little at each of their steps k.
// Tiles read many rows side by side, and memory gives one long run faster.
func (t *tile) prefetchInOrder(matrix schedule.Operand, rows, along side, number *ir.Expr, tiles, steps int64) func(k *ir.Expr) stmts {
	share := (rows.capacity*along.capacity-1)/(tiles*steps) + 1
	return func(k *ir.Expr) (body stmts) {
		done := horner(horner(number, steps, k), share, zero)
		here := t.at.with(rows.axis, plus(rows.origin, by(ir.FloorDiv, done, along.capacity))).
			with(along.axis, plus(along.origin, by(ir.Mod, done, along.capacity)))
		for _, load := range fuse.Loads(matrix.Value) {
			size, stride := int64(load.Buffer.Elem.Bytes()), t.Program.Stride(load.Args[0], along.axis.Var)
			if !load.Uses(rows.axis.Var) || stride == 0 {
				continue // a scale for each row or column
			}
			every := int64(1)
			for 2*every*share*stride*size <= cacheLine {
				every *= 2
			}
			var lines stmts
			for ahead := int64(0); ahead < share*stride; ahead += cacheLine / size {
				lines = append(lines, &ir.Prefetch{From: load.Buffer.At(plus(here.spell(load.Args[0]), ir.Int(ahead))), Far: true})
			}
			body = append(body, when(equal(by(ir.Mod, k, every), zero), lines)...)
		}
		return body
	}
}
