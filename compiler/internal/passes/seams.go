package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Seams gives a step of vectors a body for each piece of a concatenation, and one for where two pieces meet:
//
//	vector l<8 { Y[i+l] = i+l < n ? A[i+l] : B[i+l-n] }
//	if i+7 < n { ... A[i+l] } else if n <= i { ... B[i+l-n] } else { as before }
//
// That spares more than masks: a load with no active lane takes x86 hundreds of cycles if no page is mapped where it points.
// It assumes flat buffers and simplified conditions.
func Seams(body []ir.Stmt) []ir.Stmt { return splitSteps(nil, body, ir.Written(body)) }

// mostSplitNodes bounds what all bodies of a step come to, once they are unrolled.
const mostSplitNodes = 1 << 15

func splitSteps(scope *prove.Scope, body []ir.Stmt, written map[*ir.Buffer]bool) []ir.Stmt {
	out := make([]ir.Stmt, 0, len(body))
	for _, s := range body {
		if isStep(s) {
			var shifts []ir.Stmt
			shifts, s = liftShifts(scope, s, written)
			first := len(out)
			for first > 0 && isPrefetch(out[first-1]) {
				first--
			}
			out = slices.Insert(out, first, shifts...)
			for _, shift := range shifts {
				scope, first = scope.Enter(shift), first+1
			}
			if step := append(slices.Clone(out[first:]), s); len(findSeams(scope, step...)) > 0 {
				out = append(out[:first], splitStep(scope, step, mostSplitNodes)...)
				continue
			}
		}
		inner := scope.Enter(s)
		if defines(s) {
			scope = inner
		}
		if branch, ok := s.(*ir.If); ok {
			s = &ir.If{Cond: branch.Cond, Then: splitSteps(scope.Assume(branch.Cond), branch.Then, written), Else: splitSteps(scope, branch.Else, written)}
		} else {
			s = ir.MapBodies(s, func(list []ir.Stmt) []ir.Stmt { return splitSteps(inner, list, written) })
		}
		out = append(out, s)
	}
	return out
}

// isStep reports whether s is a loop that will become straight code.
func isStep(s ir.Stmt) (straight bool) {
	_, straight = s.(*ir.For)
	ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) bool {
		if loop, ok := s.(*ir.For); ok {
			straight = straight && loop.Start.IsInt(0) && loop.Extent.Op == ir.Const && (loop.Kind == ir.Unrolled || loop.Kind == ir.Vector)
		}
		return straight
	})
	return straight
}

func isPrefetch(s ir.Stmt) bool {
	_, ok := s.(*ir.Prefetch)
	return ok
}

// splitStep splits at the middle seam, and then each side again while there is room.
func splitStep(scope *prove.Scope, step []ir.Stmt, room int64) []ir.Stmt {
	seams := findSeams(scope, step...)
	if len(seams) == 0 || 3*unrolledNodes(step) > room {
		return step
	}
	middle := seams[len(seams)/2]
	before, after := scope.Simplify(middle.allBefore()), scope.Simplify(middle.allAfter())
	side := func(condition *ir.Expr) []ir.Stmt {
		if condition.IsInt(0) {
			return nil
		}
		return splitStep(scope.Assume(condition), narrowed(scope.Assume(condition), step), room/2)
	}
	rest, beyond := side(after), scope.Assume(ir.Apply(ir.Not, before))
	if !beyond.Holds(after) {
		rest = []ir.Stmt{&ir.If{Cond: after, Then: rest, Else: narrowed(beyond.Assume(ir.Apply(ir.Not, after)), step)}}
	}
	return []ir.Stmt{&ir.If{Cond: before, Then: side(before), Else: rest}}
}

// narrowed is step as it is in scope, with no prefetch of a tensor that it has ceased to read.
func narrowed(scope *prove.Scope, step []ir.Stmt) []ir.Stmt {
	simpler := simplify(scope, step)
	was, is := loaded(step), loaded(simpler)
	return ir.Rewrite(simpler, func(s ir.Stmt) []ir.Stmt {
		if p, ok := s.(*ir.Prefetch); ok && was[p.From.Buffer] && !is[p.From.Buffer] {
			return nil
		}
		return []ir.Stmt{s}
	})
}

func loaded(body []ir.Stmt) map[*ir.Buffer]bool {
	buffers := map[*ir.Buffer]bool{}
	ir.WalkExprs(body, func(e *ir.Expr) bool {
		if e.Op == ir.Load {
			buffers[e.Buffer] = true
		}
		return true
	})
	return buffers
}

func unrolledNodes(body []ir.Stmt) (count int64) {
	for _, s := range body {
		ir.Exprs(s, func(e *ir.Expr) { e.Walk(func(*ir.Expr) bool { count++; return true }) })
		copies := int64(1)
		if loop, ok := s.(*ir.For); ok && loop.Kind == ir.Unrolled {
			copies = loop.Extent.Int
		}
		ir.MapBodies(s, func(list []ir.Stmt) []ir.Stmt { count += copies * unrolledNodes(list); return list })
	}
	return count
}
