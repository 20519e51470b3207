package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// replaceVectorLoops replaces each vector loop by what replace makes of it in its scope.
func replaceVectorLoops(scope *prove.Scope, body []ir.Stmt, replace func(*prove.Scope, *ir.For) []ir.Stmt) []ir.Stmt {
	out := make([]ir.Stmt, 0, len(body))
	for _, s := range body {
		if loop, ok := s.(*ir.For); ok && loop.Kind == ir.Vector {
			out = append(out, replace(scope, loop)...)
			continue
		}
		inner := scope.Enter(s)
		if defines(s) {
			scope = inner
		}
		out = append(out, ir.MapBodies(s, func(list []ir.Stmt) []ir.Stmt { return replaceVectorLoops(inner, list, replace) }))
	}
	return out
}

// laneLoop is what both vectorizers know of a vector loop. Its iterations are
// independent, but for folds into one element.
type laneLoop struct {
	scope   *prove.Scope
	lane    *ir.Var
	lanes   int
	varying map[*ir.Var]bool // the lane, and bindings that depend on it
}

func newLaneLoop(scope *prove.Scope, loop *ir.For) laneLoop {
	return laneLoop{scope.Enter(loop), loop.Var, int(loop.Extent.Int), map[*ir.Var]bool{loop.Var: true}}
}

func (l *laneLoop) varies(e *ir.Expr) bool {
	return e.Any(func(n *ir.Expr) bool { return n.Var != nil && l.varying[n.Var] })
}

// affine writes the index e as base + lane*stride, with a base that all lanes share.
func (l *laneLoop) affine(e *ir.Expr) (base *ir.Expr, stride int64, ok bool) {
	slope, rest, ok := prove.Linear(e).Split(l.lane)
	if base = rest.Expr(); !ok || len(slope.Terms) > 0 || l.varies(base) {
		return nil, 0, false
	}
	return base, slope.Const, true
}

// contiguous is the access of all lanes at once, if a puts them side by side.
func (l *laneLoop) contiguous(a ir.Access) (ir.Access, bool) {
	if len(a.Index) != 1 {
		return a, false
	}
	base, stride, ok := l.affine(a.Index[0])
	return ir.Access{Buffer: a.Buffer, Index: []*ir.Expr{base}, Lanes: l.lanes}, ok && stride == 1
}

// straight reports whether body has only statements that lanes can run in lock step.
func straight(body []ir.Stmt) (ok bool) {
	ok = true
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Let, *ir.Store, *ir.If, *ir.Block:
		case *ir.AtomicAdd:
			ok = ok && s.Old == nil
		default:
			ok = false
		}
		return ok
	})
	return ok
}
