package compiler

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

// assembler describes a lowered module as a Program.
type assembler struct {
	module    *ir.Module
	program   *Program
	positions map[ir.Param]int
	err       error
}

// assemble prints m, and describes how to call it.
func (c *Compiler) assemble(m *ir.Module) (*Program, error) {
	a := &assembler{module: m, program: &Program{Target: c.target, Deterministic: deterministic(m)}, positions: map[ir.Param]int{}}
	if c.target.IsCUDA() {
		a.program.Source, a.err = emit.CUDA(m)
		for b := range ir.IntrinsicOperands(m.Body) {
			if b.Swizzled {
				a.program.Options = []string{"--gpu-architecture=sm_90a"}
			}
		}
	} else {
		a.program.Source, a.err = emit.C(m, c.target.Arch)
	}
	for _, p := range m.Params {
		a.declare(p, c.describe(p))
	}
	if a.program.Steps = a.steps(m.Body); a.err != nil {
		return nil, a.err
	}
	return a.program, nil
}

func (c *Compiler) describe(p ir.Param) Param {
	input, output := slices.Index(c.fused.Inputs, p), slices.Index(c.fused.Outputs, p.Buffer)
	switch {
	case input >= 0 && p.Var != nil:
		return Param{Role: RoleScalar, Position: input}
	case input >= 0:
		return Param{Role: RoleInput, Position: input, Written: output >= 0}
	case output >= 0:
		return Param{Role: RoleOutput, Position: output, Written: true}
	case p.Var == c.fused.Key:
		return Param{Role: RoleKey}
	case p.Var == c.fused.Offset:
		return Param{Role: RoleOffset}
	}
	return Param{Role: RoleSize}
}

func (a *assembler) declare(p ir.Param, described Param) int {
	if p.Buffer != nil {
		described.Name, described.Type, described.Elements = p.Buffer.Name, p.Buffer.Elem, a.extent(p.Buffer.Len())
	} else if described.Name, described.Type = p.Var.Name, p.Var.Type.Elem; described.Type == graph.Index {
		described.Type = graph.I64
	}
	if described.Role == RoleCounter {
		described.Name += fmt.Sprint("#", len(a.program.Params)) // extents find it by name, among the sizes
	}
	a.positions[p], a.program.Params = len(a.program.Params), append(a.program.Params, described)
	return a.positions[p]
}

func (a *assembler) steps(body []ir.Stmt) (steps []Step) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Alloc:
			a.declare(ir.Param{Buffer: s.Buffer}, Param{Role: RoleScratch, Written: true, Zeroed: s.Buffer.Zeroed})
		case *ir.Block:
			steps = append(steps, a.steps(s.Body)...)
		case *ir.For:
			step := Step{Count: a.extent(s.Extent), Counter: a.declare(ir.Param{Var: s.Var}, Param{Role: RoleCounter})}
			if step.Body = a.steps(s.Body); step.Body != nil {
				steps = append(steps, step)
			}
		case *ir.Launch:
			steps = append(steps, Step{Kernel: len(a.program.Kernels)})
			a.program.Kernels = append(a.program.Kernels, a.kernel(s))
		}
	}
	return steps
}

func (a *assembler) kernel(l *ir.Launch) Kernel {
	k := Kernel{Name: l.Name, SharedBytes: l.SharedBytes}
	for _, p := range a.module.Arguments(l) {
		k.Args = append(k.Args, a.positions[p])
	}
	for i := range 3 {
		k.Grid[i], k.Block[i] = a.extent(l.Grid[i]), a.extent(l.Block[i])
	}
	return k
}

func (a *assembler) extent(e *ir.Expr) Extent {
	if position, declared := a.positions[ir.Param{Var: e.Var}]; declared {
		return Extent{Size: a.program.Params[position].Name}
	}
	if e.Op == ir.Ref {
		return Extent{Size: e.Var.Name}
	}
	if n, ok := e.ConstInt(); ok {
		return Extent{Value: n}
	}
	for spelling, op := range extentOps {
		if op == e.Op {
			return Extent{Op: spelling, Args: []Extent{a.extent(e.Args[0]), a.extent(e.Args[1])}}
		}
	}
	a.err = fmt.Errorf("the extent %s is more than arithmetic on sizes: use only + - * // %%, minimum and maximum in shapes", irtext.PrintExpr(e))
	return Extent{}
}

// deterministic reports whether m adds no floats in an order that the hardware picks.
func deterministic(m *ir.Module) bool {
	fixed := true
	ir.Walk(m.Body, func(s ir.Stmt) bool {
		if atomic, ok := s.(*ir.AtomicAdd); ok && atomic.Old == nil && atomic.Value.Type.Elem.IsFloat() {
			fixed = false
		}
		return fixed
	})
	return fixed
}
