// Package passes holds the rewrites of the loop IR that need no knowledge of GPU
// threads. Each has one file and one entry point.
package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Simplify tidies indices, decides the guards that it can, drops empty
// statements and loops of one trip, and joins neighbours under the same guard.
func Simplify(body []ir.Stmt) []ir.Stmt { return simplify(nil, body) }

func simplify(scope *prove.Scope, body []ir.Stmt) []ir.Stmt {
	out := make([]ir.Stmt, 0, len(body))
	for _, s := range body {
		switch s := ir.MapExprs(s, scope.Simplify).(type) {
		case *ir.For:
			out = append(out, simplifyLoop(scope, s)...)
		case *ir.If:
			out = appendIf(out, scope, s)
		case *ir.Block:
			if inner := simplify(scope, s.Body); len(inner) > 0 && s.Producer != "" {
				out = append(out, &ir.Block{Producer: s.Producer, Body: inner})
			} else {
				out = append(out, scoped(inner)...)
			}
		case *ir.Launch:
			s.Body = simplify(scope.Enter(s), s.Body)
			out = append(out, s)
		default:
			scope = scope.Enter(s)
			out = append(out, s)
		}
	}
	return out
}

func simplifyLoop(scope *prove.Scope, loop *ir.For) []ir.Stmt {
	extent, constant := loop.Extent.ConstInt()
	if !loop.Kind.Parallel() {
		if constant && extent <= 0 {
			return nil
		}
		if constant && extent == 1 && !loop.Start.ReadsMemory() {
			return scoped(simplify(scope, ir.Substitute(loop.Body, map[*ir.Var]*ir.Expr{loop.Var: loop.Start})))
		}
	}
	if loop.Body = simplifyBody(scope.Enter(loop), loop); len(loop.Body) == 0 {
		return nil
	}
	return []ir.Stmt{loop}
}

// simplifyBody leaves the one lane of a vector's tail a variable. As a constant it would make scalar
// code, which takes a vector of sums through memory and calls the C library.
func simplifyBody(scope *prove.Scope, loop *ir.For) []ir.Stmt {
	if loop.Kind != ir.Vector || len(loop.Body) != 1 {
		return simplify(scope, loop.Body)
	}
	if guard, ok := loop.Body[0].(*ir.If); ok && len(guard.Else) == 0 {
		condition := scope.Simplify(guard.Cond)
		if lanes := scope.Assume(condition).Bounds(loop.Var.Ref()); lanes.Min == lanes.Max && condition.Uses(loop.Var) {
			return []ir.Stmt{&ir.If{Cond: condition, Then: simplify(scope, guard.Then)}}
		}
	}
	return simplify(scope, loop.Body)
}

func appendIf(out []ir.Stmt, scope *prove.Scope, s *ir.If) []ir.Stmt {
	if s.Cond.IsInt(1) {
		return append(out, scoped(simplify(scope, s.Then))...)
	}
	if s.Cond.IsInt(0) {
		return append(out, scoped(simplify(scope, s.Else))...)
	}
	s.Then = simplify(scope.Assume(s.Cond), s.Then)
	if len(s.Else) > 0 {
		s.Else = simplify(scope.Assume(ir.Apply(ir.Not, s.Cond)), s.Else)
	}
	if len(s.Then)+len(s.Else) == 0 {
		return out
	}
	if len(out) > 0 && !s.Cond.ReadsMemory() {
		if last, ok := out[len(out)-1].(*ir.If); ok && ir.Equal(last.Cond, s.Cond) {
			out[len(out)-1] = &ir.If{Cond: s.Cond, Then: joined(last.Then, s.Then), Else: joined(last.Else, s.Else)}
			return out
		}
	}
	return append(out, s)
}

func joined(first, second []ir.Stmt) []ir.Stmt {
	if len(first) == 0 || len(second) == 0 {
		return slices.Concat(first, second)
	}
	return slices.Concat(scoped(first), scoped(second))
}

// scoped makes body safe to splice among other statements: what it defines stays inside a block.
func scoped(body []ir.Stmt) []ir.Stmt {
	if slices.ContainsFunc(body, defines) {
		return []ir.Stmt{&ir.Block{Body: body}}
	}
	return body
}

func defines(s ir.Stmt) bool {
	switch s := s.(type) {
	case *ir.Let, *ir.Alloc, *ir.Shuffle:
		return true
	case *ir.AtomicAdd:
		return s.Old != nil
	}
	return false
}
