package graph

import (
	"cmp"
	"fmt"
	"slices"
)

// Transpose adds the tensor whose axis i is axis order[i] of v. With no order it reverses the axes.
func (g *Graph) Transpose(v *Value, order ...int) (*Value, error) {
	if err := g.owns(v); err != nil {
		return nil, err
	}
	if len(order) == 0 {
		for axis := range slices.Backward(v.shape) {
			order = append(order, axis)
		}
	}
	order, err := g.permutation(v, order)
	if err != nil {
		return nil, err
	}
	shape, index := make([]*Expr, len(order)), make([]*Expr, len(order))
	for i, from := range order {
		shape[i] = v.shape[from]
	}
	axes := NewAxes(shape...)
	for i, from := range order {
		index[from] = axes[i].Ref()
	}
	return g.Compute(axes, v.read(index))
}

// Reshape adds a tensor with v's elements in row-major order and another shape. One extent may be -1, for the rest.
func (g *Graph) Reshape(v *Value, shape ...*Expr) (*Value, error) {
	if err := g.owns(v); err != nil {
		return nil, err
	}
	asked := shape
	shape, err := g.inferExtent(v.shape, shape)
	if err != nil {
		return nil, err
	}
	from, to := product(v.shape), product(shape)
	if g.Eval(from) != g.Eval(to) {
		return nil, fmt.Errorf("shape %s has %d elements, which cannot be reshaped to %s", g.ShapeString(v.shape), g.Eval(from), g.ShapeString(asked))
	}
	axes := NewAxes(shape...)
	var assumed []*Expr
	if !identical(from, to) {
		assumed = []*Expr{from, to}
	}
	return g.computeAssuming(axes, v.read(regroup(axes, v.shape)), assumed)
}

// inferExtent replaces a -1 in shape by what is left of from, cancelling the factors that they share.
func (g *Graph) inferExtent(from, shape []*Expr) ([]*Expr, error) {
	open := slices.IndexFunc(shape, func(e *Expr) bool { return e.isInt(-1) })
	if open < 0 {
		return shape, g.checkShape(shape)
	}
	shape = slices.Clone(shape)
	shape[open] = Int(1)
	if slices.ContainsFunc(shape, func(e *Expr) bool { return e.isInt(-1) }) {
		return nil, fmt.Errorf("only one extent of a new shape can be -1")
	}
	if err := g.checkShape(shape); err != nil {
		return nil, err
	}
	rest, divisor := factors(from), Int(1)
	for _, factor := range factors(shape) {
		if i := slices.IndexFunc(rest, func(e *Expr) bool { return identical(e, factor) }); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		} else {
			divisor = indexOp(Mul, divisor, factor)
		}
	}
	shape[open] = indexOp(FloorDiv, product(rest), divisor)
	return shape, g.checkShape(shape)
}

// factors splits the extents that are short products.
func factors(shape []*Expr) []*Expr {
	var all []*Expr
	for _, e := range shape {
		if e.Kind == Mul && e.depth <= MaxRank {
			all = append(all, factors(e.Args)...)
		} else {
			all = append(all, e)
		}
	}
	return all
}

// regroup gives the index into a tensor of shape from that has the same row-major position as axes. Runs of axes
// with equal products are mapped on their own, so an axis that the reshape leaves alone keeps a plain index.
func regroup(axes []*Axis, from []*Expr) []*Expr {
	to := extents(axes)
	for total := 2; total < len(from)+len(to); total++ {
		for i := max(1, total-len(to)); i < total && i <= len(from); i++ {
			if j := total - i; identical(product(from[:i]), product(to[:j])) {
				return append(unflatten(flatten(refs(axes[:j]), to[:j]), from[:i]), regroup(axes[j:], from[i:])...)
			}
		}
	}
	return unflatten(flatten(refs(axes), to), from)
}

func flatten(index, shape []*Expr) *Expr {
	flat := Int(0)
	for i, extent := range shape {
		switch {
		case extent.isInt(1):
		case flat.isInt(0):
			flat = index[i]
		default:
			flat = indexOp(Add, indexOp(Mul, flat, extent), index[i])
		}
	}
	return flat
}

func unflatten(flat *Expr, shape []*Expr) []*Expr {
	index := make([]*Expr, len(shape))
	for i, stride := range rowMajor(shape) {
		index[i] = indexOp(FloorDiv, flat, stride)
		if shape[i].isInt(1) {
			index[i] = Int(0)
		} else if !product(shape[:i]).isInt(1) {
			index[i] = indexOp(Mod, index[i], shape[i])
		}
	}
	return index
}

// Pad adds v with widths[axis] elements of fill before and after each axis.
func (g *Graph) Pad(v *Value, widths [][2]*Expr, fill *Expr) (*Value, error) {
	if err := g.owns(v); err != nil {
		return nil, err
	}
	if len(widths) != len(v.shape) {
		return nil, fmt.Errorf("shape %s needs one (before, after) pair of padding for each axis, not %d", g.ShapeString(v.shape), len(widths))
	}
	axes, index := NewAxes(v.shape...), make([]*Expr, len(widths))
	var inside []*Expr
	for i, width := range widths {
		before, after := width[0], width[1]
		if err := cmp.Or(g.checkCount("padding", before), g.checkCount("padding", after)); err != nil {
			return nil, err
		}
		end, at := indexOp(Add, v.shape[i], before), axes[i].Ref()
		axes[i].Extent, index[i] = indexOp(Add, end, after), indexOp(Sub, at, before)
		if !before.isInt(0) {
			inside = append(inside, node(Le, Bool, before, at))
		}
		if !after.isInt(0) {
			inside = append(inside, node(Lt, Bool, at, end))
		}
	}
	fills, err := operandsAs(v.dtype, fill)
	if err != nil {
		return nil, err
	}
	body := v.read(index)
	if len(inside) > 0 {
		guard := inside[0]
		for _, condition := range inside[1:] {
			guard = node(And, Bool, guard, condition)
		}
		body = node(Select, v.dtype, guard, body, fills[0])
	}
	return g.Compute(axes, body)
}
