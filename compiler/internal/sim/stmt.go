package sim

import (
	"math"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// body compiles a statement list, which is a scope.
func (c *compiler) body(list []ir.Stmt) step {
	defer c.releaseTo(c.reserved)
	steps := make([]step, len(list))
	for i, s := range list {
		steps[i] = c.stmt(s)
	}
	for _, s := range list {
		if v := boundBy(s); v != nil {
			delete(c.vars, v)
		} else if alloc, ok := s.(*ir.Alloc); ok {
			delete(c.memories, alloc.Buffer)
		}
	}
	if len(steps) == 1 {
		return steps[0]
	}
	return func(active []int64) {
		for _, run := range steps {
			run(active)
		}
	}
}

// boundBy is the variable that s binds for the rest of its list, or nil.
func boundBy(s ir.Stmt) *ir.Var {
	switch s := s.(type) {
	case *ir.Let:
		return s.Var
	case *ir.AtomicAdd:
		return s.Old
	case *ir.Shuffle:
		return s.Var
	}
	return nil
}

func (c *compiler) stmt(s ir.Stmt) step {
	if v := boundBy(s); v != nil {
		c.declare(v, false)
	}
	defer c.releaseTo(c.reserved)
	switch s := s.(type) {
	case *ir.For:
		return c.loop(s)
	case *ir.If:
		return c.condition(s)
	case *ir.Block:
		return c.body(s.Body)
	case *ir.Let:
		return c.let(s)
	case *ir.Alloc:
		return c.alloc(s)
	case *ir.Free:
		m := c.memory(s.Buffer)
		return func([]int64) { m.freed = true }
	case *ir.Store:
		return c.store(s)
	case *ir.AtomicAdd:
		return c.atomicAdd(s)
	case *ir.Barrier:
		return c.vm.barrier
	case *ir.Fence:
		return c.vm.order.fence
	case *ir.Shuffle:
		return c.shuffle(s)
	case *ir.Intrinsic:
		return c.intrinsic(s)
	case *ir.Prefetch:
		return func([]int64) {}
	case *ir.Call:
		return c.call(s)
	case *ir.Launch:
		return c.launch(s)
	}
	fail(Invalid, "a collective must be lowered before it can run")
	return nil
}

func (c *compiler) let(s *ir.Let) step {
	vm, target, v := c.vm, c.vars[s.Var], c.expr(s.Value)
	target.uniform = target.uniform || v.uniform
	c.vars[s.Var] = target
	return func(active []int64) { target.set(vm, active, v.compact(active)) }
}

// compact evaluates v for every active thread, or just once if it is uniform.
func (v value) compact(active []int64) []word {
	if v.uniform {
		active = active[:1]
	}
	return v.eval(active)
}

func (c *compiler) condition(s *ir.If) step {
	lists := c.reserve()
	cond, then, otherwise := c.expr(s.Cond), c.body(s.Then), c.body(s.Else)
	return func(active []int64) {
		yes, no := partition(active, cond.compact(active), lists)
		if len(yes) > 0 {
			then(yes)
		}
		if len(no) > 0 {
			otherwise(no)
		}
	}
}

func (c *compiler) loop(s *ir.For) step {
	counter, ends, lists := c.reserve(), c.reserve(), c.reserve()
	bounds, uniform := c.operands([]*ir.Expr{s.Start, s.Extent})
	uniform = uniform || c.kernel == nil || c.kernel.singleThread
	c.vars[s.Var] = variable{counter, 1, uniform}
	defer delete(c.vars, s.Var)
	body, vm, narrow := c.body(s.Body), c.vm, c.kernel != nil && c.kernel.Narrow
	end := func(thread, start, extent int64) int64 {
		if narrow && start+extent > math.MaxInt32 {
			vm.overflow(thread, start+extent)
		}
		return start + extent
	}
	if uniform {
		return func(active []int64) {
			start := bounds[0].eval(active[:1])[0]
			stop, current := end(active[0], start, bounds[1].eval(active[:1])[0]), counter.take(1)
			for i := start; i < stop; i++ {
				current[0] = i
				body(active)
			}
		}
	}
	return func(active []int64) {
		starts, extents := bounds[0].eval(active), bounds[1].eval(active)
		current, stop, running := counter.take(vm.threads), ends.take(vm.threads), lists.take(len(active))
		for i, t := range active {
			current[t], stop[t], running[i] = starts[i]-1, end(t, starts[i], extents[i]), t
		}
		for running = advance(running, current, stop); len(running) > 0; running = advance(running, current, stop) {
			body(running)
		}
	}
}

// advance steps each thread's counter, and keeps the threads that have another iteration.
func advance(running []int64, current, stop []word) []int64 {
	kept := running[:0]
	for _, t := range running {
		if current[t]++; current[t] < stop[t] {
			kept = append(kept, t)
		}
	}
	return kept
}

func (c *compiler) call(s *ir.Call) step {
	function, ok := c.vm.Calls[s.Name]
	if !ok || c.kernel != nil {
		fail(Invalid, "the host function %s cannot be called here", s.Name)
	}
	args, _ := c.operands(s.Args)
	var memories []*memory
	for _, b := range s.Buffers {
		memories = append(memories, c.memory(b))
	}
	return func(active []int64) {
		scalars, buffers := make([]Scalar, len(args)), make([][]byte, len(memories))
		for i, arg := range args {
			if w := arg.eval(active)[0]; s.Args[i].Type.Elem.IsFloat() {
				scalars[i].Float = toFloat(w)
			} else {
				scalars[i].Int = w
			}
		}
		for i, m := range memories {
			buffers[i] = m.Data
			for cell := range m.owners {
				m.owners[cell] = m.generation
			}
		}
		function(buffers, scalars)
	}
}
