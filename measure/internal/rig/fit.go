package rig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
)

// Fit returns a graph at the sizes that inputs have, as far as its program leaves
// sizes open, or says why the program cannot run on them.
func Fit(g *graph.Graph, p *compiler.Program, inputs []*tensor.Tensor) (*graph.Graph, error) {
	if len(inputs) != len(g.Inputs()) {
		var names []string
		for _, input := range g.Inputs() {
			names = append(names, input.Name())
		}
		return nil, fmt.Errorf("%s takes %d inputs (%s), and was given %d", g.Name(), len(names), strings.Join(names, ", "), len(inputs))
	}
	sizes := map[string]int64{}
	for position, input := range g.Inputs() {
		if err := checkKind(g, input, inputs[position]); err != nil {
			return nil, fmt.Errorf("input %s %w", input.Name(), err)
		}
		for axis, extent := range input.Shape() {
			isOpen := func(param compiler.Param) bool { return param.Role == compiler.RoleSize && param.Name == extent.Name }
			if _, known := sizes[extent.Name]; !known && extent.Kind == graph.SizeRef && slices.ContainsFunc(p.Params, isOpen) {
				sizes[extent.Name] = inputs[position].Shape[axis]
			}
		}
	}
	g, err := g.Resize(sizes)
	if err != nil {
		return nil, err
	}
	for position, input := range g.Inputs() {
		if want := Layout(g, input); !slices.Equal(inputs[position].Shape, want.Shape) {
			return nil, fmt.Errorf("input %s is %v, and this kernel needs %v", input.Name(), inputs[position], want)
		}
	}
	return g, verify.CheckIndices(g, inputs)
}

func checkKind(g *graph.Graph, input *graph.Value, given *tensor.Tensor) error {
	want := "a tensor " + input.Type().String() + g.ShapeString(input.Shape())
	if input.IsScalar() {
		want = "a scalar " + input.Type().String()
	}
	switch {
	case given == nil:
		return fmt.Errorf("is missing: it must be %s", want)
	case given.Type != input.Type() || len(given.Shape) != len(input.Shape()):
		return fmt.Errorf("is %v, and must be %s", given, want)
	case len(given.Strides) != len(given.Shape) || slices.ContainsFunc(slices.Concat(given.Shape, given.Strides), isNegative):
		return fmt.Errorf("has shape %v and strides %v: it needs one stride for each axis, and nothing negative", given.Shape, given.Strides)
	}
	if needed := tensor.Span(given.Shape, given.Strides) * int64(given.Type.Bytes()); int64(len(given.Data)) < needed {
		return fmt.Errorf("has %d bytes of data, and its shape needs %d", len(given.Data), needed)
	}
	return nil
}

func isNegative(n int64) bool { return n < 0 }
