package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

func isParallelLoop(s ir.Stmt) bool {
	loop, ok := s.(*ir.For)
	return ok && loop.Kind.Parallel()
}

func isLaunch(s ir.Stmt) bool {
	_, ok := s.(*ir.Launch)
	return ok
}

func isBarrier(s ir.Stmt) bool {
	_, ok := s.(*ir.Barrier)
	return ok
}

// isKernel reports whether s, met on the host, is or will be a launch.
func isKernel(s ir.Stmt) bool { return isParallelLoop(s) || isLaunch(s) }

func isBroadcast(c *ir.Collective) bool { return c.Parts[0].Fold == 0 }

func isPrivate(b *ir.Buffer) bool { return b.Memory == ir.Private || b.Memory == ir.Register }

// contains reports whether a statement of body matches, at any depth.
func contains(match func(ir.Stmt) bool, body ...ir.Stmt) bool {
	found := false
	ir.Walk(body, func(s ir.Stmt) bool {
		found = found || match(s)
		return !found
	})
	return found
}

// mapOutermost replaces the outermost statements that match by f of them.
func mapOutermost(body []ir.Stmt, match func(ir.Stmt) bool, f func(ir.Stmt) ir.Stmt) []ir.Stmt {
	var out []ir.Stmt
	for _, s := range body {
		if match(s) {
			out = append(out, f(s))
		} else {
			out = append(out, ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return mapOutermost(inner, match, f) }))
		}
	}
	return out
}

// mapKernels gives each launch of m the body that f returns.
func mapKernels(m *ir.Module, f func(*ir.Launch) []ir.Stmt) []ir.Stmt {
	return mapOutermost(m.Body, isLaunch, func(s ir.Stmt) ir.Stmt {
		launch := *s.(*ir.Launch)
		launch.Body = f(s.(*ir.Launch))
		return &launch
	})
}

// bindings gives the value of every Let in body, written without the others.
func bindings(body ...ir.Stmt) map[*ir.Var]*ir.Expr {
	values := map[*ir.Var]*ir.Expr{}
	ir.Walk(body, func(s ir.Stmt) bool {
		if let, ok := s.(*ir.Let); ok && !let.Var.Type.Elem.IsFloat() {
			values[let.Var] = let.Value.Substitute(values)
		}
		return true
	})
	return values
}

// target is the access that a store or an atomic add writes.
func target(s ir.Stmt) (to ir.Access, ok bool) {
	switch s := s.(type) {
	case *ir.Store:
		return s.To, true
	case *ir.AtomicAdd:
		return s.To, true
	}
	return to, false
}

// ownExprs lists the expressions that s itself evaluates.
func ownExprs(s ir.Stmt) []*ir.Expr {
	var list []*ir.Expr
	ir.Exprs(s, func(e *ir.Expr) { list = append(list, e) })
	return list
}
