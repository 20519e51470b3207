package gpu

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Collectives spells out reductions and broadcasts with shuffles, shared memory,
// barriers and global partial results. All threads enter each of them: one that a
// condition or a mask leaves out brings the identity.
//
// A reduction whose result is broadcast leaves it in every thread at no further
// barrier, so the broadcast is a copy. It assumes launches that went through Predicates.
func Collectives(m *ir.Module) (*ir.Module, error) {
	var v verdict
	var workspace []ir.Stmt
	body := mapKernels(m, func(l *ir.Launch) []ir.Stmt {
		if !contains(isCollective, l) {
			return l.Body
		}
		x := &expander{verdict: &v, params: m.Params, launch: l, flow: analyseFlow(l), flags: map[*ir.Buffer]bool{}}
		c := converger{&v, x.flow, x.expand}
		body := ir.Rewrite(c.list(l.Body, nil), x.clearFlag)
		workspace = append(workspace, x.workspace...)
		return append(x.scratch, body...)
	})
	return v.result(m, append(workspace, body...))
}

func isCollective(s ir.Stmt) bool {
	_, ok := s.(*ir.Collective)
	return ok
}

// expander spells out the collectives of one launch.
type expander struct {
	*verdict
	params []ir.Param
	launch *ir.Launch
	flow   *flow
	flags  map[*ir.Buffer]bool // those of the grid reductions

	// Scratch lives for the whole launch: reusing its few bytes would cost barriers.
	scratch, workspace []ir.Stmt
}

// clearFlag makes a flag false even in a block that never comes to its reduction.
func (x *expander) clearFlag(s ir.Stmt) []ir.Stmt {
	if alloc, ok := s.(*ir.Alloc); ok && x.flags[alloc.Buffer] {
		return []ir.Stmt{s, &ir.Store{To: alloc.Buffer.At(), Value: ir.False}}
	}
	return []ir.Stmt{s}
}

func (x *expander) expand(c *ir.Collective, conds []*ir.Expr) ir.Stmt {
	over := hardwareAxes(c.Over)
	if slices.ContainsFunc(x.launch.Block[:], func(extent *ir.Expr) bool { return extent.Op != ir.Const }) {
		x.refuse(describe(c), "a collective needs a constant number of threads")
		return c
	}
	// A condition that tells apart the threads of one team only decides who brings data.
	var ofTeam []*ir.Expr
	for _, cond := range ir.Conjuncts(ir.All(conds...)) {
		if x.flow.varies(cond)&over == 0 {
			ofTeam = append(ofTeam, cond)
		}
	}
	deliver := func(results []*ir.Expr) []ir.Stmt {
		var stores []ir.Stmt
		for i, result := range results {
			to := c.Parts[i].To
			stores = append(stores, &ir.Store{To: to, Value: ir.Convert(to.Buffer.Elem.Computed(), result)})
		}
		return when(ir.All(ofTeam...), stores...)
	}
	t := newTeam(x, c, over&threadAxes)
	var out code
	switch {
	case isBroadcast(c) && x.heldByAll(c, over):
		out.add(deliver(out.bind(t.parts, t.offered(ofTeam)))...)
	case isBroadcast(c):
		out.add(deliver(t.broadcast(&out, t.offered(and(conds, isZero(t.rank)))))...)
	case over&blockAxes == 0:
		out.add(deliver(t.reduce(&out, t.offered(conds), t.resultForAll))...)
	default:
		flag := c.Parts[len(c.Parts)-1]
		if flag.Fold != ir.Max || !ir.Equal(flag.Value, ir.True) {
			x.fail(fmt.Errorf("gpu: the grid %s has no flag, so Predicates has not run", describe(c)))
			return c
		}
		t.parts, x.flags[flag.To.Buffer] = t.parts[:len(t.parts)-1], true
		t.reduceGrid(&out, over&blockAxes, t.offered(conds), flag.To, deliver)
	}
	return &ir.Block{Body: out}
}

// heldByAll reports whether each thread has in its registers what the broadcast c would bring it.
func (x *expander) heldByAll(c *ir.Collective, over axes) bool {
	return !slices.ContainsFunc(c.Parts, func(part ir.Part) bool {
		return x.flow.varies(part.Value)&over != 0 ||
			part.Value.Any(func(e *ir.Expr) bool { return e.Op == ir.Load && !isPrivate(e.Buffer) })
	})
}

// isBroadcastLater reports whether a broadcast may use a result of the reduction c.
func (x *expander) isBroadcastLater(c *ir.Collective) bool {
	return contains(func(s ir.Stmt) bool {
		later, ok := s.(*ir.Collective)
		return ok && isBroadcast(later) && slices.ContainsFunc(later.Parts, func(use ir.Part) bool {
			return slices.ContainsFunc(c.Parts, func(part ir.Part) bool {
				return use.Value.Any(func(e *ir.Expr) bool { return e.Buffer == part.To.Buffer })
			})
		})
	}, x.launch)
}
