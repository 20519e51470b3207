package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// The steps at both ends of a row, or a GPU's warps, take the slow body. Masks alone slow it little, and a filter not at all.
const shortestBent, shortestMasked = 192, 1024

// planInterior is the plan of a stencil whose steps away from the edges have a simpler body of their own. It is nil if too few would.
func (p *Plan) planInterior(k *fuse.Kernel) *Plan {
	if p.Program.Tier < fuse.Sweeps || p.Along || p.Contraction || p.Mask != nil || p.hasWorkers() || p.Normalises() || k.Folded || p.X.Size < shortestBent {
		return nil
	}
	sweep, margins := p.Program.Interior(k)
	if margins == nil {
		return nil
	}
	simpler := *k
	simpler.Phases = append([]*fuse.Phase{sweep}, k.Phases[1:]...)
	inside := analyse(p.Program, &simpler, p.Machine)
	if inside.Along || inside.Contraction || inside.Kernel != &simpler || len(inside.Operands) > 0 || !inside.repaysInterior(k.Phases[0]) ||
		!slices.ContainsFunc(margins, func(m fuse.Margin) bool { return m.Axis == inside.X }) {
		return nil
	}
	inside.Margins, inside.edge, inside.Mask = margins, k.Phases[0], nil
	if inside.worksOnBytes() { // the edges have a 32-bit position for each lane, and more than two registers of those go through memory
		inside.lanes = min(2*p.lanes, usualLanes)
	}
	inside.nodes += dataNodes(inside.edge.Values()...)
	return inside
}

func (p *Plan) repaysInterior(edge *fuse.Phase) bool {
	gathers := slices.ContainsFunc(fuse.Loads(edge.Values()...), func(load *ir.Expr) bool {
		_, _, linear := prove.Linear(load.Access().Offset()).Split(p.X.Var)
		return !linear
	})
	return p.X.Size >= shortestMasked && (gathers || p.Pointwise()) || p.X.Size >= shortestBent && gathers && !p.GPU
}

// AtEdges is the plan of the steps that reach into the Margins. They share nothing among their lanes or rows.
func (p *Plan) AtEdges() *Plan {
	edges := *p
	edges.Sweeps = slices.Clone(p.Sweeps)
	edges.Sweeps[0].Phase = p.edge
	edges.Margins, edges.Filter, edges.slides, edges.loadSlides = nil, nil, nil, nil
	return &edges
}
