package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// column is a reduction down the columns of a kernel's rows.
type column struct {
	fuse.Reduction
	parts ir.Access  // each block's results, over the kernel's axes with part for Y
	own   *ir.Buffer // a GPU's thread holds its share here. A CPU's task adds to its parts, which stay in the cache
}

// finishColumns returns what must run before and after a kernel with footers.
func (b *builder) finishColumns() (before, after stmts) {
	b.rowBlock = fuse.Axis{Var: ir.NewVar("part", ir.IndexType), Extent: b.y.blocks(), Size: b.y.Blocks(b.Y.Size)}
	axes, padded := append(slices.Clone(b.Batch), b.rowBlock), b.X
	padded.Extent = horner(ceilDiv(b.X.Extent, cacheLine), cacheLine, zero) // so that tasks share no line
	position, length := fuse.Flatten(append(slices.Clone(axes), padded))
	for _, r := range b.Columns() {
		parts := ir.NewBuffer(r.Result.Name+"_parts", r.Result.Elem, ir.Global, length)
		before, b.columns = append(before, &ir.Alloc{Buffer: parts}), append(b.columns, column{Reduction: r, parts: parts.At(position)})
	}
	for _, footer := range b.Footers {
		k, gather := &fuse.Kernel{Name: "finish_" + b.Kernel.Name}, &fuse.Phase{}
		for _, axis := range append(slices.Clone(axes), b.X) {
			if schedule.Keeps(footer, axis) {
				k.Outer = append(k.Outer, axis)
			} else {
				gather.Inner = append(gather.Inner, axis)
			}
		}
		for _, c := range b.columns {
			if footer.Reads(c.Reduction) {
				gather.Reductions = append(gather.Reductions, fuse.Reduction{Result: c.Result, Fold: c.Fold, Value: c.parts.Load()})
			}
		}
		k.Phases = []*fuse.Phase{gather, {Stores: footer.Stores}}
		after = append(after, untuned(schedule.Analyse(b.Program, k, b.Machine))...)
	}
	return before, after
}

// withColumns is rows, the work of one thread, between the start and the end of its columns' results.
func (b *builder) withColumns(at point, rows func() stmts) stmts {
	if b.Footers == nil {
		return rows()
	}
	here := at.with(b.rowBlock, b.y.block)
	for i, c := range b.columns {
		b.columns[i].parts = c.parts.Map(here.spell)
	}
	if !b.GPU {
		return append(b.eachColumn(func(c column, col element) ir.Stmt {
			return store(b.partOf(c, col), fuse.Identity(c.Fold, c.Result.Elem))
		}), rows()...)
	}
	var body stmts
	slots := b.KeptLen(b.config)
	for i, c := range b.columns {
		own := ir.NewBuffer(c.Result.Name+"_acc", c.Result.Elem, ir.Private, ir.Int(slots))
		b.columns[i].own, body = own, append(append(body, &ir.Alloc{Buffer: own}), loop("slot", ir.Unrolled, ir.Int(slots), func(slot *ir.Expr) stmts {
			return stmts{store(own.At(slot), fuse.Identity(c.Fold, c.Result.Elem))}
		})...)
	}
	body = append(body, rows()...)
	if b.y.thread != zero {
		body = append(body, b.foldThreadsAlongY(slots)...)
	}
	return append(body, b.eachColumn(func(c column, col element) ir.Stmt { return store(b.partOf(c, col), b.soFar(c, col).Load()) })...)
}

func (b *builder) foldThreadsAlongY(slots int64) (body stmts) {
	collective := &ir.Collective{Over: []*ir.Var{b.y.thread.Var}}
	for i, c := range b.columns {
		total := ir.NewBuffer(c.Result.Name+"_total", c.Result.Elem, ir.Private, ir.Int(slots))
		b.columns[i].own, body = total, append(body, &ir.Alloc{Buffer: total})
		for slot := range slots {
			collective.Parts = append(collective.Parts, ir.Part{To: total.At(ir.Int(slot)), Value: c.own.At(ir.Int(slot)).Load(), Fold: c.Fold})
		}
	}
	return append(body, collective)
}

// eachColumn visits the thread's places along X.
func (b *builder) eachColumn(do func(column, element) ir.Stmt) stmts {
	x := b.x
	if x.unroll = 1; b.GPU {
		x.unroll = b.KeptLen(b.config)
	}
	return x.sweep(func(cols span) stmts {
		return cols.each(func(col element) (body stmts) {
			for _, c := range b.columns {
				body = append(body, do(c, col))
			}
			return when(col.valid, body)
		})
	})
}

func (b *builder) partOf(c column, col element) ir.Access {
	return c.parts.Map(point{}.with(b.X, col.index).spell)
}

// soFar is where a column has its result for the rows until now.
func (b *builder) soFar(c column, col element) ir.Access {
	if b.GPU {
		return c.own.At(b.heldSlot(col))
	}
	return b.partOf(c, col)
}
