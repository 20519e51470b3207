package passes

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Vectorize turns vector loops into SIMD operations. A condition that differs between
// lanes becomes a mask on the accesses under it, so a tail costs one masked step:
//
//	vector l<8 { if i+l < n { Y[i+l] = X[i+l] * a } }
//	Y[i:+8 if m] = X[i:+8 if m] * splat(a)      with m = ramp(i, 1) < splat(n)
//
// It assumes flat buffers.
func Vectorize(body []ir.Stmt) []ir.Stmt {
	written := ir.Written(body)
	return replaceVectorLoops(nil, body, func(scope *prove.Scope, loop *ir.For) []ir.Stmt {
		v := &vectorizer{laneLoop: newLaneLoop(scope, loop), vectors: map[*ir.Var]*ir.Var{}, written: written, body: loop.Body}
		if straight(loop.Body) {
			if out := v.statements(loop.Body, nil); !v.stuck {
				return scoped(out)
			}
		}
		return writtenOut(loop)
	})
}

type vectorizer struct {
	laneLoop
	written map[*ir.Buffer]bool // what lies between the lanes of these may be unset, or another task's
	body    []ir.Stmt
	vectors map[*ir.Var]*ir.Var
	stuck   bool // something has no vector form
}

// statements converts body for the lanes in mask; nil is all of them.
func (v *vectorizer) statements(body []ir.Stmt, mask *ir.Expr) (out []ir.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Let:
			bound, value := s.Var, v.expr(s.Value, mask)
			if value.Type.Lanes > 1 {
				bound = ir.NewVar(bound.Name, value.Type)
				v.vectors[s.Var], v.varying[s.Var] = bound, true
			}
			v.scope = v.scope.Enter(s)
			out = append(out, &ir.Let{Var: bound, Value: value})
		case *ir.Block:
			out = append(out, scoped(v.statements(s.Body, mask))...)
		case *ir.If:
			out = append(out, v.branch(s, mask)...)
		case *ir.Store:
			out = append(out, v.store(s, mask))
		default:
			v.stuck = true
		}
	}
	return out
}

func (v *vectorizer) branch(s *ir.If, mask *ir.Expr) []ir.Stmt {
	var shared, own []*ir.Expr
	for _, c := range ir.Conjuncts(s.Cond) {
		if v.varies(c) {
			own = append(own, c)
		} else {
			shared = append(shared, c)
		}
	}
	if len(own) == 0 {
		return []ir.Stmt{&ir.If{Cond: v.expr(s.Cond, mask), Then: v.statements(s.Then, mask), Else: v.statements(s.Else, mask)}}
	}
	if len(shared) > 0 && len(s.Else) == 0 {
		return v.branch(&ir.If{Cond: ir.All(shared...), Then: []ir.Stmt{&ir.If{Cond: ir.All(own...), Then: s.Then}}}, mask)
	}
	active := ir.NewVar("active", ir.Type{Elem: graph.Bool, Lanes: v.lanes})
	out := []ir.Stmt{&ir.Let{Var: active, Value: v.wide(s.Cond, mask)}}
	out = append(out, scoped(v.statements(s.Then, both(mask, active.Ref())))...)
	return append(out, scoped(v.statements(s.Else, both(mask, ir.Apply(ir.Not, active.Ref()))))...)
}

func both(mask, condition *ir.Expr) *ir.Expr {
	if mask == nil {
		return condition
	}
	return ir.Apply(ir.And, mask, condition)
}

func (v *vectorizer) store(s *ir.Store, mask *ir.Expr) ir.Stmt {
	if len(s.To.Index) == 0 || !v.varies(s.To.Index[0]) {
		return v.fold(s, mask)
	}
	to, value := v.access(s.To, mask), v.wide(s.Value, mask)
	if mask != nil && to.Mask == nil {
		value = blended(mask, value, to.Load())
	}
	return &ir.Store{To: to, Value: value, Exclusive: s.Exclusive, Streaming: s.Streaming && mayStream(v.scope, to)}
}

// mayStream reports whether to is an aligned vector, or a channel that Interleave may make into some.
func mayStream(scope *prove.Scope, to ir.Access) bool {
	if to.Mask != nil || to.Lanes*to.Buffer.Elem.Bytes() < 16 {
		return false
	}
	if to.Scattered() {
		_, _, stride := strided(&ir.Store{To: to})
		return isChannel(stride)
	}
	return scope.Divisible(to.Index[0], int64(to.Lanes))
}

// blended is value in the lanes of mask, and else old. A sum masks its term instead, so that the next one waits for the addition alone.
func blended(mask, value, old *ir.Expr) *ir.Expr {
	if value.Op != ir.Add || !value.Type.Elem.IsFloat() || !ir.Equal(value.Args[0], old) {
		return ir.Apply(ir.Select, mask, value, old)
	}
	nothing := ir.Widen(ir.Float(value.Type.Elem, math.Copysign(0, -1)), value.Type.Lanes)
	return value.WithArgs(old, ir.Apply(ir.Select, mask, value.Args[1], nothing))
}

var laneFolds = map[ir.Op]ir.Op{ir.Add: ir.FoldAdd, ir.Min: ir.FoldMin, ir.Max: ir.FoldMax}

// fold converts "element = element op value", where all lanes name one element.
func (v *vectorizer) fold(s *ir.Store, mask *ir.Expr) ir.Stmt {
	op, ok := laneFolds[s.Value.Op]
	if !ok || mask != nil || !ir.Equal(s.Value.Args[0], s.To.Load()) || s.Value.Args[1].Any(func(e *ir.Expr) bool { return e.Buffer == s.To.Buffer }) {
		v.stuck = true
		return s
	}
	return &ir.Store{To: s.To, Value: s.Value.WithArgs(s.Value.Args[0], ir.Apply(op, v.wide(s.Value.Args[1], nil)))}
}

// access converts one whose index varies. A private array is read whole where it can be, so that it stays in registers.
func (v *vectorizer) access(a ir.Access, mask *ir.Expr) ir.Access {
	wide, ok := v.contiguous(a)
	if ok {
		wide.Index[0] = v.uniform(wide.Index[0], mask)
	} else {
		wide = ir.Access{Buffer: a.Buffer, Index: []*ir.Expr{v.laneIndices(a.Index[0], mask)}, Lanes: v.lanes}
	}
	if !ok || a.Buffer.Memory != ir.Private || !v.inBounds(a) {
		wide.Mask = mask
	}
	return wide
}

// laneIndices converts an index with what all lanes share set apart, so that the rows of a tile have the same vector of offsets.
func (v *vectorizer) laneIndices(index, mask *ir.Expr) *ir.Expr {
	var own prove.Sum
	whole := prove.Linear(index)
	for _, term := range whole.Terms {
		if v.varies(term.Atom) {
			own.Terms = append(own.Terms, term)
		}
	}
	shared := whole.Plus(-1, own).Expr()
	if _, _, affine := v.affine(index); affine || shared.IsInt(0) {
		return v.wide(index, mask)
	}
	return ir.Apply(ir.Add, v.wide(shared, mask), v.wide(own.Expr(), mask))
}

func (v *vectorizer) inBounds(a ir.Access) bool { return within(v.scope, a) }

// within reports whether a provably lies in its flat buffer.
func within(scope *prove.Scope, a ir.Access) bool {
	return len(a.Index) == 0 || scope.Holds(ir.All(ir.Apply(ir.Le, ir.Int(0), a.Index[0]), ir.Apply(ir.Lt, a.Index[0], a.Buffer.Shape[0])))
}

func (v *vectorizer) wide(e, mask *ir.Expr) *ir.Expr { return ir.Widen(v.expr(e, mask), v.lanes) }

// expr converts e, and leaves it scalar if all lanes share it.
func (v *vectorizer) expr(e, mask *ir.Expr) *ir.Expr {
	if !v.varies(e) {
		return v.uniform(e, mask)
	}
	if e.Type == ir.IndexType {
		if base, stride, ok := v.affine(e); ok {
			return v.vector(ir.Ramp, e, v.uniform(base, mask), ir.Int(stride))
		}
	}
	switch e.Op {
	case ir.Ref:
		return v.vectors[e.Var].Ref()
	case ir.Load:
		return v.load(e, mask)
	case ir.Words:
		return v.words(e, mask)
	case ir.Random:
		return v.random(e, mask)
	case ir.Select:
		condition, then, otherwise := v.expr(e.Args[0], mask), mask, mask
		if condition.Type.Lanes > 1 {
			then, otherwise = both(mask, condition), both(mask, ir.Apply(ir.Not, condition))
		}
		chosen := v.wide(e.Args[1], then)
		if condition.Type.Lanes > 1 && chosen.Op == ir.Load && chosen.Mask == then && isZero(e.Args[2]) {
			return chosen // a mask leaves zeros
		}
		return ir.Apply(ir.Select, condition, chosen, v.wide(e.Args[2], otherwise))
	}
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = v.wide(arg, mask)
	}
	return v.vector(e.Op, e, args...)
}

func isZero(e *ir.Expr) bool { return e.Op == ir.Const && e.Int == 0 && math.Float64bits(e.Float) == 0 }

func (v *vectorizer) vector(op ir.Op, scalar *ir.Expr, args ...*ir.Expr) *ir.Expr {
	return ir.New(ir.Expr{Op: op, Type: ir.Type{Elem: scalar.Type.Elem, Lanes: v.lanes}, Args: args})
}

// words converts the load of a word for each lane, if those lie side by side.
func (v *vectorizer) words(e, mask *ir.Expr) *ir.Expr {
	from := e.Args[0].Access()
	base, stride, ok := v.affine(from.Index[0])
	if !ok || stride != int64(from.Lanes) || mask != nil {
		v.stuck = true
		return ir.Widen(e, v.lanes)
	}
	return ir.Apply(ir.Words, ir.Access{Buffer: from.Buffer, Index: []*ir.Expr{base}, Lanes: from.Lanes * v.lanes}.Load())
}

// uniform keeps e from reading out of bounds when no lane is active.
func (v *vectorizer) uniform(e, mask *ir.Expr) *ir.Expr {
	if v.mayWorkOut(e, mask) {
		return e
	}
	active := ir.Apply(ir.Ne, ir.Apply(ir.FoldMax, ir.Convert(graph.I32, mask)), ir.Number(graph.I32, 0))
	return ir.Apply(ir.Select, active, e, ir.Number(e.Type.Elem, 0))
}

func (v *vectorizer) random(e, mask *ir.Expr) *ir.Expr {
	if base, stride, ok := v.affine(e.Args[2]); ok && stride == 1 {
		return v.vector(ir.Random, e, e.Args[0], e.Args[1], v.uniform(base, mask))
	}
	positions := v.wide(e.Args[2], mask)
	draws := make([]*ir.Expr, v.lanes)
	for lane := range draws {
		draws[lane] = e.WithArgs(e.Args[0], e.Args[1], ir.LaneOf(positions, lane))
	}
	return ir.Apply(ir.Pack, draws...)
}
