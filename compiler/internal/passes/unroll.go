package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Unroll writes out every unrolled loop of constant extent; any other becomes
// serial. Each binding gets a variable of its own, so plain blocks can go too.
func Unroll(body []ir.Stmt) []ir.Stmt { return renamer{}.expand(nil, body) }

// renamer maps a variable to what stands for it in the copy being made.
type renamer map[*ir.Var]*ir.Expr

func (r renamer) apply(e *ir.Expr) *ir.Expr { return e.Substitute(r) }

func (r renamer) fresh(v *ir.Var) *ir.Var {
	if v == nil {
		return nil
	}
	next := ir.NewVar(v.Name, v.Type)
	r[v] = next.Ref()
	return next
}

func (r renamer) expand(out, body []ir.Stmt) []ir.Stmt {
	for _, s := range body {
		switch s := ir.MapExprs(s, r.apply).(type) {
		case *ir.For:
			if n, constant := s.Extent.ConstInt(); s.Kind == ir.Unrolled && constant {
				for i := range n {
					r[s.Var] = offset(s.Start, i)
					out = r.splice(out, s.Body)
				}
				continue
			}
			if s.Kind == ir.Unrolled {
				s.Kind = ir.Serial
			}
			delete(r, s.Var)
			s.Body = r.expand(nil, s.Body)
			out = append(out, s)
		case *ir.Block:
			out = r.splice(out, s.Body)
		case *ir.Let:
			out = append(out, &ir.Let{Var: r.fresh(s.Var), Value: s.Value})
		case *ir.Shuffle:
			s.Var = r.fresh(s.Var)
			out = append(out, s)
		case *ir.AtomicAdd:
			s.Old = r.fresh(s.Old)
			out = append(out, s)
		default:
			out = append(out, ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return r.expand(nil, inner) }))
		}
	}
	return out
}

// splice appends a copy of body, in a block of its own if that bounds a buffer's life.
func (r renamer) splice(out, body []ir.Stmt) []ir.Stmt {
	if slices.ContainsFunc(body, allocates) {
		return append(out, &ir.Block{Body: r.expand(nil, body)})
	}
	return r.expand(out, body)
}

func offset(start *ir.Expr, i int64) *ir.Expr {
	if n, ok := start.ConstInt(); ok {
		return ir.Int(n + i)
	}
	return ir.Apply(ir.Add, start, ir.Int(i))
}

// writtenOut is a vector loop as plain copies of its body.
func writtenOut(loop *ir.For) []ir.Stmt {
	return Unroll([]ir.Stmt{&ir.For{Var: loop.Var, Start: loop.Start, Extent: loop.Extent, Kind: ir.Unrolled, Body: loop.Body}})
}
