package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Barriers puts a barrier between two accesses to one element of shared or global
// memory by different threads of a block, unless both read or both add atomically.
// Each goes as late and as far out of loops as it can, and all threads reach it:
//
//	for k { S[tx] = X[k, tx];  Y[k, tx] = S[63-tx] }
//
// becomes
//
//	for k { S[tx] = X[k, tx];  barrier;  Y[k, tx] = S[63-tx];  barrier }
//
// It assumes launches without collectives, whose shared memory is laid out.
func Barriers(m *ir.Module) (*ir.Module, error) {
	var v verdict
	return v.result(m, mapKernels(m, func(l *ir.Launch) []ir.Stmt {
		f := &fencer{watched: map[*ir.Buffer]bool{}, spans: map[*ir.Buffer]span{}}
		ir.Walk(l.Body, f.survey)
		if len(f.watched) == 0 && !contains(isBarrier, l) {
			return l.Body
		}
		f.collider = newCollider(l)
		body, _ := f.list(l.Body, nil)
		c := converger{verdict: &v, flow: f.flow}
		return ir.Rewrite(c.list(body, nil), dissolve)
	}))
}

// dissolve takes away a nameless block that scopes nothing.
func dissolve(s ir.Stmt) []ir.Stmt {
	block, ok := s.(*ir.Block)
	if !ok || block.Producer != "" {
		return []ir.Stmt{s}
	}
	for _, inner := range block.Body {
		switch inner.(type) {
		case *ir.Let, *ir.Alloc, *ir.Shuffle, *ir.AtomicAdd:
			return []ir.Stmt{s}
		}
	}
	return block.Body
}

type fencer struct {
	*collider
	watched map[*ir.Buffer]bool // those that threads may pass values through
	spans   map[*ir.Buffer]span
}

func (f *fencer) survey(s ir.Stmt) bool {
	if to, ok := target(s); ok && (isOpenWrite(s) || to.Buffer.Memory == ir.Shared) {
		f.watched[to.Buffer] = true
	}
	if alloc, ok := s.(*ir.Alloc); ok && alloc.Buffer.Memory == ir.Shared {
		f.spans[alloc.Buffer] = spanOf(alloc)
	}
	return true
}

// exposure is the accesses of some code that no barrier in it hides from the code around.
type exposure struct {
	first, last []site // those that may come before its first barrier, and after its last
	fenced      bool   // every way through it has a barrier
}

func exposed(sites []site) exposure { return exposure{first: sites, last: sites} }

// then is the exposure of e followed by next.
func (e exposure) then(next exposure) exposure {
	if !e.fenced {
		e.first = slices.Concat(e.first, next.first)
	}
	if next.fenced {
		e.last = nil
	}
	return exposure{e.first, slices.Concat(e.last, next.last), e.fenced || next.fenced}
}

var fence = exposure{fenced: true}

func (f *fencer) list(body []ir.Stmt, at *point) ([]ir.Stmt, exposure) {
	var out []ir.Stmt
	var sofar exposure
	for len(body) > 0 {
		s := body[0]
		placed, next, ok := f.statement(s, at)
		if !ok {
			body = append(readFirst(s), body[1:]...)
			continue
		}
		if f.conflict(sofar.last, next.first, at) {
			out, sofar = append(out, &ir.Barrier{}), sofar.then(fence)
		}
		if !isBarrier(s) || len(out) == 0 || !isBarrier(out[len(out)-1]) {
			out = append(out, placed)
		}
		sofar, at, body = sofar.then(next), at.after(s), body[1:]
	}
	return out, sofar
}

// readFirst binds what s loads ahead of it, which makes room for a barrier between.
func readFirst(s ir.Stmt) []ir.Stmt {
	var lets []ir.Stmt
	s = ir.MapExprs(s, func(e *ir.Expr) *ir.Expr {
		if !e.ReadsMemory() {
			return e
		}
		v := ir.NewVar("loaded", e.Type)
		lets = append(lets, &ir.Let{Var: v, Value: e})
		return v.Ref()
	})
	return append(lets, s)
}

// statement places the barriers inside s. It fails if one belongs between the loads of s and the rest of it.
func (f *fencer) statement(s ir.Stmt, at *point) (placed ir.Stmt, e exposure, ok bool) {
	own := ownSites(s, at, f.watched)
	if _, stores := target(s); stores && len(own) > 0 && own[len(own)-1].effect != reads {
		own, e = own[:len(own)-1], exposed(own[len(own)-1:])
	}
	placed = s
	switch s := s.(type) {
	case *ir.Barrier:
		e = fence
	case *ir.Block:
		block := *s
		block.Body, e = f.list(s.Body, at)
		placed = &block
	case *ir.If:
		placed, e = f.branch(s, at)
	case *ir.For:
		placed, e = f.loop(s, at)
	}
	return placed, exposed(own).then(e), !f.conflict(own, e.first, at)
}

func (f *fencer) branch(s *ir.If, at *point) (ir.Stmt, exposure) {
	then, a := f.list(s.Then, at.given(s.Cond))
	otherwise, b := f.list(s.Else, at.given(not(s.Cond)))
	placed := &ir.If{Cond: s.Cond, Then: then, Else: otherwise}
	if f.flow.varies(s.Cond)&threadAxes == 0 {
		return placed, exposure{slices.Concat(a.first, b.first), slices.Concat(a.last, b.last), a.fenced && b.fenced}
	}
	// The block runs both arms, and any barrier in them will be lifted out.
	if f.conflict(a.last, b.first, at) {
		placed.Then, a = append(then, &ir.Barrier{}), a.then(fence)
	}
	return placed, a.then(b)
}

func (f *fencer) loop(s *ir.For, at *point) (ir.Stmt, exposure) {
	loop := *s
	var e exposure
	loop.Body, e = f.list(s.Body, at.inside(s))
	trips, constant := s.Extent.ConstInt()
	if (!constant || trips > 1) && f.conflict(e.last, e.first, at) {
		loop.Body, e = append(loop.Body, &ir.Barrier{}), e.then(fence)
	}
	e.fenced = e.fenced && constant && trips > 0
	return &loop, e
}

// conflict reports whether a barrier must part earlier from later, in one iteration of the loops around common.
func (f *fencer) conflict(earlier, later []site, common *point) bool {
	if wideAxes(f.launch)&threadAxes == 0 {
		return false
	}
	for _, a := range earlier {
		for _, b := range later {
			if a.Buffer != b.Buffer {
				if b.effect != reads && f.spans[a.Buffer].overlaps(f.spans[b.Buffer]) {
					return true
				}
			} else if needsOrder(a, b) && f.mayCollide(a, b, common, threadAxes) {
				return true
			}
		}
	}
	return false
}

// needsOrder reports whether it matters which of two accesses to one buffer comes
// first, should different threads make them on one element.
func needsOrder(a, b site) bool {
	global := a.Buffer.Memory == ir.Global
	switch {
	case a.Buffer.Swizzled: // a barrier alone would not do, so the schedule orders these
		return false
	case a.exclusive && b.exclusive:
		return !global && !sameElement(a.Access, b.Access)
	case a.effect == reads && b.exclusive, a.exclusive && b.effect == reads:
		return !global
	}
	return a.effect != b.effect || a.effect == writes
}
