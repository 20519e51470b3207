package sim

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

func (c *compiler) load(a ir.Access, out *slot) value {
	if a.Buffer.Memory == ir.Register {
		return c.loadRegister(a, out)
	}
	s := c.site(a, reads)
	return value{lanes: a.Lanes, eval: func(active []int64) []word {
		positions := s.touch(active)
		result := out.take(len(positions))
		s.read(result, positions)
		return result
	}}
}

func (c *compiler) stored(to ir.Access, e *ir.Expr) value {
	if want := (ir.Type{Elem: to.Buffer.Elem.Computed(), Lanes: to.Lanes}); e.Type != want {
		fail(Invalid, "%d lanes of %s are stored to %d lanes of %s, which holds %s",
			e.Type.Lanes, e.Type.Elem, to.Lanes, to.Buffer.Name, to.Buffer.Elem)
	}
	return c.perThread(e)
}

func (c *compiler) store(store *ir.Store) step {
	v := c.stored(store.To, store.Value)
	if store.To.Buffer.Memory == ir.Register {
		return c.storeRegister(store.To, v)
	}
	s := c.site(store.To, writes)
	s.aligned = s.aligned || store.Streaming && !store.To.Scattered()
	return func(active []int64) {
		values := v.eval(active)
		s.write(s.touch(active), values)
	}
}

func (c *compiler) atomicAdd(atomic *ir.AtomicAdd) step {
	if atomic.To.Lanes != 1 || atomic.To.Mask != nil || atomic.To.Buffer.Memory == ir.Register {
		fail(Invalid, "an atomic addition to %s must be to one element of memory, with no mask", atomic.To.Buffer.Name)
	}
	vm, target := c.vm, c.vars[atomic.Old]
	v, s := c.stored(atomic.To, atomic.Value), c.site(atomic.To, adds)
	add, work := binaryLoop(ir.Add, atomic.Value.Type.Elem), c.reserve()
	return func(active []int64) {
		values, positions := v.eval(active), s.touch(active)
		space := work.take(2*len(active) + 1)
		old, turns, sum := space[:len(active)], space[len(active):2*len(active)], space[2*len(active):]
		for i := range turns {
			turns[i] = int64(i)
		}
		vm.permute(turns)
		for _, i := range turns {
			s.read(old[i:], positions[i:i+1])
			add(sum, old[i:], values[i:])
			s.write(positions[i:i+1], sum)
			if vm.launch != nil && s.buffer.Memory == ir.Global {
				vm.order.atomic(location{s.memory, positions[i]}, active[i], atomic.Old != nil)
			}
		}
		if atomic.Old != nil {
			target.set(vm, active, old)
		}
	}
}

func (c *compiler) register(a ir.Access) *memory {
	m := c.memory(a.Buffer)
	if len(a.Index) > 0 || a.Mask != nil || a.Lanes != a.Buffer.Lanes || m.perThread != (c.kernel != nil) {
		fail(Invalid, "the register %s must be accessed whole, by the thread that has it", a.Buffer.Name)
	}
	return m
}

func (c *compiler) loadRegister(a ir.Access, out *slot) value {
	vm, m := c.vm, c.register(a)
	return value{lanes: a.Lanes, eval: func(active []int64) []word {
		for _, t := range active {
			if m.owners[t] != m.generation {
				fail(Uninitialised, "%s reads the register %s before setting it", vm.who(t), m.buffer.Name)
			}
		}
		return gather(m.words, active, a.Lanes, out)
	}}
}

func (c *compiler) storeRegister(a ir.Access, v value) step {
	m := c.register(a)
	return func(active []int64) {
		values := v.eval(active)
		if m.Type == graph.F16 || m.Type == graph.BF16 {
			values = slices.Clone(values)
			for i, w := range values {
				values[i] = toWord(tensor.Round(m.Type, toFloat(w)))
			}
		}
		scatter(m.words, active, values, a.Lanes)
		for _, t := range active {
			m.owners[t] = m.generation
		}
	}
}
