package fuse

import (
	"fmt"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// pool keeps one node for each distinct expression and one list of axes for each
// distinct shape, so that work done twice in the graph is the same pointer here.
type pool struct {
	nodes   map[uint64][]*ir.Expr
	members map[*ir.Expr]bool
	domains map[domainKey][]Axis
	program *Program
}

type domainKey struct {
	inner   bool
	extents *ir.Expr
}

// newPool is also for what runs while a schedule is lowered, as goroutines then share the program's own.
func newPool(program *Program) *pool {
	return &pool{map[uint64][]*ir.Expr{}, map[*ir.Expr]bool{}, map[domainKey][]Axis{}, program}
}

func (p *pool) intern(e *ir.Expr) *ir.Expr {
	if p.members[e] {
		return e
	}
	e = e.MapArgs(p.intern)
	for _, known := range p.nodes[e.Hash()] {
		if ir.Equal(known, e) {
			return known
		}
	}
	p.nodes[e.Hash()], p.members[e] = append(p.nodes[e.Hash()], e), true
	return e
}

// tuple is one node that stands for a list of indices.
func (p *pool) tuple(list []*ir.Expr) *ir.Expr {
	if len(list) == 0 {
		return nil
	}
	return p.intern(ir.Apply(ir.Pack, list...))
}

// tidy interns e, whose operands are tidy, after simplifying it if it is an index or a condition on indices.
func (p *pool) tidy(scope *prove.Scope, e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.Select && e.Args[0].Op == ir.Const:
		return e.Args[2-e.Args[0].Int]
	case e.Op == ir.Load && e.Mask != nil && e.Mask.IsInt(0):
		e = ir.Number(e.Type.Elem, 0)
	case e.Op == ir.Load && e.Mask != nil && e.Mask.IsInt(1):
		e = e.Buffer.At(e.Args...).Load()
	case (e.Type == ir.IndexType || e.Type == ir.BoolType || e.Op == ir.Cast && e.Args[0].Op == ir.Const) && simplifiable(e):
		e = scope.Simplify(e)
	}
	return p.intern(in32Bits(e))
}

// substitute is e with index in place of axes, for a place within other axes.
func (p *pool) substitute(e *ir.Expr, axes []Axis, index []*ir.Expr, within []Axis) *ir.Expr {
	return p.substituting(axes, index, within)(e)
}

// substituting is substitute for several expressions, which share the work on their common nodes.
func (p *pool) substituting(axes []Axis, index []*ir.Expr, within []Axis) func(*ir.Expr) *ir.Expr {
	scope := scopeOf(within)
	return ir.RewriteShared(func(n *ir.Expr) *ir.Expr {
		if i := indexOf(axes, n.Var); i >= 0 {
			n = index[i]
		}
		return p.tidy(scope, n)
	})
}

// simplifiable is false where the prover would drop a load's mask on the word of a Select around it.
func simplifiable(e *ir.Expr) bool {
	return !e.LargerThan(prove.MaxIndexNodes) && !e.Any(func(n *ir.Expr) bool { return n.Op == ir.Select && n.ReadsMemory() })
}

// domain gives the axes of a shape that has no extent of 1.
func (p *pool) domain(inner bool, extents []*ir.Expr) []Axis {
	key := domainKey{inner, p.tuple(extents)}
	axes, ok := p.domains[key]
	if !ok {
		letters := map[bool]string{false: "ijmnpq", true: "kluvwz"}[inner]
		for i, extent := range extents {
			name := string(letters[i%len(letters)])
			if i >= len(letters) {
				name += fmt.Sprint(i / len(letters))
			}
			axes = append(axes, p.axis(name, extent))
		}
		p.domains[key] = axes
	}
	return axes
}

func (p *pool) axis(name string, extent *ir.Expr) Axis {
	return Axis{ir.NewVar(name, ir.IndexType), p.tidy(nil, extent), max(p.program.Eval(extent, nil), 1)}
}

// spread gives the axes of a shape, and the index that they make: 0 along an extent of 1.
func (p *pool) spread(inner bool, shape []*ir.Expr) (axes []Axis, index []*ir.Expr) {
	axes = p.domain(inner, withoutUnits(shape, shape))
	rest := axes
	for _, extent := range shape {
		if extent.IsInt(1) {
			index = append(index, p.intern(ir.Int(0)))
		} else {
			index, rest = append(index, p.intern(rest[0].Var.Ref())), rest[1:]
		}
	}
	return axes, index
}

// withoutUnits drops the entries of list where shape is 1.
func withoutUnits(list, shape []*ir.Expr) []*ir.Expr {
	var kept []*ir.Expr
	for i, e := range list {
		if !shape[i].IsInt(1) {
			kept = append(kept, e)
		}
	}
	return kept
}

func extentsOf(axes []Axis) []*ir.Expr {
	var extents []*ir.Expr
	for _, a := range axes {
		extents = append(extents, a.Extent)
	}
	return extents
}

func refsOf(axes []Axis) []*ir.Expr {
	var refs []*ir.Expr
	for _, a := range axes {
		refs = append(refs, a.Var.Ref())
	}
	return refs
}

func scopeOf(lists ...[]Axis) *prove.Scope {
	var scope *prove.Scope
	for _, axes := range lists {
		for _, a := range axes {
			scope = scope.WithRange(a.Var, ir.Int(0), a.Extent)
		}
	}
	return scope
}

// Identity is the value of type t that fold leaves any other unchanged with.
func Identity(fold ir.Op, t graph.DType) *ir.Expr {
	if fold == ir.Add {
		return ir.Number(t, 0)
	}
	return extreme(t, fold == ir.Min)
}
