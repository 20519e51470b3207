package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Name gives each parallel loop an axis, counting from the inside, so that the
// innermost thread loop runs along x. Variables have identity, so the axis holds
// for every use of the loop's variable and for no other of the same spelling.
//
// A loop that asks for an axis gets a loop inside it for each inner axis that it
// lacks. That loop has extent 1, unless it fills registers that all threads read:
//
//	thread.y r<8 { Y[r] = 0 }   becomes   thread.y r<8 { thread.x _<1 { Y[r] = 0 } }
//
// It assumes a nest that passed Validate, with its buffers placed.
func Name(m *ir.Module) (*ir.Module, error) {
	var n namer
	return n.result(m, mapOutermost(m.Body, isKernel, func(kernel ir.Stmt) ir.Stmt {
		n.added = map[*ir.Var]bool{}
		named := ir.Rewrite([]ir.Stmt{kernel}, n.name)
		if len(n.added) > 0 && n.err == nil {
			named = n.widen(named)
		}
		return named[0]
	}))
}

type namer struct {
	verdict
	added map[*ir.Var]bool // the variables of loops that stand for a lacking axis
}

// name takes a loop whose inner loops have their axes.
func (n *namer) name(s ir.Stmt) []ir.Stmt {
	if !isParallelLoop(s) {
		return []ir.Stmt{s}
	}
	loop := *s.(*ir.For)
	axis := axisByDepth(&loop)
	if loop.Kind != ir.LaneLoop && loop.Axis.IsThread() == axis.IsThread() {
		for ; axis < loop.Axis; axis++ {
			v := ir.NewVar("_", ir.IndexType)
			n.added[v] = true
			loop.Body = []ir.Stmt{&ir.For{Var: v, Start: ir.Int(0), Extent: ir.Int(1), Kind: loop.Kind, Axis: axis, Body: loop.Body}}
		}
	}
	switch {
	case axis > ir.ThreadZ || axis.IsThread() == (loop.Kind == ir.BlockLoop):
		n.refuse(describe(s), "no axis is left for it, as a loop inside it asks for z")
		return []ir.Stmt{s}
	case loop.Axis != ir.NoAxis && loop.Axis != axis:
		n.refuse(describe(s), "it asks for %s, but its place in the nest makes it %s", loop.Axis, axis)
	}
	loop.Axis = axis
	return []ir.Stmt{&loop}
}

// axisByDepth is the axis next outside those of the loops of the same kind in loop.
func axisByDepth(loop *ir.For) ir.Axis {
	axis := ir.ThreadX
	if loop.Kind == ir.BlockLoop {
		axis = ir.BlockX
	}
	ir.Walk(loop.Body, func(s ir.Stmt) bool {
		if inner, ok := s.(*ir.For); ok && inner.Kind.Parallel() && (inner.Kind == ir.BlockLoop) == (loop.Kind == ir.BlockLoop) {
			axis = max(axis, inner.Axis+1)
		}
		return true
	})
	return axis
}

// widen gives an added thread loop that writes only registers the extent of the loops that read them.
func (n *namer) widen(kernel []ir.Stmt) []ir.Stmt {
	values := bindings(kernel...)
	return ir.Rewrite(kernel, func(s ir.Stmt) []ir.Stmt {
		loop, ok := s.(*ir.For)
		if !ok || !n.added[loop.Var] || !loop.Axis.IsThread() {
			return []ir.Stmt{s}
		}
		written := ir.Written(loop.Body)
		for b := range written {
			if !isPrivate(b) {
				return []ir.Stmt{s}
			}
		}
		extents := []*ir.Expr{loop.Extent}
		ir.Walk(kernel, func(s ir.Stmt) bool {
			if reader, ok := s.(*ir.For); ok && reader.Axis == loop.Axis && readsAny(reader.Body, written) {
				extents = append(extents, reader.Extent.Substitute(values))
			}
			return true
		})
		wide := *loop
		wide.Extent = largest(nil, extents)
		return []ir.Stmt{&wide}
	})
}

func readsAny(body []ir.Stmt, buffers map[*ir.Buffer]bool) bool {
	found := false
	ir.WalkExprs(body, func(e *ir.Expr) bool {
		found = found || buffers[e.Buffer]
		return !found
	})
	return found
}
