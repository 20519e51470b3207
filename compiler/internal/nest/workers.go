package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// worker is a CPU's task, or one row of the threads of a GPU's block.
type worker struct {
	number, inBlock *ir.Expr
	count           *ir.Expr // of all workers, once every digit is taken
	bindings        stmts
}

// digit takes the next place of the worker's number, from the fastest up.
func (w *worker) digit(name string, extent *ir.Expr) (value *ir.Expr) {
	w.bindings, value = bind(w.bindings, name, tidy(ir.Apply(ir.Mod, ir.Apply(ir.FloorDiv, w.number, w.count), extent)))
	w.count = tidy(ir.Apply(ir.Mul, w.count, extent))
	return value
}

// placeIn takes the digits of the batch.
func (w *worker) placeIn(b *builder, at point) point {
	for _, axis := range slices.Backward(b.Batch) {
		at = at.with(axis, w.digit(axis.Var.Name, axis.Extent))
	}
	return at
}

// workers is a launch with a worker for each block along X and each value of the digits that work takes. A last block may have spare ones.
func (b *builder) workers(work func(*worker) stmts) stmts {
	block, threads, across := ir.NewVar("block", ir.IndexType), b.config[schedule.ThreadY], b.x.blocks()
	var loops []func(stmts) stmts
	thread := func(name string, count int64) *ir.Expr {
		if !b.GPU {
			return zero
		}
		v := ir.NewVar(name, ir.IndexType)
		loops = append(loops, func(body stmts) stmts { return parallel(v, ir.ThreadLoop, ir.Int(count), body) })
		return v.Ref()
	}
	b.x.block, b.x.thread = tidy(ir.Apply(ir.Mod, block.Ref(), across)), thread("lane", b.x.Threads)
	w := &worker{inBlock: thread("worker", threads), count: ir.Int(1)}
	w.number = horner(tidy(ir.Apply(ir.FloorDiv, block.Ref(), across)), threads, w.inBlock)
	body := work(w)
	for _, wrap := range loops {
		body = wrap(body)
	}
	return parallel(block, ir.BlockLoop, tidy(ir.Apply(ir.Mul, ceilDiv(w.count, threads), across)), append(b.shared, body...))
}
