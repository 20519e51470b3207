package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Indices that clamp, reflect or wrap at the edges, and the tests of padding, do nothing a few elements further in.

// Margin is how far from both ends of an axis the interior starts.
type Margin struct {
	Axis
	Width int64
}

// Interior is the first sweep of k as it is within the margins. It has none if that is no simpler.
func (p *Program) Interior(k *Kernel) (sweep *Phase, margins []Margin) {
	const shortestAxis = 32
	sweep = k.Phases[0]
	if slices.ContainsFunc(Loads(sweep.Values()...), func(load *ir.Expr) bool { return load.Access().Offset().ReadsMemory() }) {
		return nil, nil
	}
	own := newPool(p)
	for _, axis := range k.Outer {
		var best *Phase
		fewest, width := bends(sweep, axis), int64(0)
		for try := int64(1); fewest > 0 && try <= min(axis.Size/8, 32) && axis.Size >= shortestAxis; try *= 2 {
			inside := sweep.Map(own.within(slices.Concat(k.Outer, sweep.Inner), append(slices.Clone(margins), Margin{axis, try})))
			if left := bends(inside, axis); left < fewest {
				best, fewest, width = inside, left, try
			}
		}
		if best != nil {
			sweep, margins = best, append(margins, Margin{axis, width})
		}
	}
	return sweep, margins
}

// bends counts the operations on positions along an axis that are not linear.
func bends(sweep *Phase, axis Axis) (count int) {
	along := Users(axis.Var, sweep.Values()...)
	ir.WalkShared(func(e *ir.Expr) {
		if along[e] && len(e.Args) > 0 && e.Args[0].Type == ir.IndexType && slices.Contains([]ir.Op{ir.Min, ir.Max, ir.Abs, ir.Mod, ir.Lt, ir.Le, ir.Eq, ir.Ne}, e.Op) {
			count++
		}
	}, sweep.Values()...)
	return count
}

// within simplifies expressions for the points that keep some margins.
func (p *pool) within(axes []Axis, margins []Margin) func(*ir.Expr) *ir.Expr {
	var scope *prove.Scope
	for _, a := range axes {
		var width int64
		if at := slices.IndexFunc(margins, func(m Margin) bool { return m.Axis == a }); at >= 0 {
			width = margins[at].Width
		}
		scope = scope.WithRange(a.Var, ir.Int(width), ir.Apply(ir.Sub, a.Extent, ir.Int(2*width)))
	}
	return ir.RewriteShared(func(e *ir.Expr) *ir.Expr { return p.tidy(scope, e) })
}
