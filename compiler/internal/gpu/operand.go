package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// restrict unites the restrictions on the operands exprs of s, and refuses those that do not go together.
func (p *predicator) restrict(s ir.Stmt, exprs []*ir.Expr, in setting) restriction {
	r := in.imposed
	for _, e := range exprs {
		e.Walk(func(n *ir.Expr) bool {
			held, err := p.of(n)
			p.fail(err)
			r = r.union(held)
			return true
		})
	}
	if len(r) == 0 {
		return nil
	}
	for _, e := range exprs {
		e.Walk(func(n *ir.Expr) bool {
			p.checkReducedOperands(s, n)
			return true
		})
	}
	if clash := p.spread(exprs...) & r.axes(); clash != 0 {
		p.refuse(describe(s), "it is restricted on %s, yet spreads a dimension of its own over that axis; broadcast the reduction first", clash)
	}
	for i := 1; i < len(r); i++ {
		if a := r[i].axis; a == r[i-1].axis && !a.IsThread() {
			p.refuse(describe(s), "the grid reductions %s and %s, both on %s, cannot meet in one kernel", r[i-1].name, r[i].name, a)
		}
	}
	if in.control&r.axes()&blockAxes != 0 && !p.anyBlockArrives(r.axes(), in.at) {
		p.refuse(describe(s), "any block may finish the grid reduction that it uses, but a condition keeps some blocks from it")
	}
	return r
}

// anyBlockArrives reports whether the threads that hold a value restricted on held
// come to at, whichever block of the restricted axes they are in.
func (p *predicator) anyBlockArrives(held axes, at *point) bool {
	var scope *prove.Scope
	for _, step := range at.chain() {
		switch loop := step.loop; {
		case step.value != nil:
			scope = scope.WithValue(step.bound, step.value)
		case loop != nil && (held & threadAxes).has(loop.Axis):
			scope = scope.WithValue(loop.Var, ir.Int(0))
		case loop != nil:
			if p.spread(loop.Extent)&held&blockAxes != 0 {
				return false
			}
			scope = scope.Enter(loop)
		case step.cond != nil:
			for _, cond := range ir.Conjuncts(step.cond) {
				if p.spread(cond)&held&blockAxes != 0 && !scope.Holds(cond) {
					return false
				}
			}
		}
	}
	return true
}

// checkReducedOperands holds the other operands of operation to the axes of one that is a reduction's result.
func (p *predicator) checkReducedOperands(s ir.Stmt, operation *ir.Expr) {
	for _, operand := range operation.Args {
		reduced := p.tensors[operand.Buffer].reducedOn
		if reduced == 0 {
			continue
		}
		for _, other := range operation.Args {
			if clash := p.tensors[other.Buffer].broadcastOn & reduced; clash != 0 && other != operand {
				p.refuse(describe(s), "reduce/broadcast conflict on %s: %s is reduced on it and %s is broadcast",
					clash, operand.Buffer.Name, other.Buffer.Name)
			}
			if clash := p.spread(other) & reduced; clash != 0 {
				p.refuse(describe(s), "mismatch on %s: %s is reduced on it and another operand spreads a dimension over it",
					clash, operand.Buffer.Name)
			}
		}
	}
}

// spread is the set of axes over which exprs run through a dimension: those on
// which they vary for another reason than that only some threads hold them.
func (p *predicator) spread(exprs ...*ir.Expr) axes {
	var set axes
	for _, e := range exprs {
		e.Walk(func(n *ir.Expr) bool {
			held, _ := p.of(n) // restrict reports the error
			set |= p.flow.leaf(n) &^ (held.axes() | p.tensors[n.Buffer].broadcastOn)
			return true
		})
	}
	return set
}
