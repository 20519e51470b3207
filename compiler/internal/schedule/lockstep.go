package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A core overlaps the work of neighbouring vectors only as far as it can look ahead, which is a few dozen instructions.
// These are lengths of chains, in operations that each wait for the one before.
const (
	functionChain = 12 // an exponential, a logarithm or the like
	divisionChain = 4
	roundingChain = 5 // to 16 bits
	// shortestLeg is worth ending before a function, and longestLeg is ended anywhere.
	shortestLeg, longestLeg = 3, 40
)

// Pins lists the values at which the long chains of a sweep are cut into legs. In lockstep, all vectors of a step finish a leg before any starts the next.
func (p *Plan) Pins(sweep Sweep) map[*ir.Expr]bool {
	if p.GPU || p.Contraction {
		return nil
	}
	x := p.X
	if p.Along {
		x = sweep.Main
	}
	values := sweep.Values()
	along, pins, length := fuse.Users(x.Var, values...), map[*ir.Expr]bool{}, map[*ir.Expr]int{}
	// follow is the length of the leg after a step that reads e.
	follow := func(e *ir.Expr, step, longest int) int {
		if length[e] >= shortestLeg && length[e]+step > longest && e.Type.Elem.IsFloat() {
			pins[e] = true
		}
		if pins[e] {
			return step
		}
		return length[e] + step
	}
	ir.WalkShared(func(e *ir.Expr) {
		if !along[e] || e.Op == ir.Load || e.Type == ir.IndexType {
			return
		}
		step, longest := chainOf(e), longestLeg
		if step == functionChain {
			longest = functionChain
		}
		for _, arg := range e.Args {
			length[e] = max(length[e], follow(arg, step, longest))
		}
	}, values...)
	if p.Kernel.WholeRows {
		pinBottlenecks(values, along, pins)
	}
	for _, s := range sweep.Stores {
		if s.To.Buffer.Elem.IsFloat() && s.To.Buffer.Elem.Bytes() == 2 {
			follow(s.Value, roundingChain, functionChain+roundingChain)
		}
	}
	return pins
}

// pinBottlenecks adds what all of a written-out row waits for, such as its mean. Other rows then have work meanwhile.
func pinBottlenecks(values []*ir.Expr, along, pins map[*ir.Expr]bool) {
	const manyUses = 5
	uses := map[*ir.Expr]int{}
	ir.WalkShared(func(e *ir.Expr) {
		for _, arg := range e.Args {
			if uses[arg]++; uses[arg] == manyUses && along[arg] && arg.Op != ir.Load && arg.Type.Elem.IsFloat() {
				pins[arg] = true
			}
		}
	}, values...)
}

func chainOf(e *ir.Expr) int {
	switch {
	case e.Op == ir.Div || e.Op == ir.Sqrt || e.Op == ir.Rsqrt:
		return divisionChain
	case e.Op == ir.RoundBF16:
		return roundingChain
	case fuse.Costly(e) && e.Op != ir.Random:
		return functionChain
	}
	return 1
}

// callsFunctions reports whether the kernel has an exponential, a logarithm or the like.
func (p *Plan) callsFunctions() bool {
	return slices.ContainsFunc(p.Sweeps, func(s Sweep) bool {
		return len(fuse.Containing(func(e *ir.Expr) bool { return chainOf(e) == functionChain }, s.Values()...)) > 0
	})
}

func (p *Plan) hasLongChains() bool {
	return slices.ContainsFunc(p.Sweeps, func(s Sweep) bool { return len(p.Pins(s)) > 0 })
}
