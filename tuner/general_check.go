package tuner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/bundle"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/measure"
)

// probesOf gives a graph at the sizes that its general kernel is tried at: small and
// awkward ones, the least ones, and each size in turn large, if it can be past its tuned value, while the others are tiny.
func probesOf(g *graph.Graph, domain *bundle.Domain) []*graph.Graph {
	change := func(from *graph.Graph, name string, values ...int64) (*graph.Graph, bool) {
		sizes := sizesOf(from)
		for _, sizes[name] = range values {
			if !domain.Holds(sizes) {
				continue
			}
			if changed, err := from.Resize(sizes); err == nil && emptyTensors(changed) <= emptyTensors(g) {
				return changed, true
			}
		}
		return from, false
	}
	shrink := func(from *graph.Graph, ladder []int64, work float64) *graph.Graph {
		for changed := true; changed && steps(from) > work; {
			sizes, free := sizesOf(from), slices.Clone(domain.Free())
			slices.SortStableFunc(free, func(a, b string) int { return int(sizes[b] - sizes[a]) })
			changed = slices.ContainsFunc(free, func(name string) (changed bool) {
				from, changed = change(from, name, slices.DeleteFunc(slices.Clone(ladder), func(n int64) bool { return n >= sizes[name] })...)
				return changed
			})
		}
		return from
	}
	small := shrink(g, awkwardSizes, smallWork)
	least := shrink(small, []int64{1, 2, 3, 5, 7}, 0)
	pairs := shrink(small, []int64{2, 3, 5, 7}, 0) // a softmax or a norm over one element hides whatever feeds it
	probes := []*graph.Graph{small, least}
	for _, name := range domain.Free() {
		for _, size := range slices.Concat([]int64{max(2*sizesOf(g)[name]+3, 1031)}, awkwardSizes) {
			long, changed := change(pairs, name, size)
			if !changed || steps(long) > smallWork {
				long, changed = change(least, name, size)
			}
			if changed && steps(long) <= smallWork {
				probes = append(probes, long)
				break
			}
		}
	}
	return slices.Compact(probes)
}

func sizesOf(g *graph.Graph) map[string]int64 { return (&Workload{Graph: g}).Problem().Sizes }

// trier tries general kernels on this machine's devices, and simulates those that it has none for. Goroutines may share it.
type trier struct {
	gpu string

	mutex     sync.Mutex
	devices   map[bool]*measure.Device // by whether it is the GPU; nil if there is none
	simulated []string
}

func (t *trier) close() {
	for _, device := range t.devices {
		if device != nil {
			device.Close()
		}
	}
}

func (t *trier) simulatedTargets() []string {
	return slices.Compact(slices.Sorted(slices.Values(t.simulated)))
}

// deviceFor is nil if the target has to be simulated.
func (t *trier) deviceFor(ctx context.Context, target compiler.Target) *measure.Device {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	device, opened := t.devices[target.IsCUDA()]
	if !opened {
		if t.devices == nil {
			t.devices = map[bool]*measure.Device{}
		}
		// Whatever keeps a device from opening, the simulator can stand in for it.
		device, _ = measure.Open(ctx, measure.Options{Device: map[bool]string{false: "cpu", true: t.gpu}[target.IsCUDA()], Cache: measure.Warm})
		t.devices[target.IsCUDA()] = device
	}
	runs := map[string][]string{"avx512": {"avx2", "sse2"}, "avx2": {"sse2"}}
	if device != nil {
		if own := device.Info().Target.Arch; own == target.Arch || slices.Contains(runs[own], target.Arch) {
			return device
		}
	}
	t.simulated = append(t.simulated, target.String())
	return nil
}

// runner runs a general kernel on one case of a probe.
type runner func(probe *graph.Graph, c *verify.Case) ([]*tensor.Tensor, error)

func (t *trier) try(ctx context.Context, c *compiler.Compiler, made *candidate, probes []*graph.Graph) error {
	device := t.deviceFor(ctx, made.program.Target)
	if device == nil {
		return tryProbes(ctx, probes, mostImitatedWork, func(probe *graph.Graph, testCase *verify.Case) ([]*tensor.Tensor, error) {
			return c.SimulateAt(sizesOf(probe), made.schedule, testCase.Inputs, testCase.Key, testCase.Offset)
		})
	}
	binary, err := buildFor(ctx, device, made.program)
	if err != nil {
		return err
	}
	var kernel *measure.Kernel
	var loadedAt *graph.Graph
	unload := func() {
		if kernel != nil {
			kernel.Close()
		}
	}
	defer unload()
	return tryProbes(ctx, probes, 1000*mostImitatedWork, func(probe *graph.Graph, testCase *verify.Case) ([]*tensor.Tensor, error) {
		if kernel == nil || probe != loadedAt && !shapesTellSizes(probe) {
			unload()
			if kernel, err = device.Load(ctx, probe, binary); err != nil {
				return nil, err
			}
			loadedAt = probe
		}
		kernel.Seed(testCase.Key, testCase.Offset)
		inputs := make([]*tensor.Tensor, len(testCase.Inputs))
		for i, input := range testCase.Inputs {
			inputs[i] = input.Clone()
		}
		return kernel.Run(ctx, inputs)
	})
}

// buildFor also builds for an older instruction set than the device's.
func buildFor(ctx context.Context, device *measure.Device, p *compiler.Program) (*measure.Binary, error) {
	if p.Target.Arch == device.Info().Target.Arch {
		return device.Build(ctx, p)
	}
	toolchain, err := measure.NewToolchain(ctx, p.Target, measure.ToolchainOptions{})
	if err != nil {
		return nil, err
	}
	defer toolchain.Close()
	return toolchain.Build(ctx, p)
}

// shapesTellSizes reports whether one loaded kernel can follow its inputs to any probe.
func shapesTellSizes(g *graph.Graph) bool {
	untold := sizesOf(g)
	for _, input := range g.Inputs() {
		for _, extent := range input.Shape() {
			maps.DeleteFunc(untold, func(name string, _ int64) bool { return extent.Kind == graph.SizeRef && extent.Name == name })
		}
	}
	return len(untold) == 0
}

// tryProbes passes over probes that have no usable reference, as when random indices stray at their sizes, but not over all.
func tryProbes(ctx context.Context, probes []*graph.Graph, mostWork float64, run runner) error {
	untried := errors.New("it is too large to check here")
	passed := false
	for _, probe := range probes {
		if steps(probe) > mostWork {
			continue
		}
		cases, err := verify.Cases(ctx, probe, verify.Options{})
		if err != nil {
			untried = fmt.Errorf("it cannot be checked: %w", err)
			continue
		}
		for _, testCase := range cases {
			outputs, err := run(probe, testCase)
			if err := compare(testCase, outputs, err); err != nil {
				return fmt.Errorf("it fails at %s: %w", (&Workload{Graph: probe}).Problem().Settings(), err)
			}
		}
		passed = true
	}
	if !passed {
		return untried
	}
	return nil
}
