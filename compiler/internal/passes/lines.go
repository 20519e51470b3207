package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// editLines runs edit on each stretch of bindings and stores. An edit that changes anything must add statements.
func editLines(scope *prove.Scope, body []ir.Stmt, edit func(*prove.Scope, []ir.Stmt) []ir.Stmt) (out []ir.Stmt) {
	for len(body) > 0 {
		var line []ir.Stmt
		count := 0
		for ; count < len(body); count++ {
			parts := plainParts(body[count])
			if parts == nil {
				break
			}
			line = append(line, parts...)
		}
		for _, s := range line {
			scope = scope.Enter(s)
		}
		if edited := edit(scope, line); len(edited) > len(line) {
			out = append(out, edited...)
		} else {
			out = append(out, body[:count]...)
		}
		body = body[count:]
		if len(body) > 0 {
			inner := scope.Enter(body[0])
			out = append(out, ir.MapBodies(body[0], func(list []ir.Stmt) []ir.Stmt { return editLines(inner, list, edit) }))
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

// movers says which accesses may move: loads go up and stores down, so not those of a buffer that is both read and written.
type movers struct{ read, written map[*ir.Buffer]bool }

func newMovers(body []ir.Stmt) movers { return movers{readBuffers(body), ir.Written(body)} }

// enrol adds a to its row, if it may move. Its index is a scalar or a ramp.
func (m movers) enrol(rows []*row, a ir.Access, at int) []*row {
	if a.Buffer.Memory != ir.Global || a.Buffer.Volatile || a.Mask != nil || a.Index[0].ReadsMemory() || m.read[a.Buffer] && m.written[a.Buffer] {
		return rows
	}
	start := a.Index[0]
	if a.Scattered() {
		start = start.Args[0]
	}
	origin := prove.Linear(start)
	added := member{a, at, origin.Const}
	origin.Const = 0
	for _, r := range rows {
		first := r.members[0]
		inStep := !a.Scattered() || first.Lanes == a.Lanes && ir.Equal(first.Index[0].Args[1], a.Index[0].Args[1])
		if first.Buffer == a.Buffer && inStep && len(r.origin.Plus(-1, origin).Terms) == 0 {
			r.members = append(r.members, added)
			return rows
		}
	}
	return append(rows, &row{origin, []member{added}})
}

// safeLoads visits the loads in e that are always made, or are in bounds even when they are not.
func safeLoads(scope *prove.Scope, e *ir.Expr, always bool, visit func(ir.Access)) {
	if e.Op == ir.Load && e.Buffer.Memory == ir.Global {
		if always || !e.Access().Scattered() &&
			scope.Holds(ir.All(ir.Apply(ir.Le, ir.Int(0), e.Args[0]), ir.Apply(ir.Le, offset(e.Args[0], int64(e.Type.Lanes)), e.Buffer.Len()))) {
			visit(e.Access())
		}
	}
	chooses := e.Op == ir.Select || e.Op == ir.And || e.Op == ir.Or || e.Mask != nil
	for i, arg := range e.Args {
		safeLoads(scope, arg, always && (!chooses || i == 0 && e.Mask == nil), visit)
	}
}

// hoists holds the loads of a line that earlier bindings stand in for.
type hoists struct {
	before map[int][]ir.Stmt
	swaps  map[uint64][]swap
}

type swap struct {
	from        int // the first statement that has the value
	load, value *ir.Expr
}

func newHoists() hoists { return hoists{map[int][]ir.Stmt{}, map[uint64][]swap{}} }

// bind names value ahead of statement number at.
func (h hoists) bind(at int, name string, value *ir.Expr) *ir.Expr {
	v := ir.NewVar(name, value.Type)
	h.before[at] = append(h.before[at], &ir.Let{Var: v, Value: value})
	return v.Ref()
}

func (h hoists) replace(m member, from int, value *ir.Expr) {
	load := m.Load()
	h.swaps[load.Hash()] = append(h.swaps[load.Hash()], swap{from, load, value})
}

func (h hoists) apply(line []ir.Stmt) (out []ir.Stmt) {
	if len(h.swaps) == 0 {
		return line
	}
	for at, s := range line {
		out = append(append(out, h.before[at]...), ir.MapExprs(s, func(root *ir.Expr) *ir.Expr {
			return root.Rewrite(func(e *ir.Expr) *ir.Expr {
				for _, w := range h.swaps[e.Hash()] {
					if at >= w.from && ir.Equal(w.load, e) {
						return w.value
					}
				}
				return e
			})
		}))
	}
	return out
}

// delays holds what takes the place of a line's stores that are put off.
type delays map[int][]ir.Stmt

// hold binds the value of a store where that stood.
func (d delays) hold(line []ir.Stmt, m member) *ir.Expr {
	value := line[m.at].(*ir.Store).Value
	v := ir.NewVar("channel", value.Type)
	d[m.at] = []ir.Stmt{&ir.Let{Var: v, Value: value}}
	return v.Ref()
}

func (d delays) apply(line []ir.Stmt) (out []ir.Stmt) {
	for at, s := range line {
		if d[at] == nil {
			out = append(out, s)
		}
		out = append(out, d[at]...)
	}
	return out
}
