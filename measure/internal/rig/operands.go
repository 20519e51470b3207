package rig

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// Layout returns a value's type, shape and strides at the graph's sizes, without Data.
func Layout(g *graph.Graph, v *graph.Value) *tensor.Tensor {
	return &tensor.Tensor{Type: v.Type(), Shape: tensor.Extents(g, v.Shape()), Strides: tensor.Extents(g, v.Strides())}
}

// Sizes returns the values of a graph's sizes.
func Sizes(g *graph.Graph) map[string]int64 {
	sizes := map[string]int64{}
	for _, size := range g.Sizes() {
		sizes[size.Name] = size.Value
	}
	return sizes
}

// PlaceInput makes room for one of a graph's input tensors.
func (r *Rig) PlaceInput(g *graph.Graph, position int, kind Kind) (Operand, error) {
	input := g.Inputs()[position]
	return r.placeTensor("input "+input.Name(), kind, Layout(g, input), position)
}

// PlaceOutput makes room for one of a graph's outputs. One that updates an input has that input's layout.
func (r *Rig) PlaceOutput(g *graph.Graph, position int) (Operand, error) {
	if input, aliased := g.AliasedInput(position); aliased {
		return r.PlaceInput(g, input, Variable)
	}
	return r.placeTensor("output "+g.OutputName(position), Variable, Layout(g, g.Outputs()[position]), len(g.Inputs())+position)
}

func (r *Rig) placeTensor(name string, kind Kind, t *tensor.Tensor, slot int) (Operand, error) {
	b, err := r.Place(name, kind, tensor.Span(t.Shape, t.Strides)*int64(t.Type.Bytes()), slot)
	if err != nil {
		return Operand{}, err
	}
	t.Data = b.Data
	return Operand{Tensor: t, Buffer: b}, nil
}
