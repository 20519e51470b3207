package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// point is a position in a kernel, as the chain of what leads there. The root is nil.
type point struct {
	outer *point
	loop  *ir.For  // a loop that was entered,
	cond  *ir.Expr // or a condition that holds,
	bound *ir.Var  // or a variable that was bound,
	value *ir.Expr // to this value if one is known
}

func (p *point) inside(loop *ir.For) *point { return &point{outer: p, loop: loop} }

func (p *point) given(cond *ir.Expr) *point { return &point{outer: p, cond: cond} }

func (p *point) after(s ir.Stmt) *point {
	switch s := s.(type) {
	case *ir.Let:
		return &point{outer: p, bound: s.Var, value: s.Value}
	case *ir.Shuffle:
		return &point{outer: p, bound: s.Var}
	case *ir.AtomicAdd:
		if s.Old != nil {
			return &point{outer: p, bound: s.Old}
		}
	}
	return p
}

// chain lists the steps from the root to p.
func (p *point) chain() []*point {
	var steps []*point
	for ; p != nil; p = p.outer {
		steps = append(steps, p)
	}
	slices.Reverse(steps)
	return steps
}

// loopOn is the loop around p that runs along a, or nil.
func (p *point) loopOn(a ir.Axis) *ir.For {
	for ; p != nil; p = p.outer {
		if p.loop != nil && p.loop.Axis == a {
			return p.loop
		}
	}
	return nil
}

type effect uint8

const (
	reads effect = iota
	writes
	adds // atomically
)

// site is one access in a kernel's text.
type site struct {
	ir.Access
	effect    effect
	exclusive bool
	at        *point
}

// ownSites lists the accesses to watched buffers that s itself makes: its reads, then its writes.
func ownSites(s ir.Stmt, at *point, watched map[*ir.Buffer]bool) []site {
	var sites []site
	ir.Exprs(s, func(e *ir.Expr) { sites = appendReads(sites, e, at, watched) })
	write := func(to ir.Access, effect effect, exclusive bool) {
		if watched[to.Buffer] {
			sites = append(sites, site{to, effect, exclusive, at})
		}
	}
	switch s := s.(type) {
	case *ir.Store:
		write(s.To, writes, s.Exclusive)
	case *ir.AtomicAdd:
		write(s.To, adds, false)
	case *ir.Intrinsic: // what it writes is private, or a copy that the schedule orders
		for i, from := range s.Operands {
			if i > 0 && watched[from.Buffer] {
				sites = append(sites, site{Access: from, effect: reads, at: at})
			}
		}
	case *ir.Collective:
		for _, part := range s.Parts {
			write(part.To, writes, false)
		}
	}
	return sites
}

func appendReads(sites []site, e *ir.Expr, at *point, watched map[*ir.Buffer]bool) []site {
	e.Walk(func(n *ir.Expr) bool {
		if n.Op == ir.Select && n.Args[0].Type == ir.BoolType {
			sites = appendReads(sites, n.Args[0], at, watched)
			sites = appendReads(sites, n.Args[1], at.given(n.Args[0]), watched)
			sites = appendReads(sites, n.Args[2], at.given(not(n.Args[0])), watched)
			return false
		}
		if n.Op == ir.Load && watched[n.Buffer] {
			sites = append(sites, site{Access: n.Access(), effect: reads, at: at})
		}
		return true
	})
	return sites
}

// mapAt replaces each statement of body by f of it and its position, outer statements first.
func mapAt(body []ir.Stmt, at *point, f func(ir.Stmt, *point) ir.Stmt) []ir.Stmt {
	var out []ir.Stmt
	for _, s := range body {
		s = f(s, at)
		if branch, ok := s.(*ir.If); ok {
			then := mapAt(branch.Then, at.given(branch.Cond), f)
			s = &ir.If{Cond: branch.Cond, Then: then, Else: mapAt(branch.Else, at.given(not(branch.Cond)), f)}
		} else {
			inside := at
			if loop, ok := s.(*ir.For); ok {
				inside = at.inside(loop)
			}
			s = ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return mapAt(inner, inside, f) })
		}
		out = append(out, s)
		at = at.after(s)
	}
	return out
}

// allSites lists the accesses to watched buffers in body, in program order.
func allSites(body []ir.Stmt, watched map[*ir.Buffer]bool) []site {
	var sites []site
	if len(watched) > 0 {
		mapAt(body, nil, func(s ir.Stmt, at *point) ir.Stmt {
			sites = append(sites, ownSites(s, at, watched)...)
			return s
		})
	}
	return sites
}

func sameElement(a, b ir.Access) bool {
	return a.Buffer == b.Buffer && a.Lanes == b.Lanes && slices.EqualFunc(a.Index, b.Index, ir.Equal)
}
