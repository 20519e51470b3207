package graph

import (
	"fmt"
	"slices"
)

func (g *Graph) attach(op *Op) {
	for _, v := range op.results {
		v.def = op
	}
	for _, v := range op.operands {
		v.readers = append(v.readers, op)
	}
	g.ops = append(g.ops, op)
	g.nodes += op.nodes
}

func (g *Graph) detach(op *Op) {
	for _, v := range op.results {
		v.def = nil
	}
	for _, v := range op.operands {
		v.readers = without(v.readers, op)
	}
	g.ops = without(g.ops, op)
	g.nodes -= op.nodes
	op.graph = nil
	g.changed()
}

// without leaves list as it is, since a caller may hold it.
func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}

// RemoveOp removes op. Its results stay, without a definition.
func (g *Graph) RemoveOp(op *Op) error {
	if op == nil {
		return fmt.Errorf("the operation to remove is nil")
	}
	if op.graph != g {
		return fmt.Errorf("the operation that defines %s does not belong to graph %q", op.results[0].name, g.name)
	}
	g.detach(op)
	return nil
}

// RemoveValue removes v, its definition and every operation that reads it.
func (g *Graph) RemoveValue(v *Value) error {
	if err := g.owns(v); err != nil {
		return err
	}
	if v.input || g.isOutput(v) {
		return fmt.Errorf("%s is an input or an output; unlist it before removing it", v.name)
	}
	if v.def != nil {
		g.detach(v.def)
	}
	for _, op := range v.readers {
		g.detach(op)
	}
	g.values = without(g.values, v)
	v.graph = nil
	return nil
}

// Mapping leads from the nodes of a graph to those of its copy.
type Mapping struct {
	Values map[*Value]*Value
	Ops    map[*Op]*Op
}

// Copy returns a graph that shares no value or operation with g. Expressions, being immutable, are shared.
func (g *Graph) Copy() (*Graph, Mapping) {
	c := &Graph{
		name: g.name, sizes: g.Sizes(), types: g.Types(),
		position: g.position, named: g.named, streams: g.streams,
	}
	to := Mapping{make(map[*Value]*Value, len(g.values)), make(map[*Op]*Op, len(g.ops))}
	for _, v := range g.values {
		clone := *v
		clone.graph, clone.def, clone.readers = c, nil, nil
		to.Values[v] = &clone
		c.values = append(c.values, &clone)
	}
	for _, op := range g.ops {
		clone := *op
		clone.graph, clone.operands, clone.results = c, mapped(to.Values, op.operands), mapped(to.Values, op.results)
		to.Ops[op] = &clone
		c.attach(&clone)
	}
	c.inputs = mapped(to.Values, g.inputs)
	for _, out := range g.outputs {
		c.outputs = append(c.outputs, output{out.name, to.Values[out.value], to.Values[out.alias], out.position})
	}
	return c, to
}
