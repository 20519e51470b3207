package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// reduceGrid folds values over the team and over the blocks along the given axes.
// Each block leaves a partial result in global memory and takes a ticket. The one
// that draws the last sets flag and folds all partials with all its threads, in an
// order that does not depend on which block it is. No block waits for another.
func (t *team) reduceGrid(out *code, over axes, values []*ir.Expr, flag ir.Access, deliver func([]*ir.Expr) []ir.Stmt) {
	block, result := newNumbering(), newNumbering() // blocks on the other axes work on different results
	for a := range blockAxes.each {
		if over.has(a) {
			block.add(a.Var().Ref(), t.launch.Extent(a))
		} else {
			result.add(a.Var().Ref(), t.launch.Extent(a))
		}
	}
	partials := table{rows: block.count, index: func(row *ir.Expr) []*ir.Expr { return []*ir.Expr{result.index, row, t.number.index} }}
	for _, part := range t.parts {
		b := t.temporary(part.name+"_partials", part.elem(), result.count, block.count, t.number.count)
		b.Volatile = true
		partials.buffers = append(partials.buffers, b)
	}
	values = t.reduce(out, values, false)
	out.add(when(isZero(t.rank), append(partials.store(block.index, values), &ir.Fence{})...)...)
	if !t.number.count.IsInt(1) { // other threads than the one that takes the ticket have written
		out.add(&ir.Barrier{})
	}
	last := t.drawsLastTicket(out, block, result)

	var finish code
	finish.add(deliver(t.reduce(&finish, finish.gather(t.parts, partials, t.rank, t.size(), ir.True), t.resultForAll))...)
	out.add(&ir.Store{To: flag, Value: last}, &ir.If{Cond: last, Then: finish})
}

// drawsLastTicket counts this block in and tells all its threads whether it came last.
// That block clears the counter for the next launch.
func (t *team) drawsLastTicket(out *code, block, result numbering) *ir.Expr {
	name := t.parts[0].name
	tickets := t.temporary(name+"_tickets", graph.I32, result.count)
	tickets.Zeroed = true
	shared := ir.NewBuffer(name+"_is_last", graph.Bool, ir.Shared)
	t.scratch = append(t.scratch, &ir.Alloc{Buffer: shared})

	counter, ticket := tickets.At(result.index), ir.NewVar("ticket", ir.Type{Elem: graph.I32, Lanes: 1})
	isLast := ir.Apply(ir.Eq, ticket.Ref(), ir.Convert(graph.I32, ir.Apply(ir.Sub, block.count, ir.Int(1))))
	var isFirstThread []*ir.Expr
	for a := range (wideAxes(t.launch) & threadAxes).each {
		isFirstThread = append(isFirstThread, isZero(a.Var().Ref()))
	}
	out.add(when(ir.All(isFirstThread...),
		&ir.AtomicAdd{To: counter, Value: ir.Number(graph.I32, 1), Old: ticket},
		&ir.Store{To: shared.At(), Value: isLast, Exclusive: true},
		&ir.If{Cond: isLast, Then: []ir.Stmt{&ir.Fence{}, &ir.Store{To: counter, Value: ir.Number(graph.I32, 0)}}},
	)...)
	last := ir.NewVar("is_last", ir.BoolType)
	out.add(&ir.Barrier{}, &ir.Let{Var: last, Value: shared.At().Load()})
	return last.Ref()
}

// temporary is a global buffer that the launcher provides before the first launch.
func (x *expander) temporary(name string, elem graph.DType, shape ...*ir.Expr) *ir.Buffer {
	b := ir.NewBuffer(name, elem, ir.Global, shape...)
	if b.Len().Any(func(e *ir.Expr) bool { return e.Op == ir.Ref && !slices.Contains(x.params, ir.Param{Var: e.Var}) }) {
		x.refuse(describe(x.launch), "the grid of a grid reduction cannot change from one turn of a host loop to the next")
	}
	x.workspace = append(x.workspace, &ir.Alloc{Buffer: b})
	return b
}
