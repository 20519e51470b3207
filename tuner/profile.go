package tuner

import (
	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
)

// maxProfiledBytes bounds the tensors that are allocated to count a block's requests.
const maxProfiledBytes = 1 << 30

// profile adds what can be worked out about a CUDA program without running it on a GPU.
func (r *Compiled) profile(from generator, binary *measure.Binary) error {
	for i, launch := range r.Launches {
		occupancy := binary.Occupancy(launch.Kernel, launch.Block[0]*launch.Block[1]*launch.Block[2])
		r.Occupancies = append(r.Occupancies, occupancy)
		if i == 0 || occupancy < r.Occupancy {
			r.Occupancy = occupancy
		}
	}
	c, generated := from.(*compiler.Compiler)
	if !generated || c.Work().Bytes > maxProfiledBytes {
		return nil
	}
	traffic, err := c.Traffic(r.Schedule)
	r.Traffic = &traffic
	return err
}
