package graph

import (
	"fmt"
	"slices"
)

// Over says which axes of a tensor a reduction removes.
type Over struct {
	Axes     []int // nil for all; negative ones count from the last
	KeepDims bool  // leave them in the result, with extent 1
}

// reduction is a tensor split into the axes that stay and those that are folded.
type reduction struct {
	tensor *Value
	kept   []*Axis // of the result
	walk   []*Axis // for each axis of the tensor, its axis in kept, or nil if it is folded
}

func (g *Graph) newReduction(v *Value, over Over) (*reduction, error) {
	if err := g.owns(v); err != nil {
		return nil, err
	}
	folded, err := g.axisNumbers(v, over.Axes)
	if err != nil {
		return nil, err
	}
	r := &reduction{tensor: v, walk: make([]*Axis, len(v.shape))}
	for i, axis := range NewAxes(v.shape...) {
		switch {
		case over.Axes != nil && !slices.Contains(folded, i):
			r.walk[i] = axis
			r.kept = append(r.kept, axis)
		case over.KeepDims:
			r.kept = append(r.kept, &Axis{axis.Name, Int(1)})
		}
	}
	return r, nil
}

// element reads the tensor along fresh axes to fold.
func (r *reduction) element() (*Expr, []*Axis) {
	var folded []*Axis
	walk := slices.Clone(r.walk)
	for i, axis := range namedAxes(foldLetters, r.tensor.shape) {
		if walk[i] == nil {
			axis.Name = foldLetters[len(folded):][:1]
			walk[i], folded = axis, append(folded, axis)
		}
	}
	return r.tensor.read(refs(walk)), folded
}

const foldLetters = "rstuvwab"

// mean is the sum of the elements, or of their squared distances from centre, over their count less ddof.
func (r *reduction) mean(centre *Expr, ddof int64) *Expr {
	x, folded := r.element()
	if !x.Type.IsFloat() {
		x = x.As(F32)
	}
	if centre != nil {
		x = node(Sub, x.Type, x, centre)
		x = node(Mul, x.Type, x, x)
	}
	count := product(extents(folded))
	if ddof != 0 {
		count = indexOp(Max, indexOp(Sub, count, Int(ddof)), Int(0))
	}
	return node(Div, x.Type, fold(Add, folded, x), operandAs(count, x.Type))
}

// Reduce adds the sum, maximum or minimum (Add, Max or Min) of v over some axes.
func (g *Graph) Reduce(kind Kind, v *Value, over Over) (*Value, error) {
	r, err := g.newReduction(v, over)
	if err != nil {
		return nil, err
	}
	x, folded := r.element()
	body, err := Fold(kind, folded, x)
	if err != nil {
		return nil, err
	}
	return g.Compute(r.kept, body)
}

// Mean adds the mean of v over some axes.
func (g *Graph) Mean(v *Value, over Over) (*Value, error) {
	r, err := g.newReduction(v, over)
	if err != nil {
		return nil, err
	}
	return g.Compute(r.kept, r.mean(nil, 0))
}

// Variance adds the variance of v over some axes, dividing by the count less ddof. It takes the mean first, in an
// operation of its own, so it stays accurate for data far from zero.
func (g *Graph) Variance(v *Value, over Over, ddof int64) (*Value, error) {
	if ddof < 0 {
		return nil, fmt.Errorf("ddof is %d; it must be 0 or more", ddof)
	}
	mean, err := g.Mean(v, over)
	if err != nil {
		return nil, err
	}
	r, err := g.newReduction(v, over)
	if err != nil {
		return nil, err
	}
	return g.Compute(r.kept, r.mean(mean.read(refs(r.kept)), ddof))
}

// Moments adds one operation with three results: the mean, variance and count of v over some axes.
// The variance's body shares the mean's, and sums squared distances from it.
func (g *Graph) Moments(v *Value, over Over) (mean, variance, count *Value, err error) {
	r, err := g.newReduction(v, over)
	if err != nil {
		return nil, nil, nil, err
	}
	_, folded := r.element()
	centre := r.mean(nil, 0)
	results, err := g.computeAll(r.kept, centre, r.mean(centre, 0), product(extents(folded)))
	if err != nil {
		return nil, nil, nil, err
	}
	return results[0], results[1], results[2], nil
}
