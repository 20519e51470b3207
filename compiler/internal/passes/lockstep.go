package passes

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Lockstep orders straight-line code by its pins: first all that follow no other, then those that follow one, and so on.
//
//	Y[0] = log(pin(exp(X[0]))); Y[1] = log(pin(exp(X[1])))
//	let leg = pin(exp(X[0])); let leg_2 = pin(exp(X[1])); Y[0] = log(leg); Y[1] = log(leg_2)
//
// It assumes flat indices, and that no variable is bound in two places.
func Lockstep(body []ir.Stmt) (out []ir.Stmt) {
	for _, s := range body {
		pinned := false
		ir.WalkExprs([]ir.Stmt{s}, func(e *ir.Expr) bool {
			pinned = pinned || e.Op == ir.Pin
			return !pinned
		})
		if pinned {
			s = ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return orderLines(Unnest(inner)) })
		}
		out = append(out, s)
	}
	return out
}

func orderLines(body []ir.Stmt) (out []ir.Stmt) {
	start := 0
	for i, s := range body {
		switch s.(type) {
		case *ir.Let, *ir.Store, *ir.Prefetch, *ir.Alloc:
		default:
			out = append(append(out, inLockstep(body[start:i])...), ir.MapBodies(s, orderLines))
			start = i + 1
		}
	}
	return append(out, inLockstep(body[start:])...)
}

// movable is a binding or a prefetch that may go ahead of the stores before it.
type movable struct {
	stmt  ir.Stmt
	needs []*movable
	pins  int // on the longest path to it, its own included
}

func inLockstep(line []ir.Stmt) []ir.Stmt {
	bound := bindPins(line)
	if len(bound) == len(line) && !slices.ContainsFunc(line, isPinned) {
		return line
	}
	var leading []*movable
	var effects []ir.Stmt
	bindings := map[*ir.Var]*movable{} // nil for one that has to stay
	for _, s := range bound {
		switch s := s.(type) {
		case *ir.Let:
			if bindings[s.Var] = newMovable(s, bindings, effects); bindings[s.Var] != nil && isPinned(s) {
				bindings[s.Var].pins++
				leading = append(leading, bindings[s.Var])
			}
		case *ir.Prefetch:
			if m := newMovable(s, bindings, effects); m != nil {
				leading = append(leading, m)
			}
		default:
			effects = append(effects, s)
		}
	}
	slices.SortStableFunc(leading, func(a, b *movable) int { return cmp.Compare(a.pins, b.pins) })

	var out []ir.Stmt
	placed := map[ir.Stmt]bool{}
	var place func(...*movable)
	place = func(list ...*movable) {
		for _, m := range list {
			if !placed[m.stmt] {
				place(m.needs...)
				out, placed[m.stmt] = append(out, m.stmt), true
			}
		}
	}
	place(leading...)
	return append(out, slices.DeleteFunc(bound, func(s ir.Stmt) bool { return placed[s] })...)
}

func isPinned(s ir.Stmt) bool {
	let, ok := s.(*ir.Let)
	return ok && let.Value.Op == ir.Pin
}

// bindPins gives each pin a binding of its own, except where a condition guards it.
func bindPins(line []ir.Stmt) (out []ir.Stmt) {
	var bind func(*ir.Expr) *ir.Expr
	bind = func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.Select && e.Args[0].Type.Lanes == 1 {
			return e
		}
		if e = e.MapArgs(bind); e.Op != ir.Pin {
			return e
		}
		leg := ir.NewVar("leg", e.Type)
		out = append(out, &ir.Let{Var: leg, Value: e})
		return leg.Ref()
	}
	for _, s := range line {
		if isPinned(s) {
			s = ir.MapExprs(s, func(e *ir.Expr) *ir.Expr { return e.MapArgs(bind) })
		} else {
			s = ir.MapExprs(s, bind)
		}
		out = append(out, s)
	}
	return out
}

// newMovable is nil if s depends on one of the effects before it.
func newMovable(s ir.Stmt, bindings map[*ir.Var]*movable, effects []ir.Stmt) *movable {
	m, stays := &movable{stmt: s}, false
	ir.WalkExprs([]ir.Stmt{s}, func(e *ir.Expr) bool {
		if needed, here := bindings[e.Var]; needed != nil {
			m.needs, m.pins = append(m.needs, needed), max(m.pins, needed.pins)
		} else if here || e.Op == ir.Load && slices.ContainsFunc(effects, func(effect ir.Stmt) bool { return affects(effect, e.Access()) }) {
			stays = true
		}
		return !stays
	})
	if prefetch, ok := s.(*ir.Prefetch); stays || ok && prefetch.From.Buffer.Memory != ir.Global {
		return nil
	}
	return m
}

// affects reports whether an allocation or a store may change what is read.
func affects(effect ir.Stmt, read ir.Access) bool {
	store, ok := effect.(*ir.Store)
	if !ok {
		return effect.(*ir.Alloc).Buffer == read.Buffer
	}
	if to := store.To; to.Buffer != read.Buffer || len(to.Index) != 1 || to.Scattered() || read.Scattered() || read.Index[0].ReadsMemory() {
		return to.Buffer == read.Buffer
	}
	gap := prove.Linear(read.Index[0]).Plus(-1, prove.Linear(store.To.Index[0]))
	return len(gap.Terms) > 0 || gap.Const > -int64(read.Lanes) && gap.Const < int64(store.To.Lanes)
}
