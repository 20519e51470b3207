package kernels

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/tuner"
)

// Kernel is a workload built for one set of sizes. Goroutines may share it, and take turns.
type Kernel struct {
	Schedule space.Schedule
	// Tuned is false if the config lacks these sizes, so that the schedule is borrowed or the default.
	Tuned bool

	workload *tuner.Workload
	device   *measure.Device
	loaded   *measure.Kernel
}

// Load builds a workload, which is a built-in name or a file, with the config's schedule. Sizes and types
// that the options leave open are the config's. Notify is told if the kernel is not the one that was measured.
func Load(ctx context.Context, config *Config, workload string, options Options) (*Kernel, error) {
	loaded, device, err := options.open(ctx, workload, func(w *tuner.Workload) bool { return !config.HasCUDA(w.Graph.Name()) })
	if err != nil {
		return nil, err
	}
	k := &Kernel{device: device}
	if len(loaded) == 1 {
		err = k.build(ctx, config, loaded[0], options.Notify)
	} else {
		err = fmt.Errorf("%s is a whole model: load one of its fusions, as %[1]s/NAME", workload)
	}
	if err != nil {
		device.Close()
		return nil, err
	}
	return k, nil
}

func (k *Kernel) build(ctx context.Context, config *Config, w *tuner.Workload, notify func(string)) error {
	info := k.device.Info()
	configured, err := tuner.Configure(ctx, config, w, tuner.ConfigOptions{Options: compiler.Options{Target: info.Target}, Device: info.Name})
	if err != nil {
		return err
	}
	if len(configured.Warnings) > 0 && notify != nil {
		notify(strings.Join(configured.Warnings, "\n"))
	}
	k.workload, k.Schedule, k.Tuned = configured.Workload, configured.Schedule, configured.Tuned
	program, err := configured.Program()
	if err != nil {
		return err
	}
	binary, err := k.device.Build(ctx, program)
	if err == nil {
		k.loaded, err = k.device.Load(ctx, k.workload.Graph, binary)
	}
	return err
}

// Call takes the inputs by name, with any strides, and returns the outputs by name. A scalar that is
// left out keeps its default. An input that the workload updates is changed in place.
func (k *Kernel) Call(ctx context.Context, inputs Tensors) (Tensors, error) {
	g, names := k.workload.Graph, k.workload.InputNames()
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no input %q, only %s", g.Name(), name, strings.Join(names, ", "))
		}
	}
	var arguments []*Tensor
	for _, input := range g.Inputs() {
		given := inputs[input.Name()]
		if given == nil && input.IsScalar() {
			given = tensor.Of(input.Type(), nil, input.Default())
		}
		arguments = append(arguments, given)
	}
	results, err := k.loaded.Run(ctx, arguments)
	if err != nil {
		return nil, err
	}
	outputs := Tensors{}
	for i, result := range results {
		outputs[g.OutputName(i)] = result
	}
	return outputs, nil
}

// Seed starts the workload's random numbers again. Each call then draws new ones.
func (k *Kernel) Seed(seed int64) { k.loaded.Seed(seed, 0) }

// Close ends the kernel's worker.
func (k *Kernel) Close() {
	k.loaded.Close()
	k.device.Close()
}
