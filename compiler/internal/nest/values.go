package nest

import (
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// point says what stands for the kernel's axes, and for values that are at hand, at one place in the nest.
type point map[*ir.Expr]*ir.Expr

func (p point) with(axis fuse.Axis, index *ir.Expr) point { return p.knowing(axis.Var.Ref(), index) }

func (p point) knowing(node, value *ir.Expr) point {
	next := make(point, len(p)+1)
	maps.Copy(next, p)
	next[node] = value
	return next
}

// spell is the index or condition e at p.
func (p point) spell(e *ir.Expr) *ir.Expr {
	return ir.RewriteShared(func(n *ir.Expr) *ir.Expr {
		if n.Op == ir.Ref && p[n] != nil {
			return p[n]
		}
		return n
	})(e)
}

// maxStatementNodes keeps statements readable, and the passes' recursion shallow.
const maxStatementNodes = 64

// compute spells roots at p as trees, binding first what they share. Results holds the reductions' values.
func (p point) compute(results map[*ir.Buffer]*ir.Expr, roots ...*ir.Expr) (bindings stmts, values []*ir.Expr) {
	return p.computePinned(nil, results, roots...)
}

// computePinned is compute with a pin around each of pins.
func (p point) computePinned(pins map[*ir.Expr]bool, results map[*ir.Buffer]*ir.Expr, roots ...*ir.Expr) (bindings stmts, values []*ir.Expr) {
	uses, places := map[*ir.Expr]int{}, map[*ir.Expr]bool{}
	for _, root := range roots {
		if root.Type.Elem == graph.Index { // a name for part of a store's index would hide that its lanes lie side by side
			ir.WalkShared(func(e *ir.Expr) { places[e] = e.Type.Elem == graph.Index }, root)
		}
		root.Walk(func(e *ir.Expr) bool {
			if e.Op == ir.Load && len(e.Args) == 1 && picksRow(e.Args[0]) { // as it would for a row that data picks
				ir.WalkShared(func(e *ir.Expr) { places[e] = e.Type.Elem == graph.Index }, e.Args[0])
			}
			uses[e]++
			return uses[e] == 1 && p[e] == nil
		})
	}
	done := map[*ir.Expr]*ir.Expr{}
	var spell func(*ir.Expr) *ir.Expr
	spell = func(e *ir.Expr) *ir.Expr {
		switch {
		case p[e] != nil:
			return p[e]
		case results[e.Buffer] != nil:
			return results[e.Buffer]
		case done[e] != nil:
			return done[e]
		case len(e.Args) == 0:
			return e
		}
		value := unmasked(e.MapArgs(spell))
		if pins[e] {
			value = ir.Apply(ir.Pin, value)
		}
		// The prover wants indices and conditions in plain sight.
		isData := e.Type.Elem != graph.Index && (e.Type.Elem != graph.Bool || e.Op == ir.Load && slices.Contains(roots, e))
		tooLarge := value.LargerThan(maxStatementNodes) && (!places[e] || value.LargerThan(prove.MaxIndexNodes))
		// A dot is one instruction with the addition that follows it.
		if isData && uses[e] > 1 || tooLarge && !e.IsDot() {
			bindings, value = bind(bindings, hint(e), value)
		}
		done[e] = value
		return value
	}
	for _, root := range roots {
		values = append(values, spell(root))
	}
	return bindings, values
}

// picksRow reports whether index is a place in a row plus one term that data gives.
func picksRow(index *ir.Expr) bool {
	return index.Op == ir.Add && !index.LargerThan(prove.MaxIndexNodes) && len(fuse.Loads(index)) == 1
}

func unmasked(e *ir.Expr) *ir.Expr {
	if e.Mask == nil {
		return e
	}
	return ir.Apply(ir.Select, e.Mask, e.Buffer.At(e.Args...).Load(), ir.Number(e.Type.Elem, 0))
}

func bind(bindings stmts, name string, value *ir.Expr) (stmts, *ir.Expr) {
	if value.Op == ir.Ref || value.Op == ir.Const {
		return bindings, value
	}
	v := ir.NewVar(name, value.Type)
	return append(bindings, &ir.Let{Var: v, Value: value}), v.Ref()
}

// hint names a value after the first tensor that it reads.
func hint(e *ir.Expr) string {
	if e.Op == ir.Load {
		return e.Buffer.Name + "_value"
	}
	return "t"
}
