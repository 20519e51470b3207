package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// RemoveDead drops bindings that nothing uses, and local arrays that nothing reads
// with the stores to them: what is left of an array once it lives in registers.
func RemoveDead(body []ir.Stmt) []ir.Stmt {
	for {
		live := map[ir.Param]bool{}
		for b := range ir.IntrinsicOperands(body) {
			live[ir.Param{Buffer: b}] = true
		}
		ir.Walk(body, func(s ir.Stmt) bool {
			ir.Exprs(s, func(e *ir.Expr) {
				e.Walk(func(n *ir.Expr) bool {
					if n.Op == ir.Ref || n.Op == ir.Load {
						live[ir.Param{Buffer: n.Buffer, Var: n.Var}] = true
					}
					return true
				})
			})
			if atomic, ok := s.(*ir.AtomicAdd); ok {
				live[ir.Param{Buffer: atomic.To.Buffer}] = true
			}
			return true
		})
		changed := false
		body = ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
			if dead(s, live) {
				changed = true
				return nil
			}
			return []ir.Stmt{s}
		})
		if !changed {
			return Unnest(Unroll(body))
		}
	}
}

func dead(s ir.Stmt, live map[ir.Param]bool) bool {
	unread := func(b *ir.Buffer) bool { return b.Memory != ir.Global && !live[ir.Param{Buffer: b}] }
	switch s := s.(type) {
	case *ir.Let:
		return !live[ir.Param{Var: s.Var}]
	case *ir.Alloc:
		return unread(s.Buffer)
	case *ir.Free:
		return unread(s.Buffer)
	case *ir.Store:
		return unread(s.To.Buffer)
	case *ir.If:
		return len(s.Then)+len(s.Else) == 0
	case *ir.For:
		return len(s.Body) == 0
	}
	return false
}
