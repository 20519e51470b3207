package compiler

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/space"
)

// Traffic counts the memory requests of a simulated CUDA run. It is no measurement of time.
type Traffic struct {
	// LoadCoalescing and StoreCoalescing are 1 if warps touch no more 32-byte sectors than their bytes fill.
	LoadCoalescing  float64 `json:"load_coalescing"`
	StoreCoalescing float64 `json:"store_coalescing"`
	SharedRequests  int64   `json:"shared_requests"`
	BankConflicts   int64   `json:"bank_conflicts"` // the extra passes that shared requests need
	Barriers        int64   `json:"barriers"`
}

func trafficOf(stats sim.Stats) Traffic {
	return Traffic{stats.GlobalLoads.Efficiency(), stats.GlobalStores.Efficiency(), stats.SharedRequests, stats.BankConflicts, stats.Barriers}
}

// Traffic runs the first block of each launch thread by thread, at the graph's
// sizes and on zeros, and counts its memory requests.
func (c *Compiler) Traffic(s space.Schedule) (Traffic, error) {
	chosen, err := c.choose(s)
	if err != nil {
		return Traffic{}, err
	}
	m, err := chosen.lower(nil)
	if err != nil {
		return Traffic{}, err
	}
	var inputs []*tensor.Tensor
	for _, v := range c.graph.Inputs() {
		inputs = append(inputs, tensor.For(c.graph, v))
	}
	args, _ := chosen.by.arguments(c.graph, inputs, 0, 0)
	// One block leaves most of a temporary unwritten, so they become parameters, which may be read.
	sample := &ir.Module{Name: m.Name, Params: slices.Clone(m.Params)}
	sample.Body = ir.Rewrite(m.Body, func(s ir.Stmt) []ir.Stmt {
		switch s := s.(type) {
		case *ir.Alloc:
			if b := s.Buffer; b.Memory == ir.Global {
				sample.Params = append(sample.Params, ir.Param{Buffer: b})
				args.Buffers[b] = make([]byte, chosen.by.fused.Bytes(b))
				return nil
			}
		case *ir.Launch:
			first := *s
			for i, extent := range s.Grid {
				first.Grid[i] = ir.Apply(ir.Min, extent, ir.Int(1))
			}
			return []ir.Stmt{&first}
		}
		return []ir.Stmt{s}
	})
	stats, err := sim.Run(sample, args, sim.Options{CUDA: c.target.IsCUDA()})
	return trafficOf(stats), err
}
