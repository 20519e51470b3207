package graph

import (
	"fmt"
	"slices"
)

type output struct {
	name     string
	value    *Value
	alias    *Value // the input whose buffer it is written to, or nil
	position Position
}

// Inputs lists the inputs in the order they were added.
func (g *Graph) Inputs() []*Value { return slices.Clip(g.inputs) }

// Outputs lists the outputs in the order they were added.
func (g *Graph) Outputs() []*Value {
	values := make([]*Value, len(g.outputs))
	for i, out := range g.outputs {
		values[i] = out.value
	}
	return values
}

// OutputName is the name of the output at position.
func (g *Graph) OutputName(position int) string { return g.outputs[position].name }

func (g *Graph) isOutput(v *Value) bool {
	return slices.ContainsFunc(g.outputs, func(out output) bool { return out.value == v })
}

// Input adds a row-major tensor and lists it as an input.
func (g *Graph) Input(name string, t DType, shape ...*Expr) (*Value, error) {
	if err := g.checkInput(name, t); err != nil {
		return nil, err
	}
	v, err := g.NewTensor(name, t, shape...)
	if err != nil {
		return nil, err
	}
	return v, g.AddInput(v)
}

// AddInput lists v as an input, unless it is one already.
func (g *Graph) AddInput(v *Value) error {
	if err := g.owns(v); err != nil || v.input {
		return err
	}
	if v.scalar && v.def != nil && len(v.def.operands) == 0 {
		return fmt.Errorf("%s is a constant, so it cannot be an input", v.name)
	}
	if err := g.checkInput(v.name, v.dtype); err != nil {
		return err
	}
	v.input = true
	g.inputs = append(g.inputs, v)
	g.changed()
	return nil
}

func (g *Graph) checkInput(name string, t DType) error {
	if t == Index {
		return fmt.Errorf("input %s has the index type, whose width varies between kernels; use i32, i64 or a size", name)
	}
	if slices.ContainsFunc(g.inputs, func(v *Value) bool { return v.name == name }) {
		return fmt.Errorf("there is already an input called %q; give each its own name", name)
	}
	return g.checkArguments()
}

func (g *Graph) checkArguments() error {
	if len(g.inputs)+len(g.outputs) >= MaxArguments {
		return fmt.Errorf("too many inputs and outputs: the limit is %d", MaxArguments)
	}
	return nil
}

// RemoveInput unlists v, which stays in the graph. An output that updated it gets its own buffer.
func (g *Graph) RemoveInput(v *Value) error {
	if err := g.owns(v); err != nil {
		return err
	}
	if !v.input {
		return fmt.Errorf("%s is not an input", v.name)
	}
	v.input = false
	g.inputs = without(g.inputs, v)
	for i, out := range g.outputs {
		if out.alias == v {
			g.outputs[i].alias = nil
		}
	}
	g.changed()
	return nil
}

// AddOutput lists v as the output called name, unless it is that already. A value may be listed under several names.
func (g *Graph) AddOutput(name string, v *Value) error {
	if err := g.owns(v); err != nil {
		return err
	}
	if slices.ContainsFunc(g.outputs, func(out output) bool { return out.name == name && out.value == v }) {
		return nil
	}
	if err := g.checkOutput(name); err != nil {
		return err
	}
	g.outputs = append(g.outputs, output{name, v, nil, g.position})
	g.changed()
	return nil
}

func (g *Graph) checkOutput(name string) error {
	if name == "" {
		return fmt.Errorf("an output needs a name")
	}
	if slices.ContainsFunc(g.outputs, func(out output) bool { return out.name == name }) {
		return fmt.Errorf("there is already an output called %q; give each its own name", name)
	}
	return g.checkArguments()
}

// RemoveOutput unlists v from every position that it holds. It stays in the graph.
func (g *Graph) RemoveOutput(v *Value) error {
	if err := g.owns(v); err != nil {
		return err
	}
	if !g.isOutput(v) {
		return fmt.Errorf("%s is not an output", v.name)
	}
	g.outputs = slices.DeleteFunc(g.outputs, func(out output) bool { return out.value == v })
	g.changed()
	return nil
}

// ReplaceOutput puts next at every position that old holds, with the names and aliases of those positions.
func (g *Graph) ReplaceOutput(old, next *Value) error {
	if err := g.owns(old, next); err != nil {
		return err
	}
	if !g.isOutput(old) {
		return fmt.Errorf("%s is not an output, so it cannot be replaced as one", old.name)
	}
	for _, out := range g.outputs {
		if out.value != old || out.alias == nil || old == next {
			continue
		}
		if err := g.checkUpdate(next, out.alias); err != nil {
			return err
		}
		if next.dtype != out.alias.dtype {
			return fmt.Errorf("%s has type %s, so it cannot update %s of type %s; cast it first", next.name, next.dtype, out.alias.name, out.alias.dtype)
		}
	}
	for i, out := range g.outputs {
		if out.value == old {
			g.outputs[i].value = next
			if out.alias != nil {
				g.assumeShapes(next.shape, out.alias.shape)
			}
		}
	}
	g.changed()
	return nil
}
