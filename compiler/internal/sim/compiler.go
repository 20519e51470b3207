package sim

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

// A word is an integer, or the bits of a float64; an f32 is held widened.
type word = int64

func toFloat(w word) float64 { return math.Float64frombits(uint64(w)) }
func toWord(x float64) word  { return word(math.Float64bits(x)) }

// A step runs a statement on the active threads, of which there is at least one, listed in order.
type step func(active []int64)

// A value computes an expression: the lanes of the first active thread, then
// those of the next. The result is for reading, and lasts until its slot is reused.
type value struct {
	eval    func(active []int64) []word
	lanes   int
	uniform bool // the same in all threads, so eval is given just one
}

// A slot is working space that grows to fit the block.
type slot struct{ words []word }

func (s *slot) take(n int) []word {
	if n > len(s.words) {
		s.words = make([]word, n)
	}
	return s.words[:n]
}

// A variable holds its lanes for every thread of the block, or just once if uniform.
type variable struct {
	*slot
	lanes   int
	uniform bool
}

// compiler turns IR into closures. Slots form a stack: what is reserved while a
// statement or an operand is compiled stays apart from everything compiled inside it.
type compiler struct {
	inFragments bool // the accesses are those of a matrix instruction, which takes any number of registers
	vm          *machine
	slots       []*slot
	reserved    int
	vars        map[*ir.Var]variable
	memories    map[*ir.Buffer]*memory
	zeroed      []*memory
	kernel      *kernel // nil on the host
}

func newCompiler(vm *machine) *compiler {
	return &compiler{vm: vm, vars: map[*ir.Var]variable{}, memories: map[*ir.Buffer]*memory{}}
}

func (c *compiler) reserve() *slot {
	if c.reserved == len(c.slots) {
		c.slots = append(c.slots, &slot{})
	}
	c.reserved++
	return c.slots[c.reserved-1]
}

func (c *compiler) releaseTo(reserved int) { c.reserved = reserved }

func (c *compiler) declare(v *ir.Var, uniform bool) variable {
	c.vars[v] = variable{c.reserve(), v.Type.Lanes, uniform || c.kernel == nil}
	return c.vars[v]
}

func (c *compiler) bindParams(params []ir.Param, args Args) {
	for _, p := range params {
		if p.Var == nil {
			continue
		}
		scalar, ok := args.Scalars[p.Var]
		if !ok {
			fail(Invalid, "no value was given for the parameter %s", p.Var.Name)
		}
		c.declare(p.Var, true).take(1)[0] = scalar.word(p.Var.Type.Elem)
	}
	for _, p := range params {
		if p.Buffer != nil {
			c.bindBuffer(p.Buffer, args.Buffers[p.Buffer])
		}
	}
}

func (s Scalar) word(t graph.DType) word {
	if t.IsFloat() {
		return toWord(tensor.Round(t, s.Float))
	}
	return tensor.Wrap(t, s.Int)
}

// set gives the active threads their values.
func (v variable) set(vm *machine, active []int64, values []word) {
	if v.uniform {
		copy(v.take(v.lanes), values)
		return
	}
	scatter(v.take(vm.threads*v.lanes), active, values, v.lanes)
}

func scatter(all []word, active []int64, values []word, lanes int) {
	switch {
	case len(values) == len(all):
		copy(all, values)
	case lanes == 1:
		for i, t := range active {
			all[t] = values[i]
		}
	default:
		for i, t := range active {
			copy(all[int(t)*lanes:], values[i*lanes:(i+1)*lanes])
		}
	}
}

// gather is the part of all that belongs to the active threads.
func gather(all []word, active []int64, lanes int, space *slot) []word {
	if len(active)*lanes == len(all) {
		return all
	}
	out := space.take(len(active) * lanes)
	for i, t := range active {
		for lane := range lanes {
			out[i*lanes+lane] = all[int(t)*lanes+lane]
		}
	}
	return out
}
