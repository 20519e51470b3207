package passes

import (
	"math"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Narrow gives 32-bit indices to each launch in which all provably fit, past the
// end of a padded axis too. It also turns divisions that need no floor rule into plain ones.
func Narrow(body []ir.Stmt) []ir.Stmt {
	return editLaunches(body, func(scope *prove.Scope, launch *ir.Launch) {
		n := narrower{fits: true}
		launch.Body = editInScope(scope, launch.Body, n.statement)
		launch.Narrow = n.fits
	})
}

type narrower struct{ fits bool }

func (n *narrower) statement(scope *prove.Scope, s ir.Stmt) ir.Stmt {
	if loop, ok := s.(*ir.For); ok {
		n.check(scope, ir.Apply(ir.Add, loop.Start, loop.Extent))
	}
	return ir.MapExprs(s, func(e *ir.Expr) *ir.Expr {
		n.check(scope, e)
		return plainDivisions(scope, e)
	})
}

func (n *narrower) check(scope *prove.Scope, e *ir.Expr) {
	// The margin leaves room for the lanes of an access at the last index.
	n.fits = n.fits && scope.Fits(e, math.MaxInt32-64)
}

func plainDivisions(scope *prove.Scope, e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(n *ir.Expr) *ir.Expr {
		if n.Type != ir.IndexType || n.Op != ir.FloorDiv && n.Op != ir.Mod || scope.Bounds(n.Args[0]).Min < 0 || scope.Bounds(n.Args[1]).Min < 1 {
			return n
		}
		return ir.Apply(map[ir.Op]ir.Op{ir.FloorDiv: ir.Quot, ir.Mod: ir.Rem}[n.Op], n.Args...)
	})
}
