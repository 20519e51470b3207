package pairing

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// mostFactors bounds a product whose shared operands would otherwise multiply out to any number.
const mostFactors = 32

// Factors takes a product apart. Operands gives nothing for what is no product.
func Factors[E any](product E, operands func(E) []E) []E {
	factors := []E{product}
	for i := 0; i < len(factors) && len(factors) < mostFactors; {
		if parts := operands(factors[i]); len(parts) > 0 {
			factors = slices.Replace(factors, i, i+1, parts...)
		} else {
			i++
		}
	}
	return factors
}

// Describe numbers the axes of a sum, given those of each factor.
func Describe[A comparable](summed []A, factors [][]A, extent func(A) int64) (s Sum, axes []A) {
	set := func(list []A) (members Axes) {
		for _, a := range list {
			if !slices.Contains(axes, a) {
				axes, s.Extents = append(axes, a), append(s.Extents, extent(a))
			}
			members |= 1 << slices.Index(axes, a)
		}
		return members
	}
	s.Summed = set(summed)
	for _, list := range factors {
		s.Factors = append(s.Factors, set(list))
	}
	return s, axes
}

// Pick lists the members of a set, from the axes that Describe gave.
func Pick[A any](set Axes, axes []A) (members []A) {
	for i, a := range axes {
		if set.Has(i) {
			members = append(members, a)
		}
	}
	return members
}

// Written describes a reduction by the product that it spells out. Anything but a sum of floats has a single factor, and so no Steps.
func Written(g *graph.Graph, reduction *graph.Expr) (s Sum, factors []*graph.Expr, axes []*graph.Axis) {
	factors = Factors(reduction.Args[0], func(e *graph.Expr) []*graph.Expr {
		if reduction.Fold != graph.Add || !e.Type.IsFloat() || e.Kind != graph.Mul {
			return nil
		}
		return e.Args
	})
	if len(factors) == 1 {
		return Sum{}, factors, nil
	}
	var varying [][]*graph.Axis
	for _, f := range factors {
		varying = append(varying, freeAxes(f))
	}
	s, axes = Describe(reduction.Axes, varying, func(a *graph.Axis) int64 { return g.Eval(a.Extent) })
	return s, factors, axes
}

func freeAxes(e *graph.Expr) []*graph.Axis {
	var used, bound []*graph.Axis
	for _, n := range graph.Subexpressions(e) {
		if bound = append(bound, n.Axes...); n.Kind == graph.AxisRef {
			used = append(used, n.Axis)
		}
	}
	return slices.DeleteFunc(used, func(a *graph.Axis) bool { return slices.Contains(bound, a) })
}
