package sim

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// expr compiles e, and leaves one slot reserved for its result. The slots above
// that one are its working space, so values are evaluated in the order they were compiled.
func (c *compiler) expr(e *ir.Expr) value {
	out := c.reserve()
	defer c.releaseTo(c.reserved)
	v := c.operation(e, out)
	if e.Type.Elem == graph.Index && c.kernel != nil && c.kernel.Narrow && !knownNarrow(e) {
		return c.within32Bits(v)
	}
	return v
}

// knownNarrow reports whether e fits in 32 bits whenever its operands do.
func knownNarrow(e *ir.Expr) bool {
	switch e.Op {
	case ir.Const:
		return e.Int == int64(int32(e.Int))
	case ir.Ref:
		return e.Var.Axis.IsThread()
	}
	return e.Op == ir.Quot || e.Op == ir.Rem || e.Op == ir.Min || e.Op == ir.Max || e.Op == ir.Select
}

func (c *compiler) within32Bits(v value) value {
	eval, lanes, vm := v.eval, v.lanes, c.vm
	v.eval = func(active []int64) []word {
		values := eval(active)
		for i, n := range values {
			if n < math.MinInt32 || n > math.MaxInt32 {
				vm.overflow(active[i/lanes], n)
			}
		}
		return values
	}
	return v
}

func (vm *machine) overflow(thread, n int64) {
	fail(Overflow, "%s computes the index %d, but the launch has 32-bit indices", vm.who(thread), n)
}

// perThread compiles e to give a result for each active thread, even if they are all alike.
func (c *compiler) perThread(e *ir.Expr) value {
	space := c.reserve()
	return c.spread(c.expr(e), space)
}

func (c *compiler) spread(v value, space *slot) value {
	if !v.uniform || c.kernel == nil || c.kernel.singleThread {
		return v
	}
	eval, lanes := v.eval, v.lanes
	return value{lanes: lanes, eval: func(active []int64) []word {
		one, out := eval(active[:1]), space.take(len(active)*lanes)
		for filled := copy(out, one); filled < len(out); filled *= 2 {
			copy(out[filled:], out[:filled])
		}
		return out
	}}
}

// operands compiles a list so that either all its values are uniform, or all are given per thread.
func (c *compiler) operands(list []*ir.Expr) (values []value, uniform bool) {
	values, uniform = make([]value, len(list)), true
	spaces := make([]*slot, len(list))
	for i, e := range list {
		spaces[i] = c.reserve()
		values[i] = c.expr(e)
		uniform = uniform && values[i].uniform
	}
	if !uniform {
		for i, v := range values {
			values[i] = c.spread(v, spaces[i])
		}
	}
	return values, uniform
}

func (c *compiler) operation(e *ir.Expr, out *slot) value {
	switch e.Op {
	case ir.Const:
		constant := []word{Scalar{e.Int, e.Float}.word(e.Type.Elem)}
		return value{func([]int64) []word { return constant }, 1, true}
	case ir.Ref:
		return c.ref(e.Var, out)
	case ir.Load:
		return c.load(e.Access(), out)
	case ir.Select:
		if e.Args[0].Type.Lanes == 1 {
			return c.branch(e, out)
		}
	}
	args, uniform := c.operands(e.Args)
	v := value{lanes: e.Type.Lanes, uniform: uniform}
	if e.Op == ir.Select || e.Op >= ir.Random {
		v.eval = acrossLanes(e, args, out)
		return v
	}
	if slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Type.Lanes != v.lanes || arg.Type != e.Args[0].Type }) {
		fail(Invalid, "the operands of operation %d differ in type or lanes", e.Op)
	}
	if len(args) == 1 {
		a, apply := args[0].eval, unaryLoop(e)
		v.eval = func(active []int64) []word {
			x := a(active)
			result := out.take(len(x))
			apply(result, x)
			return result
		}
	} else {
		v.eval = c.binary(e, args[0].eval, args[1].eval, out)
	}
	return v
}

func (c *compiler) binary(e *ir.Expr, a, b func([]int64) []word, out *slot) func([]int64) []word {
	if e.Op == ir.Quot || e.Op == ir.Rem {
		return c.division(e, a, b, out)
	}
	apply := binaryLoop(e.Op, e.Args[0].Type.Elem)
	return func(active []int64) []word {
		x, y := a(active), b(active)
		result := out.take(len(x))
		apply(result, x, y)
		return result
	}
}

func (c *compiler) division(e *ir.Expr, a, b func([]int64) []word, out *slot) func([]int64) []word {
	vm, lanes, quotient := c.vm, e.Type.Lanes, e.Op == ir.Quot
	return func(active []int64) []word {
		x, y := a(active), b(active)
		result := out.take(len(x))
		for i, dividend := range x {
			switch divisor := y[i]; {
			case dividend < 0 || divisor <= 0:
				fail(BadDivision, "%s divides %d by %d, where the dividend must be >= 0 and the divisor > 0",
					vm.who(active[i/lanes]), dividend, divisor)
			case quotient:
				result[i] = word(uint64(dividend) / uint64(divisor))
			default:
				result[i] = word(uint64(dividend) % uint64(divisor))
			}
		}
		return result
	}
}

func (c *compiler) ref(v *ir.Var, out *slot) value {
	bound, ok := c.vars[v]
	if !ok {
		fail(Invalid, "the variable %s is used outside its scope", v.Name)
	}
	vm, space, lanes := c.vm, bound.slot, bound.lanes
	if bound.uniform {
		return value{func([]int64) []word { return space.words[:lanes] }, lanes, true}
	}
	return value{lanes: lanes, eval: func(active []int64) []word {
		return gather(space.words[:vm.threads*lanes], active, lanes, out)
	}}
}

// branch compiles a Select in which each thread evaluates only the arm that it chooses.
func (c *compiler) branch(e *ir.Expr, out *slot) value {
	lanes, lists := e.Type.Lanes, c.reserve()
	args, uniform := c.operands(e.Args)
	return value{lanes: lanes, uniform: uniform, eval: func(active []int64) []word {
		chosen := args[0].eval(active)
		yes, no := partition(active, chosen, lists)
		result := out.take(len(active) * lanes)
		for arm, threads := range [2][]int64{no, yes} {
			if len(threads) == 0 {
				continue
			}
			values := args[2-arm].eval(threads)
			if len(threads) == len(active) {
				copy(result, values)
				break
			}
			for i, choice := range chosen {
				if choice == word(arm) {
					values = values[copy(result[i*lanes:(i+1)*lanes], values):]
				}
			}
		}
		return result
	}}
}

// partition splits the active threads by their conditions.
func partition(active []int64, conditions []word, space *slot) (yes, no []int64) {
	count := 0
	for _, holds := range conditions {
		count += int(holds)
	}
	switch count {
	case 0:
		return nil, active
	case len(conditions):
		return active, nil
	}
	lists := space.take(len(active))
	yes, no = lists[:0], lists[count:count]
	for i, t := range active {
		if conditions[i] != 0 {
			yes = append(yes, t)
		} else {
			no = append(no, t)
		}
	}
	return yes, no
}
