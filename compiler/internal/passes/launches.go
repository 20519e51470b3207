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
