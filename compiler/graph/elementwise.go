package graph

import (
	"fmt"
	"slices"
)

// Operand is a *Value, or an *Expr that has one value for the whole tensor, such as a literal or a size.
type Operand interface{ operand() }

func (*Value) operand() {}
func (*Expr) operand()  {}

// Apply adds the tensor kind(operands...), taken element by element with NumPy's broadcasting.
func (g *Graph) Apply(kind Kind, operands ...Operand) (*Value, error) {
	var b broadcast
	for _, operand := range operands {
		if v, ok := operand.(*Value); ok {
			if err := g.owns(v); err != nil {
				return nil, err
			}
			if before := b.shape; !b.include(g, v.shape) {
				return nil, fmt.Errorf("shapes %s and %s do not broadcast for %s: counted from the last axis, extents must be equal or 1", g.ShapeString(before), g.ShapeString(v.shape), kind)
			}
		}
	}
	axes := NewAxes(b.shape...)
	args := make([]*Expr, len(operands))
	for i, operand := range operands {
		switch operand := operand.(type) {
		case *Value:
			args[i] = operand.read(g.broadcastIndex(operand.shape, axes[len(axes)-len(operand.shape):]))
		case *Expr:
			args[i] = operand
		}
	}
	body, err := Apply(kind, args...)
	if err != nil {
		return nil, err
	}
	return g.computeAssuming(axes, body, b.assumed)
}

// computeAssuming is Compute for a body that is right only at the current values of some extents.
func (g *Graph) computeAssuming(axes []*Axis, body *Expr, assumed []*Expr) (*Value, error) {
	v, err := g.Compute(axes, body)
	if err == nil {
		g.Fix(assumed...)
	}
	return v, err
}

// broadcast is the common shape of several operands.
type broadcast struct {
	shape   []*Expr
	assumed []*Expr // extents that agree only at the current sizes
}

func (b *broadcast) include(g *Graph, shape []*Expr) bool {
	merged, short := slices.Clone(b.shape), shape
	if len(shape) > len(merged) {
		merged, short = slices.Clone(shape), b.shape
	}
	tail := merged[len(merged)-len(short):]
	for i, extent := range short {
		if tail[i] = b.merge(g, tail[i], extent); tail[i] == nil {
			return false
		}
	}
	b.shape = merged
	return true
}

// merge gives the extent that x and y broadcast to, or nil.
func (b *broadcast) merge(g *Graph, x, y *Expr) *Expr {
	switch {
	case y.isInt(1) || identical(x, y):
		return x
	case x.isInt(1):
		return y
	case g.Eval(x) == g.Eval(y):
		b.assumed = append(b.assumed, x, y)
		return x
	case g.Eval(y) == 1:
		b.assumed = append(b.assumed, y)
		return x
	case g.Eval(x) == 1:
		b.assumed = append(b.assumed, x)
		return y
	}
	return nil
}

// broadcastIndex walks a tensor of the given shape along axes, staying at 0 where it is stretched.
func (g *Graph) broadcastIndex(shape []*Expr, axes []*Axis) []*Expr {
	index := refs(axes)
	for i, extent := range shape {
		if g.Eval(extent) == 1 && !identical(extent, axes[i].Extent) {
			index[i] = Int(0)
		}
	}
	return index
}

// Cast adds v converted to t, or returns v if it has that type.
func (g *Graph) Cast(v *Value, t DType) (*Value, error) {
	if err := g.owns(v); err != nil {
		return nil, err
	}
	if t < Bool || t >= Index {
		return nil, fmt.Errorf("%s can only be cast to an element type", v.name)
	}
	if v.dtype == t {
		return v, nil
	}
	axes := NewAxes(v.shape...)
	return g.Compute(axes, v.read(refs(axes)).As(t))
}

// Rand adds a tensor of uniform f32 numbers in [0, 1), from a stream of its own.
func (g *Graph) Rand(shape ...*Expr) (*Value, error) {
	axes := NewAxes(shape...)
	body := node(Random, F32, flatten(refs(axes), shape))
	body.Int, body.tier = g.streams, tensorTier
	v, err := g.Compute(axes, body)
	if err == nil {
		g.streams++
	}
	return v, err
}
