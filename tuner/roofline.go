package tuner

import (
	"context"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// A limitMeter is a Device that can measure its own limits.
type limitMeter interface {
	Limits(ctx context.Context, demand measure.Demand) (measure.Limits, error)
}

// recordLimits stores what the device can do at the problem's size, for the report's roofline. It
// measures again only if a trial has outrun the limits, as the machine may have been busy the first time.
func (t *turn) recordLimits(ctx context.Context) error {
	meter, able := t.device.(limitMeter)
	if !able || t.problem.Bytes == 0 || t.problem.Subject == nil {
		return nil
	}
	known, err := t.db.Limits(t.study.ID)
	if err != nil || known != nil && !t.outran(*known) {
		return err
	}
	t.announce("measuring the device's limits")
	defer spend(&t.accounts.Measuring)()
	limits, err := meter.Limits(ctx, t.problem.demand())
	if err != nil {
		// Tuning needs no roofline, and finds out for itself if the device is at fault.
		if ctx.Err() == nil {
			t.notify("%s: the report will lack the device's limits: %s", t.problem.Workload, firstLine(err.Error()))
		}
		return ctx.Err()
	}
	return t.db.RaiseLimits(t.study.ID, store.Limits(limits))
}

func (t *turn) outran(l store.Limits) bool {
	const noise = 1.1
	seconds := noise * t.bestTime() / 1e6
	return seconds > 0 && (float64(t.problem.Bytes) > l.BytesPerSecond*seconds || l.FlopsPerSecond > 0 && float64(t.problem.Flops) > l.FlopsPerSecond*seconds)
}

func (p *Problem) demand() measure.Demand {
	g, demand := p.Subject.Graph, measure.Demand{Bytes: p.Bytes}
	for _, output := range g.Outputs() {
		demand.Written += tensor.Count(tensor.Extents(g, output.Shape())) * int64(output.Type().Bytes())
	}
	if c, generated := p.Candidates.(*compiler.Compiler); p.Flops == 0 || generated && 2*c.Work().IntegerFlops > p.Flops {
		return demand
	}
	for _, input := range g.Inputs() {
		if input.Type().IsFloat() && !input.IsScalar() {
			demand.Products = max(demand.Products, input.Type())
		}
	}
	// A bias or a mask may be wider than the matrices.
	offers := func(name string) bool {
		return slices.ContainsFunc(p.Space.Knobs(), func(k space.Knob) bool { return unprefixed(k.Name) == name })
	}
	// Integers are packed by default, so a kernel that is not has floats to pack.
	demand.Pairs = slices.ContainsFunc(p.Space.Knobs(), func(k space.Knob) bool { return unprefixed(k.Name) == wordsKnob && p.Default[k.Name].Int() == 1 })
	if offers("tensor_cores") {
		demand.Products = graph.F16
	} else if demand.TF32x3 = offers(halvesKnob); demand.TF32x3 {
		demand.Products = graph.F32
	}
	return demand
}
