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
	return t.inOrder(t.at, fuse.Loads(matrix.Value), rows, along, zero, 1).within(t.cols.step, t.x.Steps, run.Steps)
}

// laterProduct asks for the matrices of a later product of the batch. The loops that it paces do one of so many parts of their run's work.
func (b *builder) laterProduct(at point, run cursor, part, parts int64) pacer {
	slabs, ahead := b.Slabs(b.config)
	batch, whole := b.Batch[len(b.Batch)-1], func(axis fuse.Axis) side { return side{axis: axis, origin: zero, capacity: axis.Size} }
	at = at.with(batch, plus(at[batch.Var.Ref()], ir.Int(ahead)))
	runs, across := (b.K().Size+run.Steps-1)/run.Steps, b.x.Blocks(b.X.Size)
	number := horner(horner(horner(b.y.block, across, b.x.block), runs, run.block), parts, ir.Int(part))
	return func(step *ir.Expr, steps int64) (body stmts) {
		for _, s := range slabs {
			ask := b.inOrder(at, []*ir.Expr{s.Access}, whole(s.Rows), whole(s.Along), number, b.y.Blocks(b.Y.Size)*across*runs*parts)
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
