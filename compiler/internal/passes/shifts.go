package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// liftShifts binds ahead of a step the data that it adds to positions before it compares or divides them.
// The prover remembers nothing about what reads memory, and so could not decide those tests.
func liftShifts(scope *prove.Scope, step ir.Stmt, written map[*ir.Buffer]bool) (shifts []ir.Stmt, rest ir.Stmt) {
	body, values, own := []ir.Stmt{step}, map[*ir.Var]*ir.Expr{}, map[*ir.Var]bool{}
	var casts []*ir.Expr
	ir.WalkExprs(body, func(e *ir.Expr) bool {
		if (e.Op == ir.Lt || e.Op == ir.Le || e.Op == ir.Mod || e.Op == ir.FloorDiv) && e.Args[0].Type == ir.IndexType {
			casts = append(casts, shiftsIn(e)...)
		}
		return true
	})
	if len(casts) == 0 {
		return nil, step
	}
	resolve := func(e *ir.Expr) *ir.Expr {
		return e.Rewrite(func(n *ir.Expr) *ir.Expr {
			if value := values[n.Var]; value != nil {
				return value
			}
			return n
		})
	}
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.For:
			own[s.Var] = true
		case *ir.Let:
			if own[s.Var] = true; !resolve(s.Value).LargerThan(prove.MaxIndexNodes) {
				values[s.Var] = resolve(s.Value)
			}
		}
		return true
	})
	stays := func(e *ir.Expr) bool {
		return own[e.Var] || e.Op == ir.Load && (e.Buffer.Memory != ir.Global || written[e.Buffer] || !within(scope, e.Access()))
	}
	boundTo := func(cast *ir.Expr) int {
		return slices.IndexFunc(shifts, func(s ir.Stmt) bool { return ir.Equal(s.(*ir.Let).Value, resolve(cast)) })
	}
	for _, cast := range casts {
		if value := resolve(cast); !value.Any(stays) && boundTo(cast) < 0 {
			shifts = append(shifts, &ir.Let{Var: ir.NewVar("shift", ir.IndexType), Value: value})
		}
	}
	return shifts, ir.RewriteExprs(body, func(root *ir.Expr) *ir.Expr {
		return root.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.Cast && e.Type == ir.IndexType && boundTo(e) >= 0 {
				return shifts[boundTo(e)].(*ir.Let).Var.Ref()
			}
			return e
		})
	})[0]
}

// shiftsIn lists the terms of e's operands that are data, if others are positions.
func shiftsIn(e *ir.Expr) (casts []*ir.Expr) {
	positions := false
	for _, arg := range e.Args {
		arg.Walk(func(n *ir.Expr) bool {
			if positions = positions || n.Op == ir.Ref; n.Op == ir.Cast {
				casts = append(casts, n)
			}
			return n.Op != ir.Cast && n.Op != ir.Select
		})
	}
	if !positions {
		return nil
	}
	return casts
}
