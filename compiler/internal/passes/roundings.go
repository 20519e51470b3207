package passes

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// mostExact is how far each 16-bit type holds every whole number.
var mostExact = map[ir.Op]int64{ir.RoundBF16: 1 << 8, ir.RoundF16: 1 << 11}

// Roundings leaves out those that change nothing, as of a quantised weight. They show a schedule what fits 16 bits, and so stay until here.
//
//	round_bf16(f32(W[i]))   =>   f32(W[i])   for bytes
func Roundings(body []ir.Stmt) []ir.Stmt {
	return ir.RewriteExprs(body, func(root *ir.Expr) *ir.Expr {
		return root.Rewrite(func(e *ir.Expr) *ir.Expr {
			most, rounds := mostExact[e.Op]
			if !rounds || e.Args[0].Op != ir.Cast {
				return e
			}
			if whole := e.Args[0].Args[0]; whole.Type.Elem.IsFloat() || !prove.DataBounds(whole).Within(-most, most) {
				return e
			}
			return e.Args[0]
		})
	})
}
