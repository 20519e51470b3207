package compiler

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/gpu"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/passes"
	"github.com/autotune/autotune/compiler/internal/registerize"
)

// pass is one step from loop nests to printable kernels.
type pass struct {
	name      string
	cpu, cuda bool
	run       func(*ir.Module, Target) (*ir.Module, error)
}

// passTable lists every pass, in order.
var passTable = []pass{
	{"validate", false, true, onModule(gpu.Validate)},
	{"place", false, true, onModule(gpu.Place)},
	{"name", false, true, onModule(gpu.Name)},
	{"crosstalk", false, true, onModule(gpu.CrossTalk)},
	{"predicates", false, true, onModule(gpu.Predicates)},
	{"launches", false, true, launches},
	{"tasks", true, false, onBody(passes.Tasks)},
	{"atomics", false, true, onModule(gpu.Atomics)},
	{"collectives", false, true, onModule(gpu.Collectives)},
	{"layout", true, true, layout},
	{"barriers", false, true, onModule(gpu.Barriers)},
	{"roundings", true, true, onBody(passes.Roundings)},
	{"gates", true, false, onBody(passes.Gates)},
	{"flatten", true, true, onBody(passes.Flatten)},
	{"guards", true, true, onBody(passes.Simplify)},
	{"seams", true, false, onBody(passes.Seams)},
	{"unroll", true, true, onBody(passes.Unroll, passes.Simplify)},
	{"vectorize", true, false, onBody(passes.Vectorize)},
	{"widen", false, true, onBody(passes.Widen)},
	{"simplify", true, true, onBody(passes.Simplify)},
	{"join", false, true, onBody(passes.Join)},
	{"interleave", true, false, onBody(passes.Interleave)},
	{"squares", true, false, onBody(passes.Squares)},
	{"lockstep", true, false, onBody(passes.Lockstep)},
	{registerizeKnob, true, true, onModule(registerize.Run)},
	{"dead code", true, true, onBody(passes.RemoveDead)},
	{"picks", true, false, picks},
	{"draws", true, false, draws},
	{"narrow", true, true, onBody(passes.Narrow)},
	{"nearby", true, false, nearby},
	{"kernel names", true, true, nameKernels},
}

func onModule(f func(*ir.Module) (*ir.Module, error)) func(*ir.Module, Target) (*ir.Module, error) {
	return func(m *ir.Module, _ Target) (*ir.Module, error) { return f(m) }
}

func onBody(steps ...func([]ir.Stmt) []ir.Stmt) func(*ir.Module, Target) (*ir.Module, error) {
	return func(m *ir.Module, _ Target) (*ir.Module, error) {
		next := *m
		for _, step := range steps {
			next.Body = step(next.Body)
		}
		return &next, nil
	}
}

func launches(m *ir.Module, t Target) (*ir.Module, error) {
	return gpu.Launches(m, gpu.Limits{Threads: int64(t.MaxThreads), Block: t.MaxBlock, Grid: t.MaxGrid})
}

func layout(m *ir.Module, t Target) (*ir.Module, error) {
	const cacheLine = 64
	if t.IsCUDA() {
		return gpu.Layout(m, gpu.Alignment, t.MaxSharedBytes)
	}
	return gpu.Layout(m, cacheLine, t.MaxSharedBytes)
}

func draws(m *ir.Module, t Target) (*ir.Module, error) {
	return onBody(func(body []ir.Stmt) []ir.Stmt { return passes.Draws(body, vectorUnits[t.Arch].bytes/4) })(m, t)
}

// picks needs an instruction that permutes a whole vector by the lanes of another.
func picks(m *ir.Module, t Target) (*ir.Module, error) {
	lanes := vectorUnits[t.Arch].bytes / 4
	if lanes < 8 {
		return m, nil
	}
	return onBody(func(body []ir.Stmt) []ir.Stmt { return passes.Picks(body, lanes) })(m, t)
}

// nearby needs such an instruction too. It picks from up to eight vectors, or four where each takes its own.
func nearby(m *ir.Module, t Target) (*ir.Module, error) {
	unit := vectorUnits[t.Arch].bytes
	longest := func(elem graph.DType, lanes int) int {
		if lanes < 8 || lanes*max(elem.Bytes(), 4) != unit || elem == graph.Bool {
			return 0
		}
		return unit / 8 * unit / elem.Bytes()
	}
	return onBody(func(body []ir.Stmt) []ir.Stmt { return passes.Nearby(body, longest) })(m, t)
}

func nameKernels(m *ir.Module, t Target) (*ir.Module, error) {
	count := 0
	return onBody(func(body []ir.Stmt) []ir.Stmt {
		return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
			if launch, ok := s.(*ir.Launch); ok {
				named := *launch
				named.Name = emit.Identifier(m.Name) + "_kernel"
				if count++; count > 1 {
					named.Name += fmt.Sprint(count)
				}
				s = &named
			}
			return []ir.Stmt{s}
		})
	})(m, t)
}

// runPasses takes the module that build makes through the table.
func runPasses(t Target, registerizing bool, build func() *ir.Module, observe func(string, *ir.Module) error) (m *ir.Module, err error) {
	first := pass{"loops", true, true, func(*ir.Module, Target) (*ir.Module, error) { return build(), nil }}
	for _, p := range append([]pass{first}, passTable...) {
		if t.IsCUDA() && !p.cuda || !t.IsCUDA() && !p.cpu || p.name == registerizeKnob && !registerizing {
			continue
		}
		if m, err = p.guarded(m, t); err == nil && observe != nil {
			err = observe(p.name, m)
		}
		if refusal := (*gpu.RefusalError)(nil); errors.As(err, &refusal) {
			return nil, &IllegalError{refusal.Error()}
		} else if err != nil {
			return nil, fmt.Errorf("compiler bug in step %q: %w", p.name, err)
		}
	}
	return m, nil
}

// guarded turns a panic into an error, so that a bug costs one schedule and not a night's run.
func (p pass) guarded(m *ir.Module, t Target) (_ *ir.Module, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v\n%s", r, debug.Stack())
		}
	}()
	return p.run(m, t)
}
