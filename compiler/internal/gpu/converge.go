package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// converger makes all threads reach each barrier and collective, by splitting the
// conditions around them that threads may disagree on:
//
//	if c { A; barrier; B }   becomes   if c { A };  barrier;  if c { B }
//
// A loop around one whose trip count they may disagree on is refused.
type converger struct {
	*verdict
	flow *flow
	// expand spells out a collective for all threads to run, of which those that meet conds have data.
	expand func(c *ir.Collective, conds []*ir.Expr) ir.Stmt
}

// meets is the set of axes along which threads must agree on running s.
func meets(s ir.Stmt) axes {
	var set axes
	ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Barrier:
			set |= threadAxes
		case *ir.Collective:
			set |= threadAxes | hardwareAxes(s.Over)
		}
		return true
	})
	return set
}

// list is body under conds, for all threads to enter.
func (c *converger) list(body []ir.Stmt, conds []*ir.Expr) []ir.Stmt {
	var items []guarded
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Alloc, *ir.Free, *ir.Barrier:
			items = append(items, guarded{stmt: s})
		case *ir.Collective:
			items = append(items, guarded{stmt: c.expand(s, conds)})
		case *ir.Let:
			items = append(items, c.bind(s, conds))
		default:
			if agree := meets(s); agree != 0 {
				items = append(items, c.open(s, conds, agree)...)
			} else {
				items = append(items, guarded{conds, s})
			}
		}
	}
	return seal(items)
}

// bind notes that let, if it must leave its guard, may differ where the guard does.
func (c *converger) bind(let *ir.Let, conds []*ir.Expr) guarded {
	c.flow.vars[let.Var] = c.flow.varies(readOnlyIf(conds, let.Value))
	return guarded{conds, let}
}

// open moves conds inside s, which holds a meeting of the threads along agree.
func (c *converger) open(s ir.Stmt, conds []*ir.Expr, agree axes) []guarded {
	entered := ir.MapExprs(s, func(e *ir.Expr) *ir.Expr { return readOnlyIf(conds, e) })
	diverges := c.flow.varies(ownExprs(entered)...)&agree != 0
	switch s := s.(type) {
	case *ir.If:
		if diverges || isMask(s.Cond) {
			return c.split(s, conds)
		}
	case *ir.For:
		if agree&blockAxes != 0 {
			c.refuse(describe(s), "a grid reduction cannot repeat inside a kernel, as blocks do not wait for each other")
		} else if diverges {
			c.refuse(describe(s), "it needs a barrier, but its trip count depends on the thread")
		}
	}
	return []guarded{{stmt: ir.MapBodies(entered, func(inner []ir.Stmt) []ir.Stmt { return c.list(inner, conds) })}}
}

// isMask reports whether cond only keeps hardware indices below limits.
func isMask(cond *ir.Expr) bool {
	for _, term := range ir.Conjuncts(cond) {
		if term.Op != ir.Lt || term.Args[0].Op != ir.Ref || term.Args[0].Var.Axis == ir.NoAxis {
			return false
		}
	}
	return true
}

// split runs both arms of s in all threads, one after the other.
func (c *converger) split(s *ir.If, conds []*ir.Expr) []guarded {
	var items []guarded
	cond := s.Cond
	if cond.ReadsMemory() { // the arms may change what it reads
		let := &ir.Let{Var: ir.NewVar("taken", ir.BoolType), Value: cond}
		items, cond = append(items, c.bind(let, conds)), let.Var.Ref()
	}
	arm := func(body []ir.Stmt, cond *ir.Expr) {
		if len(body) > 0 {
			items = append(items, guarded{stmt: &ir.Block{Body: c.list(body, and(conds, cond))}})
		}
	}
	arm(s.Then, cond)
	arm(s.Else, not(cond))
	return items
}
