package gpu

import (
	"math/bits"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// team is the threads of a block that one collective joins: those that differ only
// on its axes. It falls into groups, whose lanes reach each other by shuffles.
type team struct {
	*expander
	parts []strand

	lane, group numbering // of a thread in its group, and of its group in the team
	number      numbering // of its team in the block
	rank        *ir.Expr  // of the thread in its team
	xors        []int     // xors[i] leads to the lane whose number differs in bit i
	alongX      bool      // the team's threads, not the teams, lie side by side

	resultForAll bool // a broadcast counts on every thread having a reduction's result

	tables map[int64]table // in shared memory, by their number of rows
}

func newTeam(x *expander, c *ir.Collective, over axes) *team {
	t := &team{
		expander: x, lane: newNumbering(), group: newNumbering(), number: newNumbering(),
		alongX: over.has(ir.ThreadX), resultForAll: x.isBroadcastLater(c), tables: map[int64]table{},
	}
	for _, part := range c.Parts {
		t.parts = append(t.parts, newStrand(part))
	}
	stride := int64(1) // between neighbours on the axis, in threads
	for a := range threadAxes.each {
		extent := max(1, x.launch.Extent(a).Int)
		if over.has(a) {
			t.join(a.Var().Ref(), extent, stride)
		} else {
			t.number.add(a.Var().Ref(), ir.Int(extent))
		}
		stride *= extent
	}
	rank := t.lane
	rank.add(t.group.index, t.group.count)
	t.rank = rank.index
	return t
}

// join adds an axis to the team. Its low bits are bits of the lane in the warp, and
// so in reach of a shuffle, as far as the stride is a power of two and two divides the extent.
func (t *team) join(index *ir.Expr, extent, stride int64) {
	lanes := int64(1)
	for ; warpSize%(2*lanes*stride) == 0 && extent%(2*lanes) == 0; lanes *= 2 {
		t.xors = append(t.xors, int(lanes*stride))
	}
	switch lanes {
	case extent:
		t.lane.add(index, ir.Int(extent))
	case 1:
		t.group.add(index, ir.Int(extent))
	default:
		t.lane.add(ir.Apply(ir.Rem, index, ir.Int(lanes)), ir.Int(lanes))
		t.group.add(ir.Apply(ir.Quot, index, ir.Int(lanes)), ir.Int(extent/lanes))
	}
}

func (t *team) size() int64 { return t.lane.count.Int * t.group.count.Int }

// offered is what a thread brings: its values if it meets conds, else the identity.
func (t *team) offered(conds []*ir.Expr) []*ir.Expr {
	var values []*ir.Expr
	for _, part := range t.parts {
		values = append(values, choose(conds, part.value, part.identity()))
	}
	return values
}

// sharedTable has the given rows for each team, laid out so that a warp's accesses fall in different banks.
func (t *team) sharedTable(rows int64) table {
	if known, ok := t.tables[rows]; ok {
		return known
	}
	order := func(row, team *ir.Expr) []*ir.Expr {
		if t.alongX {
			return []*ir.Expr{team, row}
		}
		return []*ir.Expr{row, team}
	}
	made := table{rows: ir.Int(rows), index: func(row *ir.Expr) []*ir.Expr { return order(row, t.number.index) }}
	for _, part := range t.parts {
		b := ir.NewBuffer(part.name+"_scratch", part.elem(), ir.Shared, order(made.rows, t.number.count)...)
		made.buffers = append(made.buffers, b)
		t.scratch = append(t.scratch, &ir.Alloc{Buffer: b})
	}
	t.tables[rows] = made
	return made
}

// publish has the threads that meet cond write one row each of a shared table, for all to read.
func (t *team) publish(out *code, rows int64, cond, row *ir.Expr, values []*ir.Expr) table {
	shared := t.sharedTable(rows)
	out.add(when(cond, shared.store(row, values)...)...)
	out.add(&ir.Barrier{})
	return shared
}

const (
	fewRows  = 4  // are read faster by every thread than folded by more shuffles
	manyRows = 32 // in one thread take longer than another round through shared memory
)

// reduce folds values over the team. The thread of rank 0 gets the results; with forAll, every thread does.
func (t *team) reduce(out *code, values []*ir.Expr, forAll bool) []*ir.Expr {
	values = out.butterfly(t.parts, out.bind(t.parts, values), t.xors)
	rows, lanes := t.group.count.Int, t.lane.count.Int
	if rows == 1 {
		return values
	}
	shared := t.publish(out, rows, isZero(t.lane.index), t.group.index, values)
	if rows > manyRows*lanes {
		rows = manyRows
		helps := ir.Apply(ir.Lt, t.rank, ir.Int(rows))
		shared = t.publish(out, rows, helps, t.rank, out.gather(t.parts, shared, t.rank, rows, helps))
	}
	levels, first := 0, ir.Int(0) // of shuffles among the lanes that share the rows
	if rows > fewRows && lanes > 1 {
		levels = min(len(t.xors), bits.Len64(uint64(rows-1)))
		first = ir.Apply(ir.Rem, t.lane.index, ir.Int(1<<levels))
	}
	needed := ir.True
	if !forAll {
		needed = isZero(t.group.index)
	}
	return out.butterfly(t.parts, out.gather(t.parts, shared, first, 1<<levels, needed), t.xors[:levels])
}

// broadcast gives every thread the values of the thread of rank 0.
func (t *team) broadcast(out *code, values []*ir.Expr) []*ir.Expr {
	if !t.group.count.IsInt(1) {
		return out.bind(t.parts, t.publish(out, 1, isZero(t.rank), ir.Int(0), values).load(ir.Int(0)))
	}
	values = out.bind(t.parts, values)
	for i, xor := range t.xors { // each step doubles the lanes that have them
		has := ir.Apply(ir.Lt, t.rank, ir.Int(1<<i))
		values = out.exchange(t.parts, values, xor, func(_ strand, own, other *ir.Expr) *ir.Expr {
			return ir.Apply(ir.Select, has, own, other)
		})
	}
	return values
}
