package compiler

import (
	"fmt"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// Simulate runs the lowered IR of s thread by thread, twice on one workspace, and
// checks the IR after every pass. It fails on what a device would let pass: stray,
// misaligned or racing accesses, uninitialised reads and divergent barriers.
func (c *Compiler) Simulate(s space.Schedule, inputs []*tensor.Tensor, key, offset int64) ([]*tensor.Tensor, Traffic, error) {
	return c.simulateSchedule(s, c.graph, inputs, key, offset)
}

// simulateSchedule is Simulate at the sizes of g.
func (c *Compiler) simulateSchedule(s space.Schedule, g *graph.Graph, inputs []*tensor.Tensor, key, offset int64) ([]*tensor.Tensor, Traffic, error) {
	chosen, err := c.choose(s)
	if err != nil {
		return nil, Traffic{}, err
	}
	m, err := chosen.lowerChecked()
	if err != nil {
		return nil, Traffic{}, err
	}
	return chosen.by.simulate(m, g, inputs, key, offset)
}

func (chosen choice) lowerChecked() (*ir.Module, error) {
	return chosen.lower(func(_ string, m *ir.Module) error { return ircheck.Check(m) })
}

// simulate runs m at the sizes of g.
func (c *Compiler) simulate(m *ir.Module, g *graph.Graph, inputs []*tensor.Tensor, key, offset int64) ([]*tensor.Tensor, Traffic, error) {
	if len(inputs) != len(c.fused.Inputs) {
		return nil, Traffic{}, fmt.Errorf("%s takes %d inputs, not %d", g.Name(), len(c.fused.Inputs), len(inputs))
	}
	args, outputs := c.arguments(g, inputs, key, offset)
	stats, err := sim.Run(m, args, sim.Options{CUDA: c.target.IsCUDA(), Seed: 1, Repeat: 1})
	return outputs, trafficOf(stats), err
}

// arguments binds the parameters to copies of inputs, and to poisoned outputs.
func (c *Compiler) arguments(g *graph.Graph, inputs []*tensor.Tensor, key, offset int64) (sim.Args, []*tensor.Tensor) {
	args := sim.Args{Buffers: map[*ir.Buffer][]byte{}, Scalars: map[*ir.Var]sim.Scalar{}}
	if c.fused.Key != nil {
		args.Scalars[c.fused.Key], args.Scalars[c.fused.Offset] = sim.Scalar{Int: key}, sim.Scalar{Int: offset}
	}
	for _, v := range c.fused.Sizes {
		for _, size := range g.Sizes() {
			if size.Name == v.Name {
				args.Scalars[v] = sim.Scalar{Int: size.Value}
			}
		}
	}
	tensors := map[*ir.Buffer]*tensor.Tensor{}
	for i, p := range c.fused.Inputs {
		if p.Buffer != nil {
			tensors[p.Buffer] = inputs[i].Clone()
		} else if p.Var.Type.Elem.IsFloat() {
			args.Scalars[p.Var] = sim.Scalar{Float: inputs[i].Float(0)}
		} else {
			args.Scalars[p.Var] = sim.Scalar{Int: inputs[i].Int(0)}
		}
	}
	outputs := make([]*tensor.Tensor, len(c.fused.Outputs))
	for i, b := range c.fused.Outputs {
		if tensors[b] == nil {
			tensors[b] = tensor.For(g, g.Outputs()[i])
			verify.Poison(tensors[b])
		}
		outputs[i] = tensors[b]
	}
	for b, t := range tensors {
		args.Buffers[b] = t.Data
	}
	return args, outputs
}
