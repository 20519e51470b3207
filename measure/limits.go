package measure

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/probes"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/rig"
)

// Demand is what a problem asks of a device.
type Demand struct {
	// Bytes is its traffic, of which Written are writes.
	Bytes, Written int64
	// Products is the floating-point type that it multiplies matrices of, or zero.
	Products graph.DType
	// TF32x3 says that a GPU may multiply f32 in halves on its tensor cores. The peak is then that of the faster way.
	TF32x3 bool
	// Pairs says the same of a CPU that may multiply bf16 two to a lane.
	Pairs bool
}

// Limits are the best rates that a device was seen to reach. One that was not measured is 0.
type Limits struct {
	BytesPerSecond, FlopsPerSecond float64
	// Arithmetic says what FlopsPerSecond is the peak of.
	Arithmetic string
}

const (
	// mostProbeTraffic is beyond what caches hold, so more would have the same rate.
	mostProbeTraffic = 512 << 20
	probeTime        = 40 * time.Millisecond
	probeTimeout     = time.Minute
)

// Limits times kernels that only move as many bytes as the problem does, or only
// multiply. They are timed as trials are, so caches and launch costs count for both alike.
func (d *Device) Limits(ctx context.Context, demand Demand) (limits Limits, err error) {
	unlock, err := d.Lock(ctx)
	if err != nil {
		return limits, err
	}
	defer unlock()
	r, err := rig.New(d.config)
	if err != nil {
		return limits, err
	}
	defer r.Close()
	p := &prober{device: d, rig: r, code: map[string][]byte{}}
	if demand.Products.IsFloat() {
		limits.FlopsPerSecond, limits.Arithmetic, err = p.peak(ctx, demand.Products)
	}
	if probe, arithmetic, passes := demand.otherWay(d.info.Target); err == nil && probe != "" {
		program, operations := probes.Arithmetic(d.info.Target, probe, graph.F32)
		var rate float64
		if rate, err = p.rate(ctx, program, operations/passes); rate > limits.FlopsPerSecond {
			limits.FlopsPerSecond, limits.Arithmetic = rate, arithmetic
		}
	}
	if err == nil && demand.Bytes > 0 {
		limits.BytesPerSecond, err = p.bandwidth(ctx, demand)
	}
	return limits, err
}

// otherWay names a second probe of arithmetic, if there is one, and how many of its operations make one of the problem's.
func (d Demand) otherWay(target compiler.Target) (probe, arithmetic string, passes float64) {
	switch capability := capabilityOf(target); {
	case d.TF32x3 && capability == 90:
		return probes.WGMMATF32, "tf32x3 wgmma", 3
	case d.TF32x3 && capability >= 80:
		return probes.TF32, "tf32x3 mma.sync", 3
	case d.Pairs && !target.IsCUDA():
		return probes.Pairs, "bf16 pairs", 1
	}
	return "", "", 0
}

type prober struct {
	device *Device
	rig    *rig.Rig
	code   map[string][]byte // by source and options
	input  *rig.Buffer       // of zeros, and shared by the probes that it is large enough for
}

func (p *prober) peak(ctx context.Context, products graph.DType) (rate float64, arithmetic string, err error) {
	target, number := p.device.info.Target, max(products, graph.F32)
	probe, arithmetic := probes.Peak, number.String()
	if capability := capabilityOf(target); products.Bytes() == 2 && capability >= 80 {
		if probe, arithmetic = probes.MMA, "16-bit mma.sync"; capability == 90 {
			probe, arithmetic = probes.WGMMA, "16-bit wgmma"
		}
	}
	program, operations := probes.Arithmetic(target, probe, number)
	rate, err = p.rate(ctx, program, operations)
	return rate, arithmetic, err
}

// capabilityOf is 90 for sm_90, and 0 for a CPU.
func capabilityOf(target compiler.Target) int {
	capability, _ := strconv.Atoi(strings.TrimPrefix(target.Arch, "sm_"))
	return capability
}

// bandwidth takes each write and one read at the rate of a copy, and the other reads at their own.
func (p *prober) bandwidth(ctx context.Context, demand Demand) (float64, error) {
	const negligible = 0.02
	traffic, copied := min(demand.Bytes, mostProbeTraffic), probes.CopiedShare(demand.Bytes, demand.Written)
	var reading, copying float64
	var err error
	if copied < 1-negligible {
		reading, err = p.fastestMove(ctx, traffic, 4, probes.Reads(p.device.info.Target)...)
	}
	if err == nil && copied > negligible {
		copying, err = p.fastestMove(ctx, traffic, 8, probes.Copies(p.device.info.Target)...)
	}
	if err != nil {
		return 0, err
	}
	return 1 / (copied/cmp.Or(copying, reading) + (1-copied)/cmp.Or(reading, copying)), nil
}

func (p *prober) fastestMove(ctx context.Context, traffic, bytesPerNumber int64, ways ...string) (best float64, err error) {
	target := p.device.info.Target
	numbers, grain := traffic/bytesPerNumber, probes.Grain(target)
	threads := int64(target.Processors)
	splits := []int64{threads * max(1, numbers/(threads*probes.Piece))}
	switch {
	case target.IsCUDA():
		splits[0] = 1 // the launch cuts it into blocks
	case numbers < 2*probes.Piece && threads > 1:
		splits = append(splits, 1) // waking the threads may cost more than they save
	}
	for _, pieces := range splits {
		piece := max(1, (numbers/pieces+grain/2)/grain) * grain
		for _, way := range ways {
			// A problem smaller than the least probe gets that probe's time, which is all overhead.
			rate, err := p.rate(ctx, probes.Program(target, way, graph.F32, pieces, piece), float64(min(pieces*piece*bytesPerNumber, traffic)))
			if err != nil {
				return 0, err
			}
			best = max(best, rate)
		}
	}
	return best, nil
}

// rate goes by the fastest sample, since whatever disturbs a probe only slows it.
func (p *prober) rate(ctx context.Context, program *compiler.Program, work float64) (float64, error) {
	call, release, err := p.prepare(ctx, program)
	if err != nil {
		return 0, err
	}
	defer release()
	var fastest float64
	err = p.device.taking(ctx, p.device.cores, func() error {
		if _, err := p.rig.Run(ctx, call, probeTimeout); err != nil {
			return err
		}
		for turn, start := 0, time.Now(); turn < 2 || turn < 50 && time.Since(start) < probeTime; turn++ {
			samples, err := p.rig.Sample(ctx, call, probeTimeout, backend.Ask{Samples: 2, Estimate: fastest})
			if err != nil {
				return err
			}
			least := max(slices.Min(samples), 1e-9)
			if turn < 2 || least < fastest { // the first turn only tells the second how many calls to batch
				fastest = least
			}
		}
		return nil
	})
	return work / fastest, err
}

func (p *prober) prepare(ctx context.Context, program *compiler.Program) (call *rig.Call, release func(), err error) {
	key := program.Source + strings.Join(program.Options, " ")
	if p.code[key] == nil {
		binary, err := p.device.Build(ctx, program)
		if err != nil {
			return nil, nil, err
		}
		p.code[key] = binary.Code
	}
	from, to := program.Params[0], program.Params[1]
	if p.input == nil || int64(len(p.input.Data)) < bytesOf(from) {
		if p.input, err = p.rig.Place("the probe's input", rig.Constant, bytesOf(from), 0); err != nil {
			return nil, nil, err
		}
	}
	output, err := p.rig.Place("the probe's output", rig.Variable, bytesOf(to), 1)
	if err != nil {
		return nil, nil, err
	}
	instance, err := p.rig.Instantiate(p.rig.Load(program, p.code[key]), nil)
	if err != nil {
		return nil, nil, err
	}
	operand := func(param compiler.Param, b *rig.Buffer) []rig.Operand {
		return []rig.Operand{{Tensor: &tensor.Tensor{Type: param.Type, Data: b.Data[:bytesOf(param)]}, Buffer: b}}
	}
	call, err = instance.Bind(rig.Arguments{Inputs: operand(from, p.input), Outputs: operand(to, output)})
	return call, func() { p.rig.Release(output) }, err
}

func bytesOf(param compiler.Param) int64 { return param.Elements.Value * int64(param.Type.Bytes()) }
