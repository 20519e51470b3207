package main

import (
	"context"
	"fmt"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/probes"
	"github.com/autotune/autotune/workloads"
)

const (
	piece = probes.Piece

	copyWorkload = `output("y", input("x", %s, [%d, %d]) * 1)`
	readWorkload = `output("y", input("x", %s, [%d, %d]).sum(axis=-1))`
)

// A probe is the fastest way known to do one simple thing.
type probe struct {
	// Work is bytes read and written, or operations.
	Work  float64 `json:"work"`
	Sides []*side `json:"sides"`
}

// rate is the work done in a second.
func (p *probe) rate() float64 {
	if p == nil {
		return unknown
	}
	return p.Work / seconds(p.Sides...)
}

// limits holds the probes that ran.
type limits struct {
	Read *probe `json:"read,omitempty"`
	Copy *probe `json:"copy,omitempty"`
	Peak *probe `json:"peak,omitempty"`
}

func (r *race) enterProbe(ctx context.Context, workload string, number graph.DType, pieces int64, workPerFloat float64, kernels ...string) (*probe, error) {
	g, err := workloads.Parse(ctx, "probe.star", fmt.Appendf(nil, workload, number, pieces, piece), nil)
	if err != nil {
		return nil, err
	}
	session, err := r.open(ctx, g, nil)
	if err != nil {
		return nil, err
	}
	p := &probe{Work: float64(pieces*piece) * workPerFloat}
	for _, kernel := range kernels {
		s, _, err := r.enter(ctx, session, r.machine, probes.Program(r.machine.Info().Target, kernel, number, pieces, piece), kernel)
		if err != nil {
			return nil, err
		}
		p.Sides = append(p.Sides, s)
	}
	return p, nil
}

func (r *race) enterRead(ctx context.Context, traffic int64) (*probe, error) {
	return r.enterProbe(ctx, readWorkload, graph.F32, max(1, traffic/(4*piece)), 4, probes.Reads(r.machine.Info().Target)...)
}

func (r *race) enterCopy(ctx context.Context, traffic int64) (*probe, error) {
	return r.enterProbe(ctx, copyWorkload, graph.F32, max(1, traffic/(8*piece)), 8, probes.Copies(r.machine.Info().Target)...)
}

func (r *race) enterPeak(ctx context.Context, number graph.DType, ways ...string) (*probe, error) {
	return r.enterProbe(ctx, copyWorkload, number, 2*int64(r.machine.Info().Threads), 2*probes.Steps, ways...)
}

// enterLimits enters the probes that bound a row. They move as many bytes as it does,
// so a cache helps both alike. On a GPU the only limit is that of a copy.
func (r *race) enterLimits(ctx context.Context, w work, dtype string) (l limits, err error) {
	onGPU := r.machine.Info().Target.IsCUDA()
	if w.ComputeBound {
		ways, number := []string{probes.Peak}, graph.F32
		switch dtype {
		case graph.BF16.String():
			ways = append(ways, probes.Pairs)
		case graph.F64.String():
			number = graph.F64
		}
		if !onGPU {
			l.Peak, err = r.enterPeak(ctx, number, ways...)
		}
		return l, err
	}
	const negligible = 0.02
	copied := w.copiedShare()
	if onGPU || copied > negligible {
		l.Copy, err = r.enterCopy(ctx, w.Bytes)
	}
	if err == nil && !onGPU && copied < 1-negligible {
		l.Read, err = r.enterRead(ctx, w.Bytes)
	}
	return l, err
}

func (w work) copiedShare() float64 { return probes.CopiedShare(w.Bytes, w.Written) }

// seconds is the least time that the work could take.
func (l limits) seconds(w work) float64 {
	bytes := float64(w.Bytes)
	switch {
	case w.ComputeBound:
		return float64(w.Flops) / l.Peak.rate()
	case l.Read == nil:
		return bytes / l.Copy.rate()
	case l.Copy == nil:
		return bytes / l.Read.rate()
	}
	return bytes*w.copiedShare()/l.Copy.rate() + bytes*(1-w.copiedShare())/l.Read.rate()
}

// measureLimits describes the machine, with tensors that its caches cannot hold.
func (b *bench) measureLimits(ctx context.Context) (l limits, err error) {
	const traffic = 256 << 20
	r := &race{machine: b.machine}
	defer r.close()
	if l.Copy, err = r.enterCopy(ctx, traffic); err == nil && !b.onGPU() {
		if l.Read, err = r.enterRead(ctx, traffic); err == nil {
			l.Peak, err = r.enterPeak(ctx, graph.F32, probes.Peak)
		}
	}
	if err != nil {
		return limits{}, err
	}
	return l, r.run(ctx)
}
