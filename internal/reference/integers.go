package reference

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// asIntegerContraction is asContraction for products of integers, which the sum may widen.
func asIntegerContraction(n *node) (contraction, bool) {
	product := n.args[0]
	if product.kind == graph.Cast && product.args[0].elem == graph.I32 && product.elem == graph.I64 {
		product = product.args[0]
	}
	if product.kind != graph.Mul || product.elem != graph.I32 && product.elem != graph.I64 {
		return contraction{}, false
	}
	return contraction{sum: n, factors: [2]*node(product.args)}.arranged()
}

// fitsFloats reports whether float64 sums such integers exactly: none is in doubt, no product wraps, and no sum passes 2^53.
func (c contraction) fitsFloats(factors [2][]summary) bool {
	largest := 1.0
	for _, lines := range factors {
		if slices.ContainsFunc(lines, func(s summary) bool { return s.bounds.largest > 0 }) {
			return false
		}
		own := 1.0
		for _, s := range lines {
			own = max(own, s.values.largest)
		}
		largest *= own
	}
	_, greatest := tensor.Limits(c.factors[0].elem)
	return largest <= float64(greatest) && largest*volume(c.sum.over) < 0x1p53
}
