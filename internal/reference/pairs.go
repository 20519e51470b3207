package reference

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/pairing"
	"github.com/autotune/autotune/internal/tensor"
)

// A chain is a sum of products that is taken in parts. Its bound rests on the total size of the terms, and so suits any order of those parts.
type chain struct {
	sum     *node
	factors []*node
	axes    []*axis
	steps   []pairing.Step
}

func asChain(n *node) (c chain, ok bool) {
	if !n.isFloatSum() || !n.isLarge() {
		return c, false
	}
	c = chain{sum: n, factors: pairing.Factors(n.args[0], func(f *node) []*node {
		if f.kind != graph.Mul || f.elem != n.elem {
			return nil
		}
		return f.args
	})}
	var varying [][]*axis
	for _, f := range c.factors {
		if varying = append(varying, f.free); volume(f.free) > maxTabulated {
			return c, false
		}
	}
	sum, axes := pairing.Describe(n.over, varying, func(a *axis) int64 { return a.extent })
	c.axes, c.steps = axes, sum.Steps()
	return c, c.steps != nil
}

// chain computes c, and gives its table with the axes of that.
func (e *evaluation) chain(c chain) (*table, []*axis, error) {
	var values, sizes []*node
	grain := 1.0
	for _, f := range c.factors {
		t, err := e.tabulate(f, f.free)
		if err != nil {
			return nil, nil, err
		}
		var g grid
		g.add(tensor.View[float64](t.Data))
		grain *= g.grain()
		exact := readOf(&table{Tensor: t.Tensor}, graph.F64, f.free)
		values, sizes = append(values, readOf(t, graph.F64, f.free)), append(sizes, apply(graph.Abs, exact))
	}
	// In f64, the bounds of the parts are hardly more than what they inherit. Whether they are exact says nothing of a kernel's sums.
	precise := &evaluation{Args: e.Args, ctx: e.ctx}
	sum, err := precise.takeSteps(c, values)
	if err != nil {
		return nil, nil, err
	}
	size, err := precise.takeSteps(c, sizes)
	if err != nil {
		return nil, nil, err
	}
	rule, totals, bounds := e.summation(c.sum).inParts(c.sum.parts), tensor.View[float64](sum.Data), make([]float64, sum.Len())
	copy(bounds, sum.bounds)
	for i, size := range tensor.View[float64](size.Data) {
		if totals[i], bounds[i] = rule.bound(totals[i], size, bounds[i], grain); !finite(totals[i]) {
			bounds[i] = unbounded // the terms might have had infinities of both signs
		}
	}
	sum.bounds = bounds
	return sum, pairing.Pick(c.steps[len(c.steps)-1].Kept, c.axes), nil
}

func (e *evaluation) takeSteps(c chain, factors []*node) (*table, error) {
	for _, step := range c.steps {
		product := factors[step.Factors[0]]
		for _, number := range step.Factors[1:] {
			product = apply(graph.Mul, product, factors[number])
		}
		if over := pairing.Pick(step.Over, c.axes); over != nil {
			product = (&node{kind: graph.Reduce, elem: graph.F64, args: []*node{product}, over: over, fold: graph.Add}).resolve()
		}
		kept := pairing.Pick(step.Kept, c.axes)
		t, err := e.tabulate(product, kept)
		if err != nil {
			return nil, err
		}
		factors = append(factors, readOf(t, graph.F64, kept))
	}
	return factors[len(factors)-1].table, nil
}

func apply(kind graph.Kind, args ...*node) *node {
	return (&node{kind: kind, elem: graph.F64, args: args}).resolve()
}
