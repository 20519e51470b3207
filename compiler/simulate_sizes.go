package compiler

import (
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/space"
)

// SimulateAt is Simulate for a symbolic compiler, at other sizes than its graph's.
func (c *Compiler) SimulateAt(sizes map[string]int64, s space.Schedule, inputs []*tensor.Tensor, key, offset int64) ([]*tensor.Tensor, error) {
	g, err := c.graph.Resize(sizes)
	if err != nil {
		return nil, err
	}
	outputs, _, err := c.simulateSchedule(s, g, inputs, key, offset)
	return outputs, err
}
