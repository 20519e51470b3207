package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Picks works out a function of a small field of an integer once for all its values, which fill a vector of
// so many lanes, and lets each lane pick its own. The fields that share a scale then share that work:
//
//	(f32(w % 4) - 2) * splat(s, 4)   =>   pick((f32(ramp(0, 1, 4)) - 2) * splat(s, 4), w)
//
// It assumes that no variable is bound in two places.
func Picks(body []ir.Stmt, lanes int) []ir.Stmt {
	p := picker{vector: ir.Type{Elem: graph.F32, Lanes: lanes}, integers: map[*ir.Var]*ir.Expr{}}
	ir.Walk(body, func(s ir.Stmt) bool {
		if let, ok := s.(*ir.Let); ok && let.Value.Type.Lanes == lanes && let.Value.Op == ir.Cast && let.Value.Type.Elem == graph.I32 {
			p.integers[let.Var] = let.Value
		}
		return true
	})
	return ir.RewriteExprs(body, func(e *ir.Expr) *ir.Expr {
		if !e.Any(p.convertsField) {
			return e
		}
		return p.rewrite(e)
	})
}

type picker struct {
	vector   ir.Type
	integers map[*ir.Var]*ir.Expr // that were widened, and so have narrower bounds than their type
}

// convertsField reports whether e makes floats of a quotient or a remainder that has no more values than there are lanes.
func (p picker) convertsField(e *ir.Expr) bool {
	if e.Op != ir.Cast || e.Type != p.vector || e.Args[0].Type.Elem != graph.I32 || !dividesByConstant(e.Args[0]) {
		return false
	}
	return prove.DataBounds(e.Args[0].Substitute(p.integers)).Within(0, int64(p.vector.Lanes)-1)
}

func dividesByConstant(e *ir.Expr) bool {
	return slices.Contains([]ir.Op{ir.FloorDiv, ir.Mod, ir.Quot, ir.Rem}, e.Op) && e.Args[1].Unsplat().Op == ir.Const
}

func (p picker) rewrite(e *ir.Expr) *ir.Expr {
	var converted *ir.Expr
	if e.Type != p.vector || !p.variesOnlyWith(e, &converted) || converted == nil {
		return e.MapArgs(func(arg *ir.Expr) *ir.Expr {
			if e.Op == ir.Add && arg.Op == ir.Mul { // the addition does that product for nothing
				return arg.MapArgs(p.rewrite)
			}
			return p.rewrite(arg)
		})
	}
	table := e.Rewrite(func(n *ir.Expr) *ir.Expr {
		if ir.Equal(n, converted) {
			return ir.Convert(graph.F32, ir.Convert(graph.I32, ir.LaneNumbers(p.vector.Lanes)))
		}
		return n
	})
	field := converted.Args[0]
	if (field.Op == ir.Mod || field.Op == ir.Rem) && field.Args[1].Unsplat().IsInt(int64(p.vector.Lanes)) {
		field = field.Args[0] // a pick heeds only those bits
	}
	return ir.Apply(ir.Pick, table, field)
}

// variesOnlyWith reports whether e is plain arithmetic on what all lanes share and on one converted field, which it notes.
func (p picker) variesOnlyWith(e *ir.Expr, converted **ir.Expr) bool {
	switch {
	case e.Op == ir.Splat:
		return true
	case *converted != nil && ir.Equal(e, *converted):
		return true
	case *converted == nil && p.convertsField(e):
		*converted = e
		return true
	}
	return slices.Contains([]ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Neg, ir.RoundF16, ir.RoundBF16}, e.Op) &&
		!slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !p.variesOnlyWith(arg, converted) })
}
