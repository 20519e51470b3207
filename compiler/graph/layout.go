package graph

import (
	"cmp"
	"fmt"
	"slices"
)

func rowMajor(shape []*Expr) []*Expr {
	strides := make([]*Expr, len(shape))
	for i := range shape {
		strides[i] = product(shape[i+1:])
	}
	return strides
}

// SetStrides sets the distance in elements between neighbours along each axis of an input or output.
// An input that is only read may overlap itself, as with a stride of 0.
func (g *Graph) SetStrides(v *Value, strides ...*Expr) error {
	if err := g.owns(v); err != nil {
		return err
	}
	if err := g.checkStrides(v, strides); err != nil {
		return err
	}
	v.strides = slices.Clone(strides)
	return nil
}

func (g *Graph) checkStrides(v *Value, strides []*Expr) error {
	if len(strides) != len(v.shape) {
		return fmt.Errorf("shape %s needs one stride for each axis, not %d", g.ShapeString(v.shape), len(strides))
	}
	span := 1.0
	for i, stride := range strides {
		if err := g.checkCount("stride", stride); err != nil {
			return err
		}
		span += float64(g.Eval(stride)) * float64(max(g.Eval(v.shape[i])-1, 0))
	}
	if span > MaxElements {
		return fmt.Errorf("strides %s span more than the limit of %d elements", g.ShapeString(strides), int64(MaxElements))
	}
	return nil
}

// SetOrder lays v out densely with its axes in order, outermost first: 0, 2, 3, 1 is channels-last.
func (g *Graph) SetOrder(v *Value, order ...int) error {
	if err := g.owns(v); err != nil {
		return err
	}
	order, err := g.permutation(v, order)
	if err != nil {
		return err
	}
	strides, step := make([]*Expr, len(order)), Int(1)
	for _, axis := range slices.Backward(order) {
		strides[axis], step = step, indexOp(Mul, v.shape[axis], step)
	}
	return g.SetStrides(v, strides...)
}

// mayOverlap is false if each axis steps past everything that the axes of smaller stride reach.
func (g *Graph) mayOverlap(shape, strides []*Expr) bool {
	if g.isEmpty(shape) {
		return false
	}
	type step struct{ stride, extent int64 }
	var steps []step
	for i := range shape {
		if extent := g.Eval(shape[i]); extent > 1 {
			steps = append(steps, step{g.Eval(strides[i]), extent})
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.stride, b.stride) })
	var reach int64
	for _, s := range steps {
		if s.stride <= reach {
			return true
		}
		reach += s.stride * (s.extent - 1)
	}
	return false
}

// axisNumbers resolves negative axes, and refuses repeated ones and those that v lacks.
func (g *Graph) axisNumbers(v *Value, axes []int) ([]int, error) {
	rank := len(v.shape)
	var numbers []int
	for _, axis := range axes {
		if axis < -rank || axis >= rank {
			return nil, fmt.Errorf("there is no axis %d in shape %s, which has %d axes counted from 0", axis, g.ShapeString(v.shape), rank)
		}
		if axis = (axis + rank) % rank; slices.Contains(numbers, axis) {
			return nil, fmt.Errorf("axis %d is named twice", axis)
		}
		numbers = append(numbers, axis)
	}
	return numbers, nil
}

func (g *Graph) permutation(v *Value, order []int) ([]int, error) {
	if len(order) != len(v.shape) {
		return nil, fmt.Errorf("the order %v must name each of the %d axes of shape %s once", order, len(v.shape), g.ShapeString(v.shape))
	}
	return g.axisNumbers(v, order)
}
