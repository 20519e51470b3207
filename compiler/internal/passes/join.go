package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Join makes one wide access of a CUDA thread's narrow ones that fill an aligned run of global memory between them,
// as pairs, channels and the window of a pooling do:
//
//	Y[2*t] = X[2*t] + X[2*t+1]; Y[2*t+1] = 0
//	let x = X[2*t:+2]; let y = x.0 + x.1; Y[2*t:+2] = pack(y, 0)
//
// Loads move up and stores down, so it leaves alone a buffer that the launch both reads and writes.
// It assumes that no variable is bound in two places, and no element stored twice.
func Join(body []ir.Stmt) []ir.Stmt {
	return editLaunches(body, func(scope *prove.Scope, launch *ir.Launch) {
		m := newMovers(launch.Body)
		launch.Body = editLines(scope, launch.Body, func(scope *prove.Scope, line []ir.Stmt) []ir.Stmt {
			return m.joinStores(scope, m.joinLoads(scope, line))
		})
	})
}

// runs visits the widest aligned runs that several of the row's members fill, with those in the order that they are made.
func (r *row) runs(scope *prove.Scope, visit func(run ir.Access, first int64, members []member)) {
	rest, buffer := r.members, r.members[0].Buffer
	for width := int64(min(widestAccess/buffer.Elem.Bytes(), mostLanes)); width > 1 && len(rest) > 1; width /= 2 {
		for _, start := range rest {
			outside := func(m member) bool { return m.offset < start.offset || m.offset+int64(m.Lanes) > start.offset+width }
			within, filled := slices.DeleteFunc(slices.Clone(rest), outside), 0
			for _, m := range within {
				filled |= (1<<m.Lanes - 1) << (m.offset - start.offset)
			}
			narrow := slices.ContainsFunc(within, func(m member) bool { return int64(m.Lanes) < width })
			if filled == 1<<width-1 && narrow && scope.Divisible(start.Index[0], width) {
				visit(ir.Access{Buffer: buffer, Index: start.Index, Lanes: int(width)}, start.offset, within)
				rest = slices.DeleteFunc(slices.Clone(rest), func(m member) bool { return !outside(m) })
			}
		}
	}
}

// mostLanes is the length of the longest vector that CUDA code has.
const mostLanes = 8

func (m movers) joinLoads(scope *prove.Scope, line []ir.Stmt) []ir.Stmt {
	var rows []*row
	for at, s := range line {
		ir.Exprs(s, func(root *ir.Expr) { safeLoads(scope, root, true, func(a ir.Access) { rows = m.enrol(rows, a, at) }) })
	}
	hoisted := newHoists()
	for _, r := range rows {
		r.runs(scope, func(run ir.Access, first int64, members []member) {
			at := members[0].at
			vector := hoisted.bind(at, run.Buffer.Name+"_run", run.Load())
			for _, load := range members {
				hoisted.replace(load, at, lanesOf(vector, int(load.offset-first), load.Lanes))
			}
		})
	}
	return hoisted.apply(line)
}

func lanesOf(vector *ir.Expr, first, count int) *ir.Expr {
	if count == vector.Type.Lanes {
		return vector
	}
	lanes := make([]*ir.Expr, count)
	for i := range lanes {
		lanes[i] = ir.LaneOf(vector, first+i)
	}
	if count == 1 {
		return lanes[0]
	}
	return ir.Apply(ir.Pack, lanes...)
}

func (m movers) joinStores(scope *prove.Scope, line []ir.Stmt) []ir.Stmt {
	var rows []*row
	for at, s := range line {
		if store, ok := s.(*ir.Store); ok && store.To.Lanes == 1 {
			rows = m.enrol(rows, store.To, at)
		}
	}
	delayed := delays{}
	for _, r := range rows {
		r.runs(scope, func(run ir.Access, first int64, members []member) {
			values := make([]*ir.Expr, run.Lanes)
			for _, store := range members {
				values[store.offset-first] = delayed.hold(line, store)
			}
			at := members[len(members)-1].at
			delayed[at] = append(delayed[at], &ir.Store{To: run, Value: ir.Apply(ir.Pack, values...), Exclusive: line[at].(*ir.Store).Exclusive})
		})
	}
	return delayed.apply(line)
}
