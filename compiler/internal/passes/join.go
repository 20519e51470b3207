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
		launch.Body = joiner{readBuffers(launch.Body), ir.Written(launch.Body)}.statements(scope, launch.Body)
	})
}

type joiner struct{ read, written map[*ir.Buffer]bool }

// A member is an access that statement number at makes, so many elements after the origin of its row.
type member struct {
	ir.Access
	at     int
	offset int64
}

// A row is the accesses whose indices differ by constants.
type row struct {
	origin  prove.Sum
	members []member
}

func (j joiner) statements(scope *prove.Scope, body []ir.Stmt) (out []ir.Stmt) {
	for len(body) > 0 {
		var flat []ir.Stmt
		count := 0
		for ; count < len(body); count++ {
			parts := plainParts(body[count])
			if parts == nil {
				break
			}
			flat = append(flat, parts...)
		}
		for _, s := range flat {
			scope = scope.Enter(s)
		}
		if joined := j.stores(scope, j.loads(scope, flat)); len(joined) > len(flat) {
			out = append(out, joined...)
		} else {
			out = append(out, body[:count]...)
		}
		body = body[count:]
		if len(body) > 0 {
			inner := scope.Enter(body[0])
			out = append(out, ir.MapBodies(body[0], func(list []ir.Stmt) []ir.Stmt { return j.statements(inner, list) }))
			if defines(body[0]) {
				scope = inner
			}
			body = body[1:]
		}
	}
	return out
}

// plainParts is s as bindings and stores, or nil if it holds anything else.
func plainParts(s ir.Stmt) (parts []ir.Stmt) {
	switch s := s.(type) {
	case *ir.Let, *ir.Store:
		return []ir.Stmt{s}
	case *ir.Block:
		for _, inner := range s.Body {
			more := plainParts(inner)
			if more == nil {
				return nil
			}
			parts = append(parts, more...)
		}
	}
	return parts
}

// enrol adds a to its row, if it may move.
func (j joiner) enrol(rows []*row, a ir.Access, at int) []*row {
	if a.Buffer.Memory != ir.Global || a.Buffer.Volatile || a.Mask != nil || a.Index[0].ReadsMemory() || j.read[a.Buffer] && j.written[a.Buffer] {
		return rows
	}
	origin := prove.Linear(a.Index[0])
	m := member{a, at, origin.Const}
	origin.Const = 0
	for _, r := range rows {
		if r.members[0].Buffer == a.Buffer && len(r.origin.Plus(-1, origin).Terms) == 0 {
			r.members = append(r.members, m)
			return rows
		}
	}
	return append(rows, &row{origin, []member{m}})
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

func (j joiner) loads(scope *prove.Scope, body []ir.Stmt) (out []ir.Stmt) {
	var rows []*row
	for at, s := range body {
		ir.Exprs(s, func(root *ir.Expr) { safeLoads(scope, root, true, func(a ir.Access) { rows = j.enrol(rows, a, at) }) })
	}
	type swap struct {
		from        int // the first statement that has the run
		load, lanes *ir.Expr
	}
	before, swaps := map[int][]ir.Stmt{}, map[uint64][]swap{}
	for _, r := range rows {
		r.runs(scope, func(run ir.Access, first int64, members []member) {
			vector, at := ir.NewVar(run.Buffer.Name+"_run", run.Load().Type), members[0].at
			before[at] = append(before[at], &ir.Let{Var: vector, Value: run.Load()})
			for _, m := range members {
				load := m.Load()
				swaps[load.Hash()] = append(swaps[load.Hash()], swap{at, load, lanesOf(vector.Ref(), int(m.offset-first), m.Lanes)})
			}
		})
	}
	if len(swaps) == 0 {
		return body
	}
	for at, s := range body {
		out = append(append(out, before[at]...), ir.MapExprs(s, func(root *ir.Expr) *ir.Expr {
			return root.Rewrite(func(e *ir.Expr) *ir.Expr {
				for _, w := range swaps[e.Hash()] {
					if at >= w.from && ir.Equal(w.load, e) {
						return w.lanes
					}
				}
				return e
			})
		}))
	}
	return out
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

// safeLoads visits the loads in e that are always made, or are in bounds even when they are not.
func safeLoads(scope *prove.Scope, e *ir.Expr, always bool, visit func(ir.Access)) {
	if e.Op == ir.Load && e.Buffer.Memory == ir.Global {
		end := offset(e.Args[0], int64(e.Type.Lanes))
		if always || scope.Holds(ir.All(ir.Apply(ir.Le, ir.Int(0), e.Args[0]), ir.Apply(ir.Le, end, e.Buffer.Len()))) {
			visit(e.Access())
		}
	}
	chooses := e.Op == ir.Select || e.Op == ir.And || e.Op == ir.Or || e.Mask != nil
	for i, arg := range e.Args {
		safeLoads(scope, arg, always && (!chooses || i == 0 && e.Mask == nil), visit)
	}
}

func (j joiner) stores(scope *prove.Scope, body []ir.Stmt) (out []ir.Stmt) {
	var rows []*row
	for at, s := range body {
		if store, ok := s.(*ir.Store); ok && store.To.Lanes == 1 {
			rows = j.enrol(rows, store.To, at)
		}
	}
	replaced := map[int][]ir.Stmt{}
	for _, r := range rows {
		r.runs(scope, func(run ir.Access, first int64, members []member) {
			values := make([]*ir.Expr, run.Lanes)
			var last *ir.Store
			for _, m := range members {
				last = body[m.at].(*ir.Store)
				v := ir.NewVar("channel", last.Value.Type)
				values[m.offset-first], replaced[m.at] = v.Ref(), []ir.Stmt{&ir.Let{Var: v, Value: last.Value}}
			}
			at := members[len(members)-1].at
			replaced[at] = append(replaced[at], &ir.Store{To: run, Value: ir.Apply(ir.Pack, values...), Exclusive: last.Exclusive})
		})
	}
	for at, s := range body {
		if replaced[at] == nil {
			replaced[at] = []ir.Stmt{s}
		}
		out = append(out, replaced[at]...)
	}
	return out
}
