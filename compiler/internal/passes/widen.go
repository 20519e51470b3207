package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// widestAccess is the most bytes that a CUDA thread moves in one instruction.
const widestAccess = 16

// Widen is vectorization for CUDA, whose arithmetic is scalar. It writes a vector
// loop out statement by statement, and joins the lanes' accesses to global or shared
// memory where they are provably contiguous, aligned and all in bounds:
//
//	vector l<4 { Y[4*t+l] = X[4*t+l] + a }
//	let x = X[4*t:+4]; Y[4*t:+4] = pack(x.0 + a, x.1 + a, x.2 + a, x.3 + a)
//
// It assumes flat buffers.
func Widen(body []ir.Stmt) []ir.Stmt {
	return replaceVectorLoops(nil, body, func(scope *prove.Scope, loop *ir.For) []ir.Stmt {
		if !straight(loop.Body) {
			return writtenOut(loop)
		}
		w := &widener{laneLoop: newLaneLoop(scope, loop), values: make([]renamer, loop.Extent.Int)}
		for lane := range w.values {
			w.values[lane] = renamer{loop.Var: ir.Int(int64(lane))}
		}
		return scoped(w.statements(loop.Body))
	})
}

type widener struct {
	laneLoop
	values []renamer // what each lane has for the varying variables
}

func (w *widener) statements(body []ir.Stmt) (out []ir.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Block:
			out = append(out, scoped(w.statements(s.Body))...)
		case *ir.If:
			out = append(out, w.branch(s)...)
		case *ir.Let:
			out = w.bind(out, s)
		case *ir.Store:
			out = w.store(out, s)
		default:
			out = append(out, w.laneByLane(s)...)
		}
	}
	return out
}

func (w *widener) laneByLane(s ir.Stmt) (out []ir.Stmt) {
	for _, values := range w.values {
		out = values.expand(out, []ir.Stmt{s})
	}
	return out
}

// branch takes the wide path when all lanes do, and goes lane by lane at an edge.
func (w *widener) branch(s *ir.If) []ir.Stmt {
	all, shared, ok := w.allLanes(s.Cond)
	if !ok {
		return w.laneByLane(s)
	}
	wide := &ir.If{Cond: all, Then: w.statements(s.Then)}
	if shared {
		wide.Else = w.statements(s.Else)
	} else {
		wide.Else = w.laneByLane(s)
	}
	return []ir.Stmt{wide}
}

// allLanes is the condition that c holds in every lane; shared says that it holds in all or none.
func (w *widener) allLanes(c *ir.Expr) (all *ir.Expr, shared, ok bool) {
	all, shared = ir.True, true
	for _, part := range ir.Conjuncts(c) {
		if w.varies(part) {
			if part.Op != ir.Lt || part.Args[0].Type != ir.IndexType {
				return nil, false, false
			}
			if _, _, ok := w.affine(ir.Apply(ir.Sub, part.Args[0], part.Args[1])); !ok {
				return nil, false, false
			}
			last := w.scope.Simplify(w.values[w.lanes-1].apply(part))
			if part = w.scope.Simplify(w.values[0].apply(part)); !ir.Equal(part, last) {
				part, shared = ir.All(part, last), false
			}
		}
		all = ir.All(all, part)
	}
	return all, shared, true
}

func (w *widener) bind(out []ir.Stmt, s *ir.Let) []ir.Stmt {
	w.scope = w.scope.Enter(s)
	if !w.varies(s.Value) {
		return append(out, s)
	}
	out, values := w.evaluate(out, s.Value)
	w.varying[s.Var] = true
	for lane, value := range values {
		if value.Op == ir.Lane {
			w.values[lane][s.Var] = value
		} else {
			out = append(out, &ir.Let{Var: w.values[lane].fresh(s.Var), Value: value})
		}
	}
	return out
}

func (w *widener) store(out []ir.Stmt, s *ir.Store) []ir.Stmt {
	out, values := w.evaluate(out, s.Value)
	pieces := w.pieces(s.To)
	for i, to := range pieces {
		out = append(out, &ir.Store{To: to, Value: ir.Apply(ir.Pack, values[i*to.Lanes:(i+1)*to.Lanes]...), Exclusive: s.Exclusive})
	}
	for lane := 0; pieces == nil && lane < w.lanes; lane++ {
		out = append(out, &ir.Store{To: s.To.Map(w.values[lane].apply), Value: values[lane], Exclusive: s.Exclusive})
	}
	return out
}

// pieces covers the lanes of a with the widest aligned accesses, or is nil if only scalar ones will do.
func (w *widener) pieces(a ir.Access) (pieces []ir.Access) {
	whole, ok := w.contiguous(a)
	if !ok || a.Buffer.Memory == ir.Private || a.Buffer.Volatile {
		return nil
	}
	width := min(w.lanes, widestAccess/a.Buffer.Elem.Bytes())
	for width > 1 && !w.scope.Divisible(whole.Index[0], int64(width)) {
		width /= 2
	}
	for lane := 0; width > 1 && lane < w.lanes; lane += width {
		pieces = append(pieces, ir.Access{Buffer: a.Buffer, Index: []*ir.Expr{offset(whole.Index[0], int64(lane))}, Lanes: width})
	}
	return pieces
}

// evaluate gives e in each lane, after appending the wide loads that it needs.
func (w *widener) evaluate(out []ir.Stmt, e *ir.Expr) ([]ir.Stmt, []*ir.Expr) {
	var hoist func(e, guard *ir.Expr) *ir.Expr
	hoist = func(e, guard *ir.Expr) *ir.Expr {
		if e.Op == ir.Select {
			// A load leaves an arm only together with the arm's condition.
			condition, shared, _ := w.allLanes(e.Args[0])
			if !shared || condition.ReadsMemory() {
				return e.WithArgs(hoist(e.Args[0], guard), e.Args[1], e.Args[2])
			}
			return e.WithArgs(condition, hoist(e.Args[1], ir.All(guard, condition)), hoist(e.Args[2], ir.All(guard, ir.Apply(ir.Not, condition))))
		}
		if e.Op == ir.Load {
			if pieces := w.pieces(e.Access()); pieces != nil {
				var standIn *ir.Expr
				out, standIn = w.load(out, pieces, guard)
				return standIn
			}
		}
		if draws := w.draws(e); draws != nil {
			standIn := w.standIn("draw", e.Type)
			out = w.spread(out, standIn, 0, draws)
			return standIn.Ref()
		}
		return e.MapArgs(func(arg *ir.Expr) *ir.Expr { return hoist(arg, guard) })
	}
	e = hoist(e, ir.True)
	values := make([]*ir.Expr, w.lanes)
	for lane := range values {
		values[lane] = w.values[lane].apply(e)
	}
	return out, values
}

// load binds the pieces, and returns a variable that stands for each lane's element of them.
func (w *widener) load(out []ir.Stmt, pieces []ir.Access, guard *ir.Expr) ([]ir.Stmt, *ir.Expr) {
	buffer := pieces[0].Buffer
	standIn := w.standIn(buffer.Name, ir.Type{Elem: buffer.Elem.Computed(), Lanes: 1})
	for i, from := range pieces {
		value := from.Load()
		if !guard.IsInt(1) {
			value = ir.Apply(ir.Select, guard, value, ir.Widen(ir.Number(value.Type.Elem, 0), from.Lanes))
		}
		out = w.spread(out, standIn, i*from.Lanes, value)
	}
	return out, standIn.Ref()
}

// draws is the random numbers of all lanes at once, if e draws at neighbouring positions, which share Philox blocks.
func (w *widener) draws(e *ir.Expr) *ir.Expr {
	if e.Op != ir.Random || e.ReadsMemory() {
		return nil
	}
	first, stride, ok := w.affine(e.Args[2])
	if !ok || stride != 1 {
		return nil
	}
	return ir.New(ir.Expr{Op: ir.Random, Type: ir.Type{Elem: e.Type.Elem, Lanes: w.lanes}, Args: []*ir.Expr{e.Args[0], e.Args[1], first}})
}

func (w *widener) standIn(name string, t ir.Type) *ir.Var {
	v := ir.NewVar(name, t)
	w.varying[v] = true
	return v
}

// spread binds a vector, whose elements standIn then is in the lanes from first on.
func (w *widener) spread(out []ir.Stmt, standIn *ir.Var, first int, value *ir.Expr) []ir.Stmt {
	vector := ir.NewVar(standIn.Name+"_vector", value.Type)
	for lane := range value.Type.Lanes {
		w.values[first+lane][standIn] = ir.LaneOf(vector.Ref(), lane)
	}
	return append(out, &ir.Let{Var: vector, Value: value})
}
