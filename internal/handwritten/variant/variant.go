// Package variant makes a program of each schedule of a handwritten kernel: the knobs as macros,
// the user's text, and on the CPU a function that calls the kernel as the runtime expects.
package variant

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/space"
)

// Maker does for a handwritten kernel what a compiler does for a graph. Goroutines may share it.
type Maker struct {
	kernel *handwritten.Kernel
	// template is what all programs share.
	template compiler.Program
}

// unordered finds the usual ways to add in an order that can differ between runs.
var unordered = regexp.MustCompile(`\batomic[A-Z_]\w*\s*\(|\b(atom|red)\.(global|shared|add)|\bomp\b.*\b(atomic|reduction|critical)\b`)

// New refuses a target that the kernel is not written for.
func New(k *handwritten.Kernel, options compiler.Options) (*Maker, error) {
	target, deterministic := options.Target, !unordered.MatchString(k.Source)
	switch {
	case k.IsCUDA() && !target.IsCUDA():
		return nil, fmt.Errorf("%s is a CUDA kernel, which cannot run on the CPU: use a GPU (`autotune doctor` shows what is missing), "+
			"or compile and check it without one by --target cuda:sm_90", k.Name)
	case !k.IsCUDA() && target.IsCUDA():
		return nil, fmt.Errorf("%s is a C kernel, which cannot run on a GPU: choose the cpu", k.Name)
	case options.Symbolic:
		return nil, fmt.Errorf("%s is handwritten, so its launch is worked out for fixed sizes: leave out --symbolic", k.Name)
	case options.Deterministic && !deterministic:
		return nil, fmt.Errorf("%s has atomics or a parallel reduction, so its results may differ between runs: leave out --deterministic", k.File)
	}
	m := &Maker{kernel: k, template: compiler.Program{
		Target: target, Steps: []compiler.Step{{}}, Kernels: []compiler.Kernel{{}},
		Deterministic: deterministic, Handwritten: true, Options: k.Options,
	}}
	m.declareParams()
	if !k.IsCUDA() {
		// Hidden, a function called step or index is the user's own and not the C library's.
		m.template.Options = slices.Concat([]string{"-fvisibility=hidden"}, k.Options)
	}
	if k.Language == "c++" {
		m.template.Options = append(m.template.Options, "-xc++", "-lstdc++")
	}
	return m, nil
}

func (m *Maker) declareParams() {
	call := &m.template.Kernels[0]
	for _, a := range m.kernel.Arguments {
		position := slices.IndexFunc(m.template.Params, func(p compiler.Param) bool { return p.Name == a.Name })
		if position < 0 {
			position, m.template.Params = len(m.template.Params), append(m.template.Params, m.param(a.Name))
		}
		if a.Passed {
			call.Args = append(call.Args, position)
		}
		if a.Symbol {
			call.Symbols = append(call.Symbols, position)
		}
	}
}

func (m *Maker) param(name string) compiler.Param {
	g := m.kernel.Graph
	array := func(role compiler.Role, position int, v *graph.Value, written bool) compiler.Param {
		elements := tensor.Span(tensor.Extents(g, v.Shape()), tensor.Extents(g, v.Strides()))
		return compiler.Param{Name: name, Role: role, Type: v.Type(), Position: position, Elements: compiler.Extent{Value: elements}, Written: written}
	}
	if input := m.kernel.Input(name); input != nil {
		position := slices.Index(g.Inputs(), input)
		if input.IsScalar() {
			return compiler.Param{Name: name, Role: compiler.RoleScalar, Type: input.Type(), Position: position}
		}
		return array(compiler.RoleInput, position, input, m.kernel.IsWritten(input))
	}
	for position, output := range g.Outputs() {
		if g.OutputName(position) == name {
			return array(compiler.RoleOutput, position, output, true)
		}
	}
	return compiler.Param{Name: name, Role: compiler.RoleSize, Type: graph.I64}
}

// Space holds the declared schedules.
func (m *Maker) Space() *space.Space { return m.kernel.Space }

// Default is the valid schedule nearest to the declared defaults.
func (m *Maker) Default() space.Schedule { return maps.Clone(m.kernel.Default) }

// Work counts each array once, and one that is updated twice.
func (m *Maker) Work() (w compiler.Work) {
	for _, p := range m.template.Params {
		bytes := p.Elements.Value * int64(p.Type.Bytes())
		if w.Bytes += bytes; p.Written && p.Role == compiler.RoleInput && !m.kernel.Expectations[p.Name].WriteOnly {
			w.Bytes += bytes
		}
	}
	return w
}

// Complete gives the knobs that a schedule leaves out their defaults. Values need not be
// listed ones, but they must meet the constraints.
func (m *Maker) Complete(partial space.Schedule) (space.Schedule, error) {
	within := m.Space()
	given, err := within.Resolve(partial)
	schedule := m.Default()
	maps.Copy(schedule, given)
	// All lists grow before any is judged, as one new value may need another.
	for _, knob := range within.Knobs() {
		if err == nil && !slices.Contains(knob.Values, schedule[knob.Name]) {
			within, err = within.Narrow(knob.Name, append(knob.Values, schedule[knob.Name]))
		}
	}
	if err == nil {
		err = within.Check(schedule)
	}
	if err != nil {
		return nil, &compiler.IllegalError{Reason: err.Error()}
	}
	return schedule, nil
}

// Lower writes one schedule's program.
func (m *Maker) Lower(partial space.Schedule) (*compiler.Program, error) {
	schedule, err := m.Complete(partial)
	if err != nil {
		return nil, err
	}
	p, err := m.write(schedule)
	if err == nil {
		_, err = p.Plan(nil)
	}
	if err != nil {
		return nil, &compiler.IllegalError{Reason: err.Error()}
	}
	return p, nil
}

func (m *Maker) write(schedule space.Schedule) (*compiler.Program, error) {
	geometry, err := m.kernel.Geometry(schedule)
	if err != nil {
		return nil, err
	}
	macros, err := m.macros(schedule, geometry)
	if err != nil {
		return nil, err
	}
	p, call := m.template, m.template.Kernels[0]
	for axis := range 3 {
		call.Grid[axis].Value, call.Block[axis].Value = geometry.Grid[axis], geometry.Block[axis]
	}
	call.Name, call.SharedBytes = expand(m.kernel.Name, macros), geometry.SharedBytes
	if p.Source = m.define(macros); !m.kernel.IsCUDA() {
		p.Source, call.Name = p.Source+m.entry(), entryName
	}
	p.Kernels = []compiler.Kernel{call}
	return &p, nil
}
