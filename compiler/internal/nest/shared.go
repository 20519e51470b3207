package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// edge is one dimension of a shared tile. locate adds to at the axes at an offset along it, and says if that is in range.
type edge struct {
	axis             *ir.Var
	capacity, stride int64
	locate           func(at point, offset *ir.Expr) (_ point, valid *ir.Expr)
}

func (s span) edge(stride int64) edge {
	return edge{s.axis.Var, s.Step(), stride, func(at point, offset *ir.Expr) (point, *ir.Expr) {
		index := plus(s.origin, offset)
		return at.with(s.axis, index), less(index, s.axis.Extent)
	}}
}

// reducedEdge is a run of K and the trailing axes as one, which makes a convolution a plain product.
func (t *tile) reducedEdge(s staged, run cursor) edge {
	trail := t.sweeps[0].Trail
	points, origin := fuse.Points(trail), horner(run.block, run.Steps, zero)
	return edge{run.axis.Var, t.Depth(t.config), s.layout.K / points, func(at point, offset *ir.Expr) (point, *ir.Expr) {
		valid := ir.All(less(offset, ir.Int(run.Steps*points)), less(horner(origin, points, offset), horner(run.axis.Extent, points, zero)))
		for _, axis := range slices.Backward(trail) {
			at, offset = at.with(axis, by(ir.Mod, offset, axis.Size)), by(ir.FloorDiv, offset, axis.Size)
		}
		return at.with(run.axis, plus(origin, offset)), valid
	}}
}

// fillShared has a block's threads copy together those of the tile's operands that are not pipelined.
func (t *tile) fillShared(at point, run *cursor) (body stmts) {
	for _, s := range t.copied() {
		if s.Buffers == 1 {
			body = append(body, t.fill(s, at, run, zero)...)
		}
	}
	return body
}

// fill copies an operand to one of its buffers. The copy has a thread mapping of its
// own, along the source's memory order, so its loads coalesce.
func (t *tile) fill(s staged, at point, run *cursor, slot *ir.Expr) stmts {
	var edges []edge
	if s.AlongY {
		edges = append(edges, t.rows.edge(s.layout.Y))
	}
	if run != nil {
		edges = append(edges, t.reducedEdge(s, *run))
	}
	if s.AlongX {
		edges = append(edges, t.cols.edge(s.layout.X))
	}
	slow, fast := edges[0], edges[1]
	if slow.axis == s.Along {
		slow, fast = fast, slow
	}
	lanes := s.Lanes
	for lanes > 1 && (fast.capacity%lanes != 0 || s.Buffers == 1 && slow.capacity*fast.capacity/lanes < t.x.Threads*t.y.Threads) {
		lanes /= 2
	}
	return t.together(slow.capacity*fast.capacity/lanes, func(vector *ir.Expr) stmts {
		place := func(lane *ir.Expr) (ir.Access, point, *ir.Expr) {
			major, minor := by(ir.FloorDiv, vector, fast.capacity/lanes), horner(by(ir.Mod, vector, fast.capacity/lanes), lanes, lane)
			here, inSlow := slow.locate(at, major)
			here, inFast := fast.locate(here, minor)
			return s.buffer.At(horner(slot, s.layout.Len, horner(major, slow.stride, horner(minor, fast.stride, zero)))), here, ir.All(inSlow, inFast)
		}
		if s.Buffers > 1 {
			to, here, valid := place(zero)
			return s.copyAsync(to, here, valid, int(lanes))
		}
		return loop("lane", ir.Vector, ir.Int(lanes), func(lane *ir.Expr) stmts { return s.copyTo(place(lane)) })
	})
}

// maxUnrolledCopies is the most turns of a cooperative copy that are written out.
const maxUnrolledCopies = 8

// together shares count pieces of work among the threads of the tile, neighbours to neighbours.
func (t *tile) together(count int64, body func(piece *ir.Expr) stmts) stmts {
	threads := t.x.Threads * t.y.Threads
	turns, kind := ceilDiv(ir.Int(count), threads), ir.Unrolled
	if turns.Int > maxUnrolledCopies {
		kind = ir.Serial
	}
	return loop("turn", kind, turns, func(turn *ir.Expr) stmts {
		piece := horner(turn, threads, t.thread())
		return when(less(piece, ir.Int(count)), body(piece))
	})
}

// thread numbers the threads of the tile as the hardware does.
func (b *builder) thread() *ir.Expr { return horner(b.y.thread, b.x.Threads, b.x.thread) }

// wholeSteps reports whether the copies' zeros spare the reduction all guards, so that one body serves the edges too.
func (b *builder) wholeSteps() bool {
	return b.GPU && b.Contraction && b.Scores == nil && b.onlyRows == nil && b.config[schedule.StageX]*b.config[schedule.StageY] != 0 &&
		len(b.copies) > 0 && !b.readsGlobal(b.X) && !b.readsGlobal(b.Y)
}
