package gpu

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// maskedLaunch replaces the parallel loops of body by hardware indices. The launch
// takes the largest extent on each axis, and a statement is masked wherever it may
// reach less far:
//
//	thread.x i<96 { A[i] = 0 };  thread.x j<40 { B[j] = 0 };  C[0] = 0
//
// becomes, with 96 threads,
//
//	A[tx] = 0;  if tx < 40 { B[tx] = 0 };  if tx < 1 { C[0] = 0 }
func maskedLaunch(body []ir.Stmt, scope *prove.Scope) (*ir.Launch, error) {
	k := &masker{
		scope: scope, values: bindings(body...), launch: &ir.Launch{},
		extents: map[*ir.For]*ir.Expr{}, indices: map[*ir.Var]*ir.Expr{}, local: map[*ir.Var]bool{},
	}
	k.measure(body, 0)
	for i := range ir.Axis(3) {
		k.launch.Grid[i], k.launch.Block[i] = largest(scope, k.wanted[ir.BlockX+i]), largest(scope, k.wanted[ir.ThreadX+i])
	}
	if k.err == nil {
		k.launch.Body = replaceVars(seal(k.list(body, reach{})), k.indices)
	}
	return k.launch, k.err
}

type masker struct {
	verdict
	scope   *prove.Scope
	launch  *ir.Launch
	values  map[*ir.Var]*ir.Expr // of the bindings
	local   map[*ir.Var]bool     // the variables of the loops
	indices map[*ir.Var]*ir.Expr // the hardware index for each parallel loop's variable
	extents map[*ir.For]*ir.Expr // of the parallel loops, in terms of arguments
	wanted  perAxis[[]*ir.Expr]  // every reach that a statement has
}

// reach is the extent of the loop around a statement on each axis, or nil.
type reach = perAxis[*ir.Expr]

// measure gathers the reaches in body, which is under loops on the given axes.
func (k *masker) measure(body []ir.Stmt, under axes) {
	ir.Walk(body, func(s ir.Stmt) bool {
		if to, ok := target(s); ok && !isPrivate(to.Buffer) { // it must run even if a sibling's extent is 0
			for a := range (allAxes &^ under).each {
				k.wanted[a] = append(k.wanted[a], ir.Int(1))
			}
		}
		loop, ok := s.(*ir.For)
		if ok {
			k.local[loop.Var] = true
		}
		if !isParallelLoop(s) {
			return true
		}
		extent := k.scope.Simplify(loop.Extent.Substitute(k.values))
		switch {
		case under.has(loop.Axis):
			k.refuse(describe(s), "a loop around it has the axis %s already", loop.Axis)
		case !k.scope.Simplify(loop.Start.Substitute(k.values)).IsInt(0):
			k.refuse(describe(s), "a parallel loop must start at 0")
		case extent.Any(func(e *ir.Expr) bool { return e.Op == ir.Load || k.local[e.Var] }):
			k.refuse(describe(s), "the extent of a parallel loop may depend only on constants and arguments")
		}
		k.extents[loop], k.indices[loop.Var] = extent, loop.Axis.Var().Ref()
		k.wanted[loop.Axis] = append(k.wanted[loop.Axis], extent)
		k.measure(loop.Body, under|only(loop.Axis))
		return false
	})
}

// largest is the maximum of extents, without those that provably do not decide it; 1 for none.
func largest(scope *prove.Scope, extents []*ir.Expr) *ir.Expr {
	var leaders []*ir.Expr
	for _, e := range extents {
		if !slices.ContainsFunc(leaders, func(leader *ir.Expr) bool { return atMost(scope, e, leader) }) {
			leaders = append(slices.DeleteFunc(leaders, func(leader *ir.Expr) bool { return atMost(scope, leader, e) }), e)
		}
	}
	if len(leaders) == 0 {
		return ir.Int(1)
	}
	result := leaders[0]
	for _, e := range leaders[1:] {
		result = ir.Apply(ir.Max, result, e)
	}
	return result
}

func atMost(scope *prove.Scope, a, b *ir.Expr) bool {
	return ir.Equal(a, b) || scope.Holds(ir.Apply(ir.Le, a, b))
}

// masks is the block mask and then the thread mask for r. With spare set, the
// axes that have no loop are left open, for a value that statements inside such loops use.
func (k *masker) masks(r reach, spare bool) []*ir.Expr {
	var conds []*ir.Expr
	for _, level := range []axes{blockAxes, threadAxes} {
		var terms []*ir.Expr
		for a := range level.each {
			extent := r[a]
			if extent == nil && spare {
				continue
			} else if extent == nil {
				extent = ir.Int(1)
			}
			if !atMost(k.scope, k.launch.Extent(a), extent) {
				terms = append(terms, ir.Apply(ir.Lt, a.Var().Ref(), extent))
			}
		}
		conds = and(conds, ir.All(terms...))
	}
	return conds
}

func (k *masker) list(body []ir.Stmt, r reach) []guarded {
	var items []guarded
	full := k.masks(r, false)
	lastOpen := -1 // the last statement that threads outside the full mask take part in
	for i, s := range body {
		if contains(isParallelLoop, s) || contains(isBarrier, s) {
			lastOpen = i
		}
	}
	for i, s := range body {
		switch s := s.(type) {
		case *ir.Alloc, *ir.Free, *ir.Barrier:
			items = append(items, guarded{stmt: s})
		case *ir.Let:
			if i < lastOpen {
				items = append(items, guarded{k.masks(r, true), s})
			} else {
				items = append(items, guarded{full, s})
			}
		default:
			if i <= lastOpen && (contains(isParallelLoop, s) || contains(isBarrier, s)) {
				items = append(items, k.open(s, r, i == len(body)-1)...)
			} else {
				k.checkGridReductions(s, r)
				items = append(items, guarded{full, s})
			}
		}
	}
	return items
}

// checkGridReductions refuses one in s that a masked block could be the last to arrive at.
func (k *masker) checkGridReductions(s ir.Stmt, r reach) {
	ir.Walk([]ir.Stmt{s}, func(s ir.Stmt) bool {
		if c, ok := s.(*ir.Collective); ok {
			for _, v := range c.Over {
				if a := k.indices[v].Var.Axis; !a.IsThread() && !atMost(k.scope, k.launch.Extent(a), r[a]) {
					k.refuse(describe(c), "a grid reduction must span all the blocks that its launch has on %s", a)
				}
			}
		}
		return true
	})
}

// open masks the statements inside s one by one. The body of a parallel loop takes the loop's place.
func (k *masker) open(s ir.Stmt, r reach, last bool) []guarded {
	if isParallelLoop(s) {
		loop := s.(*ir.For)
		r[loop.Axis] = k.extents[loop]
		items := k.list(loop.Body, r)
		if !last {
			items = append(items, freeShared(items)...)
		}
		return items
	}
	conds := k.masks(r, true)
	s = ir.MapExprs(s, func(e *ir.Expr) *ir.Expr { return readOnlyIf(conds, e) })
	return []guarded{{stmt: ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return seal(k.list(inner, r)) })}}
}

// freeShared ends the lives of the shared buffers in items, which would otherwise outlast their loop.
func freeShared(items []guarded) []guarded {
	var frees []guarded
	for _, item := range items {
		switch s := item.stmt.(type) {
		case *ir.Alloc:
			if s.Buffer.Memory == ir.Shared {
				frees = append(frees, guarded{stmt: &ir.Free{Buffer: s.Buffer}})
			}
		case *ir.Free:
			frees = slices.DeleteFunc(frees, func(f guarded) bool { return f.stmt.(*ir.Free).Buffer == s.Buffer })
		}
	}
	return frees
}
