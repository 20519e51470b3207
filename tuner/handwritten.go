package tuner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/handwritten/variant"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
)

// generator gives a workload's schedules and their programs: the compiler, or the macros of a user's own kernel.
type generator interface {
	Candidates
	Space() *space.Space
	Default() space.Schedule
	Complete(partial space.Schedule) (space.Schedule, error)
	Work() compiler.Work
}

func (w *Workload) generator(options compiler.Options) (generator, error) {
	if w.Kernel != nil {
		return variant.New(w.Kernel, options)
	}
	return compiler.New(w.Graph, options)
}

// listedOnly refuses a schedule that neither the kernel's file nor this run lists, so that a
// stored trial stops counting when the user takes its value out of the file.
type listedOnly struct {
	generator
	problem *Problem
}

func (l listedOnly) Lower(schedule space.Schedule) (*compiler.Program, error) {
	if err := l.Space().Check(schedule); err != nil && l.problem.Space.Check(schedule) != nil {
		return nil, &compiler.IllegalError{Reason: err.Error()}
	}
	return l.generator.Lower(schedule)
}

// DeviceKind is cpu or cuda for a user's own kernel, and empty for a workload that runs on either.
func (w *Workload) DeviceKind() string {
	switch {
	case w.Kernel == nil:
		return ""
	case w.Kernel.IsCUDA():
		return "cuda"
	}
	return "cpu"
}

func (w *Workload) hash() string {
	if w.Kernel != nil {
		return w.Kernel.Hash
	}
	return w.Graph.Hash()
}

// generatorID changes whenever a schedule may give another program. A kernel's launch and constraints are in its definition.
func (w *Workload) generatorID() string {
	if w.Kernel != nil {
		return hashOf(buildID(), w.text)
	}
	return buildID()
}

// data is the inputs that are not random.
func (w *Workload) data(ctx context.Context) (map[string]*tensor.Tensor, error) {
	if w.Kernel == nil {
		return w.Inputs, nil
	}
	if err := verify.CheckMemory(w.Graph); err != nil {
		return nil, err
	}
	return w.Kernel.Inputs(ctx, w.Inputs)
}

// newSession works out the right answers. Special asks for NaN and infinities too, of which a user's own kernel promises nothing.
func (w *Workload) newSession(ctx context.Context, device *measure.Device, seed int64, special bool) (*measure.Session, error) {
	inputs, err := w.data(ctx)
	options := measure.SessionOptions{Seed: seed, Inputs: inputs, Special: special && w.Kernel == nil, Timeout: w.Timeout}
	if err == nil && w.Kernel != nil {
		if options.Answers, err = w.Kernel.Answers(ctx, inputs); err == nil {
			options.Baseline, err = w.buildBaseline(ctx, device, options.Answers)
		}
	}
	if err != nil {
		return nil, err
	}
	return device.NewSession(ctx, w.Graph, options)
}

// buildBaseline builds the default configuration if the answers have a use for it. It may fail unless it is the reference.
func (w *Workload) buildBaseline(ctx context.Context, device *measure.Device, answers []answer.Answer) (binary *measure.Binary, err error) {
	isReference := slices.ContainsFunc(answers, func(a answer.Answer) bool { return a.Source == answer.Baseline })
	if !isReference && !slices.ContainsFunc(answers, func(a answer.Answer) bool { return a.WriteOnly }) {
		return nil, nil
	}
	maker, err := w.generator(compiler.Options{Target: device.Info().Target})
	if err != nil {
		return nil, err
	}
	program, err := maker.Lower(maker.Default())
	if err == nil {
		binary, err = device.Build(ctx, program)
	}
	if err != nil && isReference {
		return nil, errors.Join(fmt.Errorf("the default configuration (%s) is the reference, so it must run: correct the kernel, or declare another default", maker.Default()), err)
	}
	return binary, ctx.Err()
}

// checkHandwritten keeps to the declared sizes, as the kernel may rely on them. Only generated code can be imitated.
func (c *checker) checkHandwritten(ctx context.Context, w *Workload) error {
	s, err := c.draw(ctx, w, c.Target)
	if err != nil {
		return err
	}
	if !c.Target.IsCUDA() {
		if c.isHost() {
			return c.checkCPU(ctx, []*Workload{w})
		}
		return c.buildOnly(ctx, s)
	}
	if err := c.buildForGenerations(ctx, w); err != nil {
		return err
	}
	ran, err := c.runOnAnyGPU(ctx, []*Workload{w})
	if !ran && err == nil {
		c.skipAll("gpu run", s, "there is no GPU, so the kernel's results were not checked")
	}
	return err
}
