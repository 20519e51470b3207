package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// rowState is a row's maximum or total, as a stage that has it at each element of a running softmax's results.
type rowState struct {
	*running
	written *ir.Expr // the load of the reduction that it stands in for
	offered *stage
}

// replace gives the contractions their running softmaxes, and has other stages take the rows' maxima and totals from those.
func (in *inliner) replace(stages []*stage, found []*running) {
	states := map[*stage][]rowState{} // by the reduction
	for _, m := range found {
		s := m.stage
		s.softmax, s.value = in.newSoftmax(m), in.intern(ir.Apply(ir.Mul, m.weight, m.values))
		if in.program.AsWritten() || m.ownTop != nil {
			continue
		}
		offer := func(written *ir.Expr, local *ir.Buffer) {
			offered := &stage{name: local.Name, kept: s.kept, value: in.intern(s.result.At(refsOf(s.kept)...).Load()), local: local}
			offered.result = ir.NewBuffer(local.Name, local.Elem, ir.Global, extentsOf(s.kept)...)
			in.byResult[offered.result] = offered
			reduction := in.byResult[written.Buffer]
			states[reduction] = append(states[reduction], rowState{m, written, offered})
		}
		if m.top != nil {
			offer(m.top, s.softmax.Top)
		}
		if m.total != nil {
			offer(m.total, s.softmax.Total)
		}
	}
	for _, s := range stages {
		// Each part of a running softmax has its own axes, and so must find its own elements.
		redirect := func(root *ir.Expr) *ir.Expr { return in.takingStates(states, s, root) }
		s.value, s.softmax = redirect(s.value), s.softmax.mapped(redirect)
	}
}

// takingStates is an expression of reader, with states in place of the reductions that they can stand in for.
func (in *inliner) takingStates(states map[*stage][]rowState, reader *stage, root *ir.Expr) *ir.Expr {
	swaps, loads := map[*ir.Expr]*ir.Expr{}, Loads(root)
	for _, load := range loads {
		for _, state := range states[in.byResult[load.Buffer]] {
			if index := in.elementFor(state, load, reader, loads); index != nil {
				from := state.offered.result.At(index...)
				from.Mask = load.Mask
				swaps[load] = in.intern(from.Load())
			}
		}
	}
	if len(swaps) == 0 {
		return root
	}
	return in.swapping(swaps)(root)
}

// elementFor is the index of a result in the row that load reads, or nil. It is one that reader needs anyway, among its loads,
// so that it can be an epilogue. An output can also wait for the row's first: nothing reads an output, so that makes no cycle.
func (in *inliner) elementFor(state rowState, load *ir.Expr, reader *stage, loads []*ir.Expr) []*ir.Expr {
	kept := state.stage.kept
	for _, result := range loads {
		if result.Buffer == state.stage.result && result.Mask == nil &&
			in.substitute(state.written, kept, result.Args, slices.Concat(reader.kept, reader.reduced)) == load {
			return result.Args
		}
	}
	if reader.output == nil {
		return nil
	}
	var index []*ir.Expr
	named := 0
	for _, axis := range kept {
		at := slices.Index(state.written.Args, in.intern(axis.Var.Ref()))
		switch {
		case at >= 0 && ir.Equal(axis.Extent, load.Buffer.Shape[at]):
			index, named = append(index, load.Args[at]), named+1
		case at < 0 && axis.Extent.Op == ir.Const: // a row of symbolic length may have no first
			index = append(index, ir.Int(0))
		default:
			return nil
		}
	}
	if named < len(load.Args) {
		return nil
	}
	return index
}
