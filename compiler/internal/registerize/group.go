package registerize

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// group is all the accesses to an element from one statement to another.
type group struct {
	element       *element
	first, last   *node
	sites         []*site
	loads, stores int64
	dirty         bool  // it has a store
	witness       *site // the first access that is sure to run
	surelyStores  bool
	speculates    bool // the witness does not show that the element has a value at the start, or needs none
	guarded       bool // it is one loop that may not run, and stands under that loop's trip test
}

// join adds the element's accesses in n.
func (g *group) join(n *node, sites []*site) {
	g.last, g.sites = n, append(g.sites, sites...)
	for _, at := range sites {
		times := int64(1)
		for loop := at.loop; loop != nil && n.contains(loop); loop = loop.outerLoop {
			times = min(times*loop.trips, Many)
		}
		sure := at.hider < n.at || g.guarded && at.hider == n.at
		if sure && g.witness == nil {
			g.witness = at
			g.speculates = slices.ContainsFunc(g.sites, func(s *site) bool { return s.number < at.number && s.writes != at.writes })
		}
		if at.writes {
			g.stores, g.dirty, g.surelyStores = min(g.stores+times, Many), true, g.surelyStores || sure
		} else {
			g.loads = min(g.loads+times, Many)
		}
	}
}

func (g *group) pays() bool { return g.witness != nil && (g.loads > 1 || g.stores > 1) }

// startsWithStore reports whether the group sets the scalar itself, so that nothing is loaded into it.
func (g *group) startsWithStore() bool {
	if g.element.memory.temporary {
		return g.witness.writes
	}
	_, isStore := g.first.stmt.(*ir.Store)
	return isStore && g.sites[0].writes
}

// needsFlag reports whether to write back only if a store ran. Writing the old value again
// could race with another thread, or change the bits of a 16-bit NaN.
func (g *group) needsFlag() bool {
	elem := g.element.buffer.Elem
	return g.dirty && !g.surelyStores && (g.element.memory.contended || elem != elem.Computed())
}

// spelling names the element before the first statement and after the last. A guarded
// access may be spelled in a way that is right only under its guard, so it is no model.
func (g *group) spelling() ir.Access {
	a := g.witness.access
	if origin := g.witness.origin; origin.reaches(g.first) && origin.reaches(g.last) {
		return a
	}
	a.Index = make([]*ir.Expr, len(a.Index))
	for d, sum := range g.element.index {
		a.Index[d] = sum.Expr()
	}
	return a
}

// home is the statement that the scalar is declared before: the first, or a block around it.
func (g *group) home() *node {
	n := g.first
	for !n.parent.contains(g.last) {
		n = n.parent
	}
	return n
}

func (g *group) scope() ir.Stmt {
	for n := g.first.parent; ; n = n.parent {
		if _, plain := n.stmt.(*ir.Block); !plain {
			return n.stmt
		}
	}
}

// writeBack stores value with the promises that all the group's stores made.
func (g *group) writeBack(to ir.Access, value *ir.Expr) *ir.Store {
	all := func(has func(*ir.Store) bool) bool {
		return g.surelyStores && !slices.ContainsFunc(g.sites, func(at *site) bool { return at.writes && !has(at.store) })
	}
	return &ir.Store{
		To: to, Value: value,
		Exclusive: all(func(s *ir.Store) bool { return s.Exclusive }),
		Streaming: all(func(s *ir.Store) bool { return s.Streaming }),
	}
}
