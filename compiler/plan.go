package compiler

import (
	"fmt"
	"maps"
)

// Launch is one start of a kernel, with every extent worked out.
type Launch struct {
	Kernel      *Kernel
	Grid, Block [3]int64
	// Counters holds the iterations of the host loops around the launch, by position in Params.
	Counters map[int]int64
}

// Plan lists the launches of one call, in order, without the empty ones. It
// needs the sizes that are symbolic, and refuses a launch beyond the target's limits.
func (p *Program) Plan(sizes map[string]int64) ([]Launch, error) {
	known := map[string]int64{}
	maps.Copy(known, sizes)
	return p.plan(nil, p.Steps, known, map[int]int64{})
}

func (p *Program) plan(launches []Launch, steps []Step, sizes map[string]int64, counters map[int]int64) ([]Launch, error) {
	for _, step := range steps {
		if step.Body == nil {
			launch, empty, err := p.launch(&p.Kernels[step.Kernel], sizes)
			if err != nil {
				return nil, err
			}
			if !empty {
				launch.Counters = maps.Clone(counters)
				launches = append(launches, launch)
			}
			continue
		}
		count, err := step.Count.Eval(sizes)
		for i := int64(0); i < count && err == nil; i++ {
			counters[step.Counter], sizes[p.Params[step.Counter].Name] = i, i
			launches, err = p.plan(launches, step.Body, sizes, counters)
		}
		if err != nil {
			return nil, err
		}
	}
	return launches, nil
}

func (p *Program) launch(k *Kernel, sizes map[string]int64) (launch Launch, empty bool, err error) {
	launch.Kernel = k
	for i := range 3 {
		if launch.Grid[i], err = k.Grid[i].Eval(sizes); err != nil {
			return launch, false, err
		}
		if launch.Block[i], err = k.Block[i].Eval(sizes); err != nil {
			return launch, false, err
		}
		empty = empty || launch.Grid[i] <= 0 || launch.Block[i] <= 0
	}
	if empty || !p.Target.IsCUDA() {
		return launch, empty, nil
	}
	within := func(what string, asked, limit int64) {
		if asked > limit && err == nil {
			err = fmt.Errorf("kernel %s asks for %d %s, and the limit of %s is %d: pick another schedule", k.Name, asked, what, p.Target, limit)
		}
	}
	for i, axis := range []string{"x", "y", "z"} {
		within("blocks along "+axis, launch.Grid[i], p.Target.MaxGrid[i])
		within("threads along "+axis, launch.Block[i], p.Target.MaxBlock[i])
	}
	within("threads in a block", launch.Block[0]*launch.Block[1]*launch.Block[2], int64(p.Target.MaxThreads))
	within("bytes of shared memory", k.SharedBytes, p.Target.MaxSharedBytes)
	return launch, false, err
}
