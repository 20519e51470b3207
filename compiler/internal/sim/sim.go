// Package sim runs the loop IR without a device, and reports what a device would
// let pass in silence: stray and misaligned accesses, reads of what was never
// written, races, divergent barriers and overflowing 32-bit indices.
//
// A module is compiled to closures. Blocks run one after another. The threads of
// a block advance together, a statement at a time, and a branch narrows the list
// of those that are active; so a barrier is only a check that all are there. That
// order cannot hide a race, because races are found from a record of who touched
// each element and when, not from the values. Statements outside a launch run as
// one thread, with every kind of loop run serially.
package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Args gives a value to each parameter of a module. Buffers are updated in place.
type Args struct {
	Buffers map[*ir.Buffer][]byte
	Scalars map[*ir.Var]Scalar
}

// Scalar is Float for a float type, else Int.
type Scalar struct {
	Int   int64
	Float float64
}

// Options adjust a run.
type Options struct {
	// CUDA enforces its rules for vector accesses, and counts memory traffic.
	CUDA bool
	// Seed, unless 0, shuffles the order of blocks and of atomic additions.
	Seed uint64
	// Repeat is how many more times to run, on the original arguments and the used temporaries.
	Repeat int
	// Trace is told of every element that is accessed, but for registers.
	Trace func(Access)
	// Calls are the host functions, by name.
	Calls map[string]func(buffers [][]byte, args []Scalar)
}

// Access is one element read or written. An atomic addition does both.
type Access struct {
	Buffer        *ir.Buffer
	Offset        int64
	Write         bool
	Block, Thread int64 // counted with x fastest
}

// Kind is a class of fault.
type Kind string

// The kinds of fault.
const (
	OutOfBounds      Kind = "out of bounds"
	Misaligned       Kind = "misaligned access"
	Uninitialised    Kind = "uninitialised read"
	NotCleared       Kind = "workspace not cleared"
	Race             Kind = "race"
	DivergentBarrier Kind = "divergent barrier"
	BadShuffle       Kind = "bad shuffle"
	BadDivision      Kind = "bad division"
	Overflow         Kind = "index overflow"
	Invalid          Kind = "invalid program"
)

// Fault is the error of a run.
type Fault struct {
	Kind    Kind
	Message string
}

func (f *Fault) Error() string { return string(f.Kind) + ": " + f.Message }

// fail unwinds to Run.
func fail(kind Kind, format string, args ...any) {
	panic(&Fault{kind, fmt.Sprintf(format, args...)})
}

// machine is the state of a run.
type machine struct {
	Options
	stats Stats
	rng   *rand.Rand // nil keeps the natural order

	launch      *ir.Launch // nil on the host
	grid, shape [3]int64
	block       int64
	threads     int

	generation        uint32 // counts executed allocations
	order             ordering
	copies, products  queue
	fences, published []uint32 // each thread's count of PublishTiles, now and at the last barrier
}

// hostThread is the list of active threads outside a launch.
var hostThread = []int64{0}

// Run executes m and stops at its first fault. The Stats are those of one pass over m.
func Run(m *ir.Module, args Args, options Options) (stats Stats, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Fault:
			err = r
		default:
			panic(r)
		}
	}()
	vm := &machine{Options: options, threads: 1}
	if options.Seed != 0 {
		vm.rng = rand.New(rand.NewPCG(options.Seed, 0))
	}
	c := newCompiler(vm)
	c.bindParams(m.Params, args)
	body := c.body(m.Body)
	originals := map[*ir.Buffer][]byte{}
	if options.Repeat > 0 {
		for b := range ir.Written(m.Body) {
			originals[b] = slices.Clone(args.Buffers[b])
		}
	}
	for range options.Repeat + 1 {
		for b, original := range originals {
			copy(args.Buffers[b], original)
		}
		vm.stats = Stats{}
		body(hostThread)
		for _, zeroed := range c.zeroed {
			zeroed.checkCleared()
		}
	}
	return vm.stats, nil
}

// who names a thread of the running block.
func (vm *machine) who(thread int64) string {
	if vm.launch == nil {
		return "the host"
	}
	return vm.threadOf(thread, vm.block) + " in " + vm.launch.Name
}

func (vm *machine) threadOf(thread, block int64) string {
	name := "several threads"
	if thread != several {
		name = "thread " + formatPlace(thread, vm.shape)
	}
	return name + " of block " + formatPlace(block, vm.grid)
}

func formatPlace(n int64, extents [3]int64) string {
	if extents[1] == 1 && extents[2] == 1 {
		return fmt.Sprint(n)
	}
	p := place(n, extents)
	return fmt.Sprintf("(%d, %d, %d)", p[0], p[1], p[2])
}

func place(n int64, extents [3]int64) [3]int64 {
	return [3]int64{n % extents[0], n / extents[0] % extents[1], n / extents[0] / extents[1]}
}
