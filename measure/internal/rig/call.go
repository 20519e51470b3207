package rig

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure/internal/backend"
)

// Operand is a tensor whose Data is its Buffer's, or a scalar without a Buffer.
type Operand struct {
	*tensor.Tensor
	Buffer *Buffer
	// Original, if set, is copied to Buffer before each timed call.
	Original *Buffer
}

// Arguments are a graph's inputs and outputs, by position, and the state of its random numbers.
type Arguments struct {
	Inputs, Outputs []Operand
	Key, Offset     int64
}

// Call is an instance with its arguments.
type Call struct {
	instance *Instance
	buffers  []*Buffer
	template backend.Call
}

// Bind refuses arguments that the program was not compiled for.
func (in *Instance) Bind(arguments Arguments) (*Call, error) {
	p := in.module.program
	c := &Call{instance: in, buffers: slices.Clone(in.scratch)}
	c.template = backend.Call{Module: in.module.ID, ThreadBytes: in.threadBytes}
	args := make([]backend.Arg, len(p.Params))
	for i, param := range p.Params {
		var err error
		if args[i], err = c.argument(i, arguments); err != nil {
			return nil, fmt.Errorf("the binary was compiled for another problem: its %s %s %w", param.Role, param.Name, err)
		}
	}
	for _, planned := range in.launches {
		launch := backend.Launch{Kernel: planned.Kernel.Name, Grid: planned.Grid, Block: planned.Block}
		if p.Handwritten || planned.Kernel.SharedBytes > compiler.StaticSharedLimit {
			launch.DynamicSharedBytes = planned.Kernel.SharedBytes
		}
		for _, position := range planned.Kernel.Args {
			arg := args[position]
			if iteration, counts := planned.Counters[position]; counts {
				arg.Bits = uint64(iteration)
			}
			launch.Args = append(launch.Args, arg)
		}
		for _, position := range planned.Kernel.Symbols {
			launch.Symbols = append(launch.Symbols, backend.Symbol{
				Name: p.Params[position].Name, Buffer: args[position].Buffer, Optional: slices.Contains(planned.Kernel.Args, position),
			})
		}
		c.template.Launches = append(c.template.Launches, launch)
	}
	return c, nil
}

func (c *Call) argument(position int, arguments Arguments) (backend.Arg, error) {
	switch param := c.instance.module.program.Params[position]; param.Role {
	case compiler.RoleInput, compiler.RoleScalar:
		return c.operand(param, arguments.Inputs)
	case compiler.RoleOutput:
		return c.operand(param, arguments.Outputs)
	case compiler.RoleScratch:
		return c.pass(c.instance.byParam[position]), nil
	case compiler.RoleSize:
		size, err := compiler.Extent{Size: param.Name}.Eval(c.instance.sizes)
		return backend.Arg{Bits: uint64(size)}, err
	case compiler.RoleKey:
		return backend.Arg{Bits: uint64(arguments.Key)}, nil
	case compiler.RoleOffset:
		return backend.Arg{Bits: uint64(arguments.Offset)}, nil
	}
	return backend.Arg{}, nil // a counter, which each launch sets
}

func (c *Call) operand(param compiler.Param, operands []Operand) (backend.Arg, error) {
	if param.Position >= len(operands) || (operands[param.Position].Buffer == nil) != (param.Role == compiler.RoleScalar) {
		return backend.Arg{}, errors.New("has no counterpart")
	}
	o := operands[param.Position]
	if o.Type != param.Type && (o.Buffer != nil || o.Type.Computed() != param.Type) {
		return backend.Arg{}, fmt.Errorf("is %s, not %s", param.Type, o.Type)
	}
	if o.Buffer == nil {
		return backend.Arg{Bits: scalarBits(o.Tensor)}, nil
	}
	elements, err := param.Elements.Eval(c.instance.sizes)
	if err != nil {
		return backend.Arg{}, err
	}
	// A span that was worked out from symbolic sizes means nothing when one of them is 0.
	if given := int64(len(o.Data) / o.Type.Bytes()); given != elements && (given != 0 || param.Elements.Op == "") {
		return backend.Arg{}, fmt.Errorf("has %d elements, not %d", elements, given)
	}
	arg := c.pass(o.Buffer)
	if o.Original != nil {
		c.template.Restores = append(c.template.Restores, backend.Restore{From: c.pass(o.Original).Buffer, To: arg.Buffer})
	}
	return arg, nil
}

func (c *Call) pass(b *Buffer) backend.Arg {
	if !slices.Contains(c.buffers, b) {
		c.buffers = append(c.buffers, b)
	}
	return backend.Arg{IsBuffer: true, Buffer: slices.Index(c.buffers, b)}
}

func scalarBits(t *tensor.Tensor) uint64 {
	if t.Type.Computed() == graph.F32 {
		return uint64(math.Float32bits(float32(t.Float(0))))
	}
	var word [8]byte
	copy(word[:t.Type.Bytes()], t.Data)
	return binary.LittleEndian.Uint64(word[:])
}

func (c *Call) request() *backend.Call {
	request := c.template
	for _, b := range c.buffers {
		request.Buffers = append(request.Buffers, b.describe())
	}
	return &request
}

func (c *Call) inspectGuards() error {
	for _, b := range c.buffers {
		if err := b.checkGuards(); err != nil {
			return err
		}
	}
	return nil
}

// inspect looks for damage after a Run.
func (c *Call) inspect() error {
	for _, b := range c.instance.scratch {
		if b.kind != zeroedScratch {
			continue
		}
		b.resident = true // clearing it again would hide what timed calls leave there
		if bytes.Count(b.Data, []byte{0}) != len(b.Data) {
			return backend.Faultf(backend.Wrong, "the call did not leave %s cleared for the next", b.name)
		}
	}
	return c.inspectGuards()
}
