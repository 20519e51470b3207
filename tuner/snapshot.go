package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// This file is what package track needs of the tuner.

// Reopen loads one workload with settings that it once took, and passes over those that it no longer declares.
func Reopen(ctx context.Context, origin string, settings Settings) (*Workload, error) {
	set, files, err := settings.read()
	if err != nil {
		return nil, err
	}
	return load(ctx, origin, set, files)
}

// Set gives the values with which the workload loads as the same problem, whatever its defaults become.
func (w *Workload) Set() map[string]string {
	set, problem := map[string]string{}, w.Problem()
	maps.Copy(set, w.settings)
	maps.Copy(set, problem.Types)
	for name, size := range problem.Sizes {
		set[name] = fmt.Sprint(size)
	}
	return set
}

// NewSession puts the workload's tensors on a device, with their right answers.
func (w *Workload) NewSession(ctx context.Context, device *measure.Device) (*measure.Session, error) {
	return w.newSession(ctx, device, 0, false)
}

// ArgumentsHash is the same for workloads whose kernels can be timed on the same tensors and scalars.
func (w *Workload) ArgumentsHash(ctx context.Context) (string, error) {
	data, err := w.data(ctx)
	g := w.Graph
	layout := func(v *graph.Value) string {
		return fmt.Sprint(v.Type(), v.IsScalar(), tensor.Extents(g, v.Shape()), tensor.Extents(g, v.Strides()))
	}
	var parts []string
	for _, input := range g.Inputs() {
		low, high, _ := input.Range()
		parts = append(parts, layout(input), fmt.Sprint(low, high))
		switch given := data[input.Name()]; {
		case input.IsScalar() && input.Type().IsFloat() && w.Kernel == nil: // no generated loop depends on one
		case input.IsScalar():
			parts = append(parts, fmt.Sprint(input.Default()))
		case given != nil:
			parts = append(parts, hashOf(string(given.Data)))
		}
	}
	for position, output := range g.Outputs() {
		input, aliased := g.AliasedInput(position)
		parts = append(parts, layout(output), fmt.Sprint(input, aliased))
	}
	return hashOf(parts...), err
}

// Environment describes a device as the database does.
func Environment(device *measure.Device) store.Environment { return environmentOf(device.Info()) }

// Taken is a snapshot with the source and the binary that it got as far as.
type Taken struct {
	store.Snapshot
	Source *store.Source
	Binary *measure.Binary
}

// Take lowers, builds, checks and times one schedule. The faults of the schedule and of the workload are in its status.
func (p *Problem) Take(ctx context.Context, device *measure.Device, schedule space.Schedule, timing measure.Timing) (*Taken, error) {
	c := lower(p.Candidates, schedule, nil)
	arguments, err := p.Subject.ArgumentsHash(ctx)
	if err == nil && c.trial.Status == "" {
		if err := c.build(ctx, Hardware{Device: device}); err != nil {
			return nil, err
		}
	}
	if err == nil && c.trial.Status == "" {
		err = c.time(ctx, device, p.Subject, timing)
	}
	if _, setup := errors.AsType[*measure.SetupError](err); setup || errors.Is(err, measure.ErrUnavailable) || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	} else if err != nil {
		c.fail(store.LoadError, err.Error())
	}
	t, environment := c.trial, Environment(device)
	return &Taken{Source: c.source, Binary: c.binary, Snapshot: store.Snapshot{
		Problem: p.Problem, Environment: environment, Schedule: t.Schedule, GraphHash: p.GraphHash, ArgumentsHash: arguments,
		Kernel:     hashOf(t.SourceHash, arguments, environment.Compiler, environment.Flags),
		SourceHash: t.SourceHash, CodeHash: t.CodeHash, Status: t.Status, Message: strings.TrimPrefix(t.Message, "illegal schedule: "),
		Timing: t.Timing, Resources: t.Resources,
	}}, nil
}

func (c *candidate) time(ctx context.Context, device *measure.Device, w *Workload, timing measure.Timing) error {
	session, err := w.NewSession(ctx, device)
	if err != nil {
		return err
	}
	defer session.Close()
	results, err := session.Retime(ctx, []*measure.Binary{c.binary}, timing)
	if err == nil {
		c.take(results[0])
	}
	return err
}
