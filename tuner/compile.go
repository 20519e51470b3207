package tuner

import (
	"context"
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// Stages lists what Compile can show, in the order of the pipeline.
func Stages() []string {
	return []string{"math", "transforms", "loops", "passes", "source", "ptx", "cubin", "resources"}
}

// Compiled is one stage of one schedule: a text, a cubin or the resources.
type Compiled struct {
	store.Problem
	Target   string         `json:"target"`
	Schedule space.Schedule `json:"schedule"`
	Stage    string         `json:"stage"`
	Text     string         `json:"text,omitempty"`
	Cubin    []byte         `json:"cubin,omitempty"`
	*measure.Resources
	Launches store.Launches `json:"launches,omitempty"`
	// On CUDA: the least occupancy of a launch, and the requests of each launch's first block.
	Occupancy float64           `json:"occupancy,omitempty"`
	Traffic   *compiler.Traffic `json:"traffic,omitempty"`
	// Occupancies has that of each launch.
	Occupancies []float64 `json:"occupancies,omitempty"`
}

// Compile takes a workload as far as stage. The schedule is a text such as
// "vector=8", and knobs that it leaves out keep their defaults.
func Compile(ctx context.Context, w *Workload, options compiler.Options, schedule, stage string) (*Compiled, error) {
	if err := allKnown(slices.Values([]string{stage}), Stages(), "--emit: there is no stage"); err != nil {
		return nil, err
	}
	if (stage == "ptx" || stage == "cubin") && !options.Target.IsCUDA() {
		return nil, fmt.Errorf("--emit %s needs a CUDA target: add --target cuda:sm_90", stage)
	}
	if w.Kernel != nil && slices.Index(Stages(), stage) < slices.Index(Stages(), "source") {
		return nil, fmt.Errorf("%s is handwritten, so it has no stage %s: emit its source, ptx, cubin or resources", w.Graph.Name(), stage)
	}
	c, err := w.generator(options)
	if err != nil {
		return nil, err
	}
	result := &Compiled{Problem: w.Problem(), Target: options.Target.String(), Stage: stage}
	if result.Schedule, err = completeSchedule(c, schedule); err != nil {
		return nil, err
	}
	switch stage {
	case "math":
		result.Text = w.Graph.Math(false)
	case "transforms", "loops", "passes":
		result.Text, err = c.(*compiler.Compiler).Explain(result.Schedule, stage)
	default:
		err = result.generate(ctx, c)
	}
	return result, err
}

func completeSchedule(c generator, text string) (space.Schedule, error) {
	partial, err := space.ParseSchedule(text)
	if err != nil {
		return nil, fmt.Errorf("--schedule: %w", err)
	}
	complete, misspelt, err := resolve(c, partial)
	if misspelt {
		return nil, fmt.Errorf("--schedule: %w", err)
	}
	return complete, err
}

func (r *Compiled) generate(ctx context.Context, c generator) error {
	program, err := c.Lower(r.Schedule)
	if err != nil {
		return err
	}
	if r.Stage == "source" {
		r.Text = program.Source
		return nil
	}
	toolchain, err := measure.NewToolchain(ctx, program.Target, measure.ToolchainOptions{})
	if err != nil {
		return err
	}
	defer toolchain.Close()
	binary, err := toolchain.Build(ctx, program)
	if err != nil {
		return err
	}
	switch r.Stage {
	case "ptx":
		r.Text = binary.PTX
	case "cubin":
		r.Cubin = binary.Code
	default:
		r.Resources = &binary.Resources
		if r.Launches, err = launchesOf(program, r.Sizes); err == nil && program.Target.IsCUDA() {
			err = r.profile(c, binary)
		}
	}
	return err
}
