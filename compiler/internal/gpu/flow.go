package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// flow knows, for the values of one kernel, on which axes they may differ from
// thread to thread and what they are computed from. It ignores the order of statements.
type flow struct {
	vars    map[*ir.Var]axes
	buffers map[*ir.Buffer]axes     // private ones
	inputs  map[ir.Param][]*ir.Expr // what is assigned to a variable or a private buffer

	recorded, grew bool
}

// analyseFlow takes a launch or a nest of loops with axes.
func analyseFlow(kernel ir.Stmt) *flow {
	f := &flow{vars: map[*ir.Var]axes{}, buffers: map[*ir.Buffer]axes{}, inputs: map[ir.Param][]*ir.Expr{}}
	if launch, ok := kernel.(*ir.Launch); ok {
		for a := range wideAxes(launch).each {
			f.vars[a.Var()] = only(a)
		}
	}
	for f.grew = true; f.grew; f.recorded = true {
		f.grew = false
		f.visit([]ir.Stmt{kernel}, 0)
	}
	return f
}

// varies is the set of axes along which some expression of list may differ.
func (f *flow) varies(list ...*ir.Expr) axes {
	var set axes
	for _, e := range list {
		e.Walk(func(n *ir.Expr) bool {
			set |= f.leaf(n)
			return true
		})
	}
	return set
}

// leaf is what the node e adds to the axes of its operands.
func (f *flow) leaf(e *ir.Expr) axes {
	switch {
	case e.Op == ir.Ref:
		return f.vars[e.Var]
	case e.Op != ir.Load:
		return 0
	case e.Buffer.Memory == ir.Shared:
		return blockAxes
	}
	return f.buffers[e.Buffer]
}

// visit takes in body, which threads that differ on control may enter differently.
func (f *flow) visit(body []ir.Stmt, control axes) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.For:
			inside := control
			if !s.Kind.Parallel() {
				f.vars[s.Var] = f.varies(s.Start)
				inside |= f.varies(s.Start, s.Extent)
			} else if !s.Extent.IsInt(1) {
				f.vars[s.Var] = only(s.Axis)
			}
			f.visit(s.Body, inside)
		case *ir.If:
			inside := control | f.varies(s.Cond)
			f.visit(s.Then, inside)
			f.visit(s.Else, inside)
		case *ir.Block:
			f.visit(s.Body, control)
		case *ir.Launch:
			f.visit(s.Body, control)
		case *ir.Let:
			f.vars[s.Var] = f.varies(s.Value)
			f.record(ir.Param{Var: s.Var}, s.Value)
		case *ir.Shuffle:
			f.vars[s.Var] = f.varies(s.Value)
		case *ir.Intrinsic:
			if len(s.Operands) > 1 {
				f.assign(s.Operands[0], s.Operands[1].Load(), allAxes)
			}
		case *ir.Store:
			f.assign(s.To, s.Value, control|f.varies(s.Value))
		case *ir.AtomicAdd:
			f.assign(s.To, s.Value, control|f.varies(s.Value))
			if s.Old != nil {
				f.vars[s.Old] = allAxes
			}
		case *ir.Collective:
			var over axes
			for _, v := range s.Over {
				over |= f.vars[v]
			}
			for _, part := range s.Parts { // only one block holds the result of a grid reduction
				f.assign(part.To, part.Value, (control|f.varies(part.Value))&^over|over&blockAxes)
			}
		}
	}
}

func (f *flow) assign(to ir.Access, value *ir.Expr, set axes) {
	if !isPrivate(to.Buffer) {
		return
	}
	f.record(ir.Param{Buffer: to.Buffer}, value)
	if set |= f.varies(to.Index...); set&^f.buffers[to.Buffer] != 0 {
		f.buffers[to.Buffer] |= set
		f.grew = true
	}
}

func (f *flow) record(holder ir.Param, value *ir.Expr) {
	if !f.recorded {
		f.inputs[holder] = append(f.inputs[holder], value)
	}
}

// dependsOn reports whether e may be computed from what b holds.
func (f *flow) dependsOn(e *ir.Expr, b *ir.Buffer) bool {
	followed := map[ir.Param]bool{}
	var depends func(*ir.Expr) bool
	depends = func(e *ir.Expr) bool {
		return e.Any(func(n *ir.Expr) bool {
			holder := ir.Param{Buffer: n.Buffer, Var: n.Var}
			if n.Buffer == b || followed[holder] {
				return n.Buffer == b
			}
			followed[holder] = true
			return slices.ContainsFunc(f.inputs[holder], depends)
		})
	}
	return depends(e)
}
