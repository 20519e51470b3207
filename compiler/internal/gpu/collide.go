package gpu

import (
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// collider answers whether two different threads of a kernel can touch one element.
type collider struct {
	launch  *ir.Launch // nil while the kernel still has its parallel loops
	flow    *flow
	written map[*ir.Buffer]bool
}

func newCollider(kernel ir.Stmt) *collider {
	k := &collider{flow: analyseFlow(kernel), written: ir.Written([]ir.Stmt{kernel})}
	if launch, ok := kernel.(*ir.Launch); ok && !contains(isParallelLoop, launch) {
		k.launch = launch
	}
	return k
}

// mayCollide reports whether a thread at a and one at b, which differ on some axis
// of apart, may touch the same element of their buffer. They are in one block unless
// apart has block axes, and in the same iteration of the loops around common.
func (k *collider) mayCollide(a, b site, common *point, apart axes) bool {
	p := &pairing{collider: k, common: common, separate: threadAxes, origins: map[*ir.Var]*ir.Expr{}}
	if apart&blockAxes != 0 {
		p.separate = allAxes
	}
	first, second := p.newThread(a.at), p.newThread(b.at)
	p.threads = [2]*thread{first, second}
	var equations []equation
	if a.Lanes == 1 && b.Lanes == 1 {
		for d := range a.Index {
			left, right := first.sees(a.Index[d]), second.sees(b.Index[d])
			if p.scope.Distinct(left, right) {
				return false
			}
			equations = append(equations, equation{left, right})
		}
	}
	same := p.solve(equations)
	for axis := range apart.each {
		if !same.has(axis.Var().Ref()) && !p.scope.Equal(first.index[axis], second.index[axis]) {
			return true
		}
	}
	return false
}

// pairing is what is known of two threads at once. Each has its own copy of the
// variables that may differ between them.
type pairing struct {
	*collider
	common   *point
	separate axes // on which the two may differ
	threads  [2]*thread
	scope    *prove.Scope
	origins  map[*ir.Var]*ir.Expr // what each copy stands for
}

// thread is one of a pairing.
type thread struct {
	*pairing
	values map[*ir.Var]*ir.Expr
	index  perAxis[*ir.Expr]
}

func (p *pairing) newThread(at *point) *thread {
	t := &thread{pairing: p, values: map[*ir.Var]*ir.Expr{}}
	for a := range allAxes.each {
		t.index[a] = ir.Int(0)
		if p.launch != nil {
			t.runAlong(a, a.Var(), p.launch.Extent(a))
		}
	}
	together := p.common != nil
	for _, step := range at.chain() {
		t.take(step, together)
		together = together && step != p.common
	}
	return t
}

// take learns from one step of the way; together says that both threads took it at the same time.
func (t *thread) take(step *point, together bool) {
	agree := func(v *ir.Var) bool { return together && t.flow.vars[v]&t.separate == 0 }
	switch loop := step.loop; {
	case step.cond != nil:
		t.scope = t.scope.Assume(t.sees(step.cond))
	case step.value != nil && !step.value.ReadsMemory() && !step.bound.Type.Elem.IsFloat():
		t.values[step.bound] = t.sees(step.value)
	case loop == nil && agree(step.bound):
		t.forget(step.bound)
	case loop == nil:
		t.values[step.bound] = t.unknown(step.bound.Type)
	case loop.Kind.Parallel():
		t.runAlong(loop.Axis, loop.Var, t.sees(loop.Extent))
	default:
		v := loop.Var
		if !agree(v) {
			v = t.copyOf(v)
			t.values[loop.Var] = v.Ref()
		}
		t.scope = t.scope.WithRange(v, t.sees(loop.Start), t.sees(loop.Extent))
	}
}

// runAlong makes v the thread's index on a.
func (t *thread) runAlong(a ir.Axis, v *ir.Var, extent *ir.Expr) {
	if !extent.IsInt(1) {
		index := a.Var()
		if t.separate.has(a) {
			index = t.copyOf(index)
		}
		t.scope = t.scope.WithRange(index, ir.Int(0), extent)
		t.index[a] = index.Ref()
	}
	t.values[v] = t.index[a]
}

func (p *pairing) copyOf(v *ir.Var) *ir.Var {
	copied := ir.NewVar(v.Name, v.Type)
	p.origins[copied] = v.Ref()
	return copied
}

// forget keeps the prover from taking v for a size, which is never negative.
func (p *pairing) forget(v *ir.Var) {
	const beyondAnyIndex = 1 << 48
	if v.Type == ir.IndexType {
		p.scope = p.scope.WithRange(v, ir.Int(-beyondAnyIndex), ir.Int(2*beyondAnyIndex))
	}
}

func (p *pairing) unknown(t ir.Type) *ir.Expr {
	v := ir.NewVar("unknown", t)
	p.forget(v)
	return v.Ref()
}

// sees is e in the thread's own variables. What it loads from a buffer that changes is unknown.
func (t *thread) sees(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(n *ir.Expr) *ir.Expr {
		if value, ok := t.values[n.Var]; ok {
			return value
		}
		if n.Op == ir.Load && t.written[n.Buffer] {
			return t.unknown(n.Type)
		}
		return n
	})
}
