package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// editLaunches replaces each launch by a copy, which edit changes knowing the scope inside it.
func editLaunches(body []ir.Stmt, edit func(*prove.Scope, *ir.Launch)) []ir.Stmt {
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		launch, ok := s.(*ir.Launch)
		if !ok {
			return []ir.Stmt{s}
		}
		edited := *launch
		edit((*prove.Scope)(nil).Enter(launch), &edited)
		return []ir.Stmt{&edited}
	})
}

// editInScope edits each statement of body, in order and before those inside it, knowing the scope that it stands in.
func editInScope(scope *prove.Scope, body []ir.Stmt, edit func(*prove.Scope, ir.Stmt) ir.Stmt) []ir.Stmt {
	out := make([]ir.Stmt, len(body))
	for i, s := range body {
		inner := scope.Enter(s)
		out[i] = ir.MapBodies(edit(scope, s), func(list []ir.Stmt) []ir.Stmt { return editInScope(inner, list, edit) })
		if defines(s) {
			scope = inner
		}
	}
	return out
}
