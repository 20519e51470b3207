package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Operand is a value of the first sweep that is worth a copy in shared memory or
// scratch: the tile reuses it, or reads it across its memory order.
type Operand struct {
	Value          *ir.Expr
	AlongX, AlongY bool
	Contiguous     *ir.Var // the axis that its source has unit stride along, or nil
	Switch         Knob
	Source         *ir.Expr   // Value as one masked load, if it is that: see plainLoad
	Turned         []*ir.Expr // in a transpose, a load of each tensor that Value reads along Y
	Weights        *ir.Buffer // the matrix of integers that Value is worked out from, if it is more than a load

	large bool    // see findMatrix
	plain bool    // a tensor as it lies, apart from its type
	along *ir.Var // the axis that a GPU copies along
	run   int64   // the elements of one aligned load along it
}

// Guarded reports whether a condition decides what the operand reads, as padding does.
func (o Operand) Guarded() bool {
	return slices.ContainsFunc(fuse.Loads(o.Value), func(load *ir.Expr) bool { return load.Mask != nil })
}

// isPlainLoad reports whether e is one load, from a place that is known ahead.
func isPlainLoad(e *ir.Expr) bool {
	return e.Op == ir.Load && e.Mask == nil && !e.Args[0].ReadsMemory()
}

func uncast(e *ir.Expr) *ir.Expr {
	if e.Op == ir.Cast {
		return e.Args[0]
	}
	return e
}

// Kept is a value that sweep number From computes and later sweeps need again.
type Kept struct {
	Value *ir.Expr
	From  int
}

// maxCopies bounds the operands and the kept values of a kernel.
const maxCopies = 4

func (p *Plan) findOperands() {
	switch {
	case p.Contraction && p.chunkable():
		p.findReusedOperands()
	case !p.GPU && p.chunkable() && p.Filter == nil:
		p.findCostlyWeights()
	case p.Pointwise():
		p.findTurnedOperands()
	}
	p.Operands = p.Operands[:min(len(p.Operands), maxCopies)]
	p.measureCopies()
}

func (p *Plan) updates(b *ir.Buffer) bool {
	return slices.ContainsFunc(p.traffic, func(a access) bool { return a.store && a.load.Buffer == b })
}

// findReusedOperands takes the largest parts of a contraction that depend on one axis of the tile alone.
func (p *Plan) findReusedOperands() {
	sweep := p.Sweeps[0]
	value := sweep.Reductions[0].Value
	alongX, alongY, alongK := fuse.Users(p.X.Var, value), fuse.Users(p.Y.Var, value), fuse.Users(sweep.Main.Var, value)
	outermost([]*ir.Expr{value}, func(e *ir.Expr) bool {
		if !alongK[e] || alongX[e] == alongY[e] || len(fuse.Loads(e)) == 0 {
			return false
		}
		operand := Operand{Value: e, AlongX: alongX[e], AlongY: alongY[e], Contiguous: p.contiguous(e), Switch: StageX, plain: isPlainLoad(uncast(e))}
		if operand.AlongY {
			operand.Switch = StageY
		}
		p.Operands = append(p.Operands, operand)
		return true
	})
}

// sumsProducts reports whether the kernel is the plain sum of products of its two operands, one along each axis of the tile.
func (p *Plan) sumsProducts() bool {
	if !p.Contraction || len(p.Operands) != 2 {
		return false
	}
	r, a, b := p.Sweeps[0].Reductions[0], p.Operands[0], p.Operands[1]
	return r.Fold == ir.Add && r.Value.Op == ir.Mul && a.AlongX != b.AlongX && slices.Contains(r.Value.Args, a.Value) && slices.Contains(r.Value.Args, b.Value)
}

// findCostlyWeights takes the costly parts of a sum down columns that all lanes share, such as a softmax's weights.
// A copy is filled with vectors along K. Without one, each tile works them out again, one at a time.
func (p *Plan) findCostlyWeights() {
	values := p.Sweeps[0].Values()
	alongX, alongK := fuse.Users(p.X.Var, values...), fuse.Users(p.K().Var, values...)
	costly := fuse.Containing(func(e *ir.Expr) bool { return alongK[e] && fuse.Costly(e) }, values...)
	outermost(values, func(e *ir.Expr) bool {
		found := costly[e] && !alongX[e] && e.Type.Elem.IsFloat() && len(fuse.Loads(e)) > 0
		if found {
			p.Operands = append(p.Operands, Operand{Value: e, AlongY: true, Contiguous: p.K().Var, Switch: StageY})
		}
		return found
	})
}

// contiguous is the unit-stride axis of the heaviest load in e.
func (p *Plan) contiguous(e *ir.Expr) (axis *ir.Var) {
	const longRun = 8
	loads, heaviest, axes := fuse.Loads(e), -1.0, []*ir.Var{p.X.Var, p.K().Var, p.Y.Var}
	if trail := p.Sweeps[0].Trail; len(trail) > 0 && trail[len(trail)-1].Size >= longRun {
		axes = append(axes, trail[len(trail)-1].Var)
	}
	for _, a := range p.traffic {
		for _, v := range axes {
			if a.bytes > heaviest && a.strides[v] == 1 && slices.Contains(loads, a.load) {
				axis, heaviest = v, a.bytes
			}
		}
	}
	return axis
}

// topDown visits the nodes of roots once each, and looks inside those for which enter is true.
func topDown(roots []*ir.Expr, enter func(*ir.Expr) bool) {
	seen := map[*ir.Expr]bool{}
	for _, root := range roots {
		root.Walk(func(e *ir.Expr) bool {
			if seen[e] {
				return false
			}
			seen[e] = true
			return enter(e)
		})
	}
}

// outermost offers the data nodes of roots to take, top down and once each, and does not look inside those that it takes.
func outermost(roots []*ir.Expr, take func(*ir.Expr) bool) {
	topDown(roots, func(e *ir.Expr) bool { return e.Type.Elem != graph.Index && !take(e) && e.Op != ir.Load })
}

// Swept is the axis that kept values lie along.
func (p *Plan) Swept() fuse.Axis {
	if p.Along {
		return p.X
	}
	return p.K()
}

// findKept looks for values that several sweeps over one row, or on a CPU one column, share.
// A CPU has them in its cache anyway, so there only costly arithmetic is worth keeping.
func (p *Plan) findKept() {
	if !p.Along && (p.GPU || !p.reducesColumns()) {
		return
	}
	swept, firstSweep := p.Swept(), map[*ir.Expr]int{}
	for i, sweep := range p.Sweeps {
		if len(sweep.Inner) != 1 || sweep.Main != swept || swept.Extent.Op != ir.Const {
			continue
		}
		values := sweep.Values()
		along := fuse.Users(swept.Var, values...)
		worthwhile := fuse.Containing(func(e *ir.Expr) bool { return along[e] && (fuse.Costly(e) || p.GPU && e.Op == ir.Load) }, values...)
		outermost(values, func(e *ir.Expr) bool {
			from, seen := firstSweep[e]
			if !seen {
				firstSweep[e] = i
			}
			if !seen || !worthwhile[e] {
				return false
			}
			if !slices.Contains(p.Kept, Kept{e, from}) && len(p.Kept) < maxCopies {
				p.Kept = append(p.Kept, Kept{e, from})
			}
			return true
		})
	}
}

// RowInvariants lists the largest float values of a sweep that are worked out from earlier results, and not from its position.
// They read no tensor, so no guard is needed to compute them.
func RowInvariants(s Sweep) (values []*ir.Expr) {
	isInner := func(v *ir.Var) bool {
		return slices.ContainsFunc(s.Inner, func(a fuse.Axis) bool { return a.Var == v })
	}
	varies := fuse.Containing(func(e *ir.Expr) bool { return e.Op == ir.Load && e.Buffer.Memory == ir.Global || isInner(e.Var) }, s.Values()...)
	derived := fuse.Containing(func(e *ir.Expr) bool { return e.Op == ir.Load }, s.Values()...)
	topDown(s.Values(), func(e *ir.Expr) bool { // within indices too, or the test of an argmax would round otherwise than its maximum
		found := !varies[e] && derived[e] && e.Op != ir.Load && e.Type.Elem.IsFloat()
		if found {
			values = append(values, e)
		}
		return !found && e.Op != ir.Load
	})
	return values
}

// Busiest is the number of the sweep with the most arithmetic to hide prefetches behind, and the last sweep where rows overlap.
func (p *Plan) Busiest(c Config) (busiest int) {
	most, sweeps := -1, p.Sweeps
	if p.Overlaps(c) {
		sweeps = sweeps[:p.LastAlong()]
	}
	for i, sweep := range sweeps {
		if p.Online(i-1, c) {
			return i
		}
		cost := 0
		outermost(sweep.Values(), func(e *ir.Expr) bool {
			kept := slices.ContainsFunc(p.Kept, func(k Kept) bool { return k.Value == e && k.From < i })
			if cost++; fuse.Costly(e) && !kept {
				cost += 10
			}
			return kept
		})
		if cost > most && (len(sweep.Inner) > 0 || p.Pointwise()) {
			busiest, most = i, cost
		}
	}
	return busiest
}
