package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// definitions is the set of variables and buffers that have been defined so far.
type definitions map[ir.Param]bool

// distinct gives each repeated definition in body a variable or buffer of its own.
// Siblings may share one in the input, but the passes here merge their scopes and
// keep one fact for each name.
func (seen definitions) distinct(body []ir.Stmt) []ir.Stmt {
	var out []ir.Stmt
	for len(body) > 0 {
		s, rest := body[0], body[1:]
		switch old := s.(type) {
		case *ir.For:
			loop := *old
			loop.Var, loop.Body = seen.variable(old.Var, old.Body)
			s = &loop
		case *ir.Let:
			let := *old
			let.Var, rest = seen.variable(old.Var, rest)
			s = &let
		case *ir.Alloc:
			alloc := *old
			alloc.Buffer, rest = seen.buffer(old.Buffer, rest)
			s = &alloc
		}
		out, body = append(out, ir.MapBodies(s, seen.distinct)), rest
	}
	return out
}

func (seen definitions) variable(v *ir.Var, scope []ir.Stmt) (*ir.Var, []ir.Stmt) {
	if !seen[ir.Param{Var: v}] {
		seen[ir.Param{Var: v}] = true
		return v, scope
	}
	fresh := ir.NewVar(v.Name, v.Type)
	return fresh, replaceVars(scope, map[*ir.Var]*ir.Expr{v: fresh.Ref()})
}

func (seen definitions) buffer(b *ir.Buffer, scope []ir.Stmt) (*ir.Buffer, []ir.Stmt) {
	if !seen[ir.Param{Buffer: b}] {
		seen[ir.Param{Buffer: b}] = true
		return b, scope
	}
	fresh := ir.NewBuffer(b.Name, b.Elem, b.Memory, b.Shape...)
	fresh.Lanes, fresh.Traits = b.Lanes, b.Traits
	return fresh, replaceBuffers(scope, map[*ir.Buffer]*ir.Buffer{b: fresh})
}

// replaceVars substitutes variables for variables, also in the lists that collectives run over.
func replaceVars(body []ir.Stmt, refs map[*ir.Var]*ir.Expr) []ir.Stmt {
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		s = ir.MapExprs(s, func(e *ir.Expr) *ir.Expr { return e.Substitute(refs) })
		if c, ok := s.(*ir.Collective); ok { // MapExprs made a copy
			c.Over = slices.Clone(c.Over)
			for i, v := range c.Over {
				c.Over[i] = v.Ref().Substitute(refs).Var
			}
		}
		return []ir.Stmt{s}
	})
}

// replaceBuffers substitutes buffers wherever body names them.
func replaceBuffers(body []ir.Stmt, replacements map[*ir.Buffer]*ir.Buffer) []ir.Stmt {
	if len(replacements) == 0 {
		return body
	}
	replace := func(b *ir.Buffer) *ir.Buffer {
		if other, ok := replacements[b]; ok {
			return other
		}
		return b
	}
	body = ir.RewriteAccesses(body, func(a ir.Access) ir.Access {
		a.Buffer = replace(a.Buffer)
		return a
	})
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		switch old := s.(type) {
		case *ir.Alloc:
			s = &ir.Alloc{Buffer: replace(old.Buffer), Offset: old.Offset}
		case *ir.Free:
			s = &ir.Free{Buffer: replace(old.Buffer)}
		case *ir.Call:
			call := &ir.Call{Name: old.Name, Args: old.Args}
			for _, b := range old.Buffers {
				call.Buffers = append(call.Buffers, replace(b))
			}
			s = call
		}
		return []ir.Stmt{s}
	})
}
