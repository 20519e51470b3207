package rig

import (
	"errors"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure/internal/arena"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/worker"
)

// Module is a program's machine code, which stays in the worker until it is unloaded.
type Module struct {
	worker.Module
	program *compiler.Program
}

// Load returns a module that the worker gets at its first call.
func (r *Rig) Load(program *compiler.Program, code []byte) *Module {
	r.modules++
	return &Module{worker.Module{ID: r.modules, Code: code}, program}
}

// Unload frees a module.
func (r *Rig) Unload(m *Module) { r.client.Unload(m.ID) }

// Instance is a module at certain sizes, with its scratch.
type Instance struct {
	module      *Module
	sizes       map[string]int64
	launches    []compiler.Launch
	scratch     []*Buffer       // the threads' first, on a CPU
	byParam     map[int]*Buffer // by position in Params
	threadBytes int64
}

// Instantiate plans a module's launches and gives it scratch. What the device has
// no room for is a *backend.Fault.
func (r *Rig) Instantiate(m *Module, sizes map[string]int64) (*Instance, error) {
	launches, err := m.program.Plan(sizes)
	if err != nil {
		return nil, backend.Faultf(backend.Unloadable, "%v", err)
	}
	in := &Instance{module: m, sizes: sizes, launches: launches, byParam: map[int]*Buffer{}}
	if err = r.placeScratch(in); err == nil {
		return in, nil
	}
	r.Discard(in)
	if errors.Is(err, arena.ErrTooLarge) {
		err = backend.Faultf(backend.OutOfMemory, "%v", err)
	}
	return nil, err
}

// Discard releases an instance's scratch.
func (r *Rig) Discard(in *Instance) {
	r.Release(in.scratch...)
	in.scratch = nil
}

// scratchGap parts the threads' scratch, as it does in an export. A core prefetches as far as the next page, and would take lines from its neighbour.
const scratchGap = 8192

func (r *Rig) placeScratch(in *Instance) error {
	p := in.module.program
	if r.threads > 0 {
		var each int64
		for _, kernel := range p.Kernels {
			each = max(each, arena.RoundUp(kernel.SharedBytes, 128)) // cache lines are fetched in pairs
		}
		if each > 0 {
			in.threadBytes = each + scratchGap
		}
		b, err := r.Place("the threads' scratch", scratch, (r.threads-1)*in.threadBytes+each, len(p.Params))
		if err != nil {
			return err
		}
		in.scratch = append(in.scratch, b)
	}
	for i, param := range p.Params {
		if param.Role != compiler.RoleScratch {
			continue
		}
		elements, err := param.Elements.Eval(in.sizes)
		if err != nil {
			return err
		}
		b, err := r.Place("scratch "+param.Name, scratch, max(elements, 0)*int64(param.Type.Bytes()), i)
		if err != nil {
			return err
		}
		if param.Zeroed {
			b.kind = zeroedScratch
			clear(b.Data)
		}
		in.scratch, in.byParam[i] = append(in.scratch, b), b
	}
	return nil
}

// poisonScratch makes a read of scratch that this call has not written give NaN.
func (in *Instance) poisonScratch() {
	for _, b := range in.scratch {
		for rest := b.Data; b.kind == scratch && len(rest) > 0; {
			rest = rest[copy(rest, nanGuard):]
		}
	}
}
