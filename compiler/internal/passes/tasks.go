package passes

import "github.com/autotune/autotune/compiler/internal/ir"

// Tasks turns each outermost block loop into a CPU launch with one task for each iteration.
func Tasks(body []ir.Stmt) []ir.Stmt { return tasks("", body) }

func tasks(name string, body []ir.Stmt) (out []ir.Stmt) {
	one := ir.Int(1)
	for _, s := range body {
		if block, ok := s.(*ir.Block); ok {
			out = append(out, tasks(block.Producer, block.Body)...)
		} else if loop, ok := s.(*ir.For); ok && loop.Kind == ir.BlockLoop {
			out = append(out, &ir.Launch{
				Name: name, Grid: [3]*ir.Expr{loop.Extent, one, one}, Block: [3]*ir.Expr{one, one, one},
				Body: ir.Substitute(loop.Body, map[*ir.Var]*ir.Expr{loop.Var: ir.BlockX.Var().Ref()}),
			})
		} else {
			out = append(out, s)
		}
	}
	return out
}
