package measure

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure/internal/rig"
)

// Kernel runs a binary on the caller's tensors. Goroutines may share it, and take turns.
type Kernel struct {
	device  *Device
	graph   *graph.Graph
	program *compiler.Program

	mutex       sync.Mutex
	rig         *rig.Rig // nil once closed
	module      *rig.Module
	key, offset int64
}

// Load prepares a binary of a graph to be run. It does not take the device's lock.
func (d *Device) Load(ctx context.Context, g *graph.Graph, b *Binary) (*Kernel, error) {
	if err := d.accept(b); err != nil {
		return nil, err
	}
	r, err := rig.New(d.config)
	if err != nil {
		return nil, err
	}
	if err := r.Restart(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return &Kernel{device: d, graph: g, program: b.Program, rig: r, module: r.Load(b.Program, b.Code)}, nil
}

// Seed sets the state of the random numbers, which starts at 0 and 0. Each Run advances the offset by one.
func (k *Kernel) Seed(key, offset int64) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.key, k.offset = key, offset
}

// Close ends the kernel's worker.
func (k *Kernel) Close() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.rig != nil {
		k.rig.Close()
	}
	k.rig = nil
}

// Run takes the graph's inputs, in order and with any strides, and returns its outputs.
// Symbolic sizes follow the inputs' shapes. An input that the graph updates is
// changed in place, and is that output. Wrong inputs are refused before any launch.
func (k *Kernel) Run(ctx context.Context, inputs []*Tensor) (outputs []*Tensor, err error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.rig == nil {
		return nil, errClosed
	}
	g, err := rig.Fit(k.graph, k.program, inputs)
	if err != nil {
		return nil, err
	}
	arguments := rig.Arguments{Key: k.key, Offset: k.offset}
	placed, err := k.place(g, inputs, &arguments)
	defer k.rig.Release(placed...)
	if err == nil {
		err = k.call(ctx, g, arguments)
	}
	if err != nil {
		return nil, err
	}
	k.offset++
	for position, output := range arguments.Outputs {
		if input, aliased := g.AliasedInput(position); aliased {
			copyElements(inputs[input], output.Tensor)
			outputs = append(outputs, inputs[input])
		} else {
			outputs = append(outputs, output.Clone())
		}
	}
	return outputs, nil
}

// place fills arguments, and returns the buffers that it took, even with an error.
func (k *Kernel) place(g *graph.Graph, inputs []*Tensor, arguments *rig.Arguments) (placed []*rig.Buffer, err error) {
	for position, given := range inputs {
		input := rig.Operand{Tensor: given}
		if !g.Inputs()[position].IsScalar() {
			if given, err = tensor.Conform(g, g.Inputs()[position], given); err != nil {
				return placed, err
			}
			if input, err = k.rig.PlaceInput(g, position, rig.Variable); err != nil {
				return placed, err
			}
			placed = append(placed, input.Buffer)
			copy(input.Data, given.Data)
		}
		arguments.Inputs = append(arguments.Inputs, input)
	}
	for position := range g.Outputs() {
		if input, aliased := g.AliasedInput(position); aliased {
			arguments.Outputs = append(arguments.Outputs, arguments.Inputs[input])
			continue
		}
		output, err := k.rig.PlaceOutput(g, position)
		if err != nil {
			return placed, err
		}
		clear(output.Data)
		placed, arguments.Outputs = append(placed, output.Buffer), append(arguments.Outputs, output)
	}
	return placed, nil
}

func (k *Kernel) call(ctx context.Context, g *graph.Graph, arguments rig.Arguments) error {
	instance, err := k.rig.Instantiate(k.module, rig.Sizes(g))
	if err != nil {
		return err
	}
	defer k.rig.Discard(instance)
	call, err := instance.Bind(arguments)
	if err != nil {
		return err
	}
	return k.device.taking(ctx, 1, func() error {
		_, err := k.rig.Run(ctx, call, math.MaxInt64)
		return err
	})
}

// copyElements copies between tensors of one type and shape, and leaves the gaps between elements alone.
func copyElements(to, from *Tensor) {
	size := int64(to.Type.Bytes())
	if slices.Equal(to.Strides, from.Strides) && to.IsRowMajor() {
		copy(to.Data, from.Data[:from.Len()*size])
		return
	}
	for i, offset := range from.Offsets() {
		copy(to.Data[to.Offset(i)*size:], from.Data[offset*size:][:size])
	}
}
