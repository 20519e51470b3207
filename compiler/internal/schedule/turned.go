package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// storedAcross is the axis that a pointwise kernel stores along, if its heavier loads lie along another. Only
// loads can be turned in a tile, so the lanes must follow the stores, however few bytes those are.
func (p *Plan) storedAcross(read fuse.Axis) (stored fuse.Axis, ok bool) {
	if p.Program.Tier < fuse.Turns || !p.Pointwise() || read.Size <= fuse.MostChannels || p.storedAlong(read) {
		return stored, false
	}
	at := slices.IndexFunc(p.Kernel.Outer, func(axis fuse.Axis) bool {
		return axis.Size > fuse.MostChannels && p.storedAlong(axis) &&
			slices.ContainsFunc(p.traffic, func(a access) bool { return a.liesAlong(read, axis) })
	})
	if at < 0 {
		return stored, false
	}
	return p.Kernel.Outer[at], true
}

// liesAlong reports whether whole vectors along one axis serve a, where it would be gathered across the other.
func (a access) liesAlong(along, across fuse.Axis) bool {
	const far = 16
	step, jump := a.strides[along.Var], a.strides[across.Var]
	return step == 1 && jump > 1 || step > 1 && step <= fuse.MostChannels && jump >= far && along.Size >= far
}

// isTurned reports whether a is a load of a pointwise kernel that lies along Y, and that a copy can turn.
func (p *Plan) isTurned(a access) bool {
	if p.Program.Tier >= fuse.Turns && a.liesAlong(p.Y, p.X) && p.Y.Size > fuse.MostChannels {
		return p.mayReadAhead(a)
	}
	down := a.strides[p.Y.Var]
	alongY := down == 1 || p.Kernel.Folded && p.Program.Tier >= fuse.Sweeps && down > 1 && down <= fuse.MostChannels
	return alongY && a.strides[p.X.Var] > down && p.mayReadAhead(a) && !a.load.Args[0].ReadsMemory()
}

func (p *Plan) mayReadAhead(a access) bool {
	return !a.store && !slices.ContainsFunc(fuse.Loads(a.load), func(load *ir.Expr) bool { return p.updates(load.Buffer) })
}

// findTurnedOperands takes the loads that lie along Y. What is made from several of them is turned in their place.
func (p *Plan) findTurnedOperands() {
	var turned []*ir.Expr
	for _, a := range p.traffic {
		if p.isTurned(a) {
			turned = append(turned, a.load)
		}
	}
	values := turned
	if p.Program.Tier >= fuse.Turns && turned != nil {
		values = p.madeFrom(turned)
	}
	for _, value := range values {
		operand := Operand{Value: value, AlongX: true, AlongY: true, Contiguous: p.Y.Var, Switch: StageX}
		for _, load := range fuse.Loads(value) {
			if slices.Contains(turned, load) && !slices.ContainsFunc(operand.Turned, func(e *ir.Expr) bool { return e.Buffer == load.Buffer }) {
				operand.Turned = append(operand.Turned, load)
			}
		}
		p.Operands = append(p.Operands, operand)
	}
}

// madeFrom lists the largest values that can be worked out along Y from a turned load and another, or random numbers; and the loads that are needed besides.
func (p *Plan) madeFrom(turned []*ir.Expr) (values []*ir.Expr) {
	roots := p.Sweeps[0].Values()
	alongX := fuse.Containing(func(e *ir.Expr) bool {
		if e.Op == ir.Random {
			return p.Program.Stride(e.Args[2], p.Y.Var) > 1
		}
		return e.Op == ir.Load && !slices.Contains(turned, e) &&
			!slices.ContainsFunc(p.traffic, func(a access) bool { return a.load == e && a.strides[p.Y.Var] <= 1 && p.mayReadAhead(a) })
	}, roots...)
	combines := func(e *ir.Expr) bool {
		if e.Type == ir.IndexType || alongX[e] {
			return false
		}
		loads := slices.DeleteFunc(fuse.Loads(e), func(load *ir.Expr) bool { return !slices.Contains(turned, load) })
		return len(loads) > 1 || len(loads) == 1 && fuse.Draws(e)
	}
	seen := map[*ir.Expr]bool{}
	for _, root := range roots {
		root.Walk(func(e *ir.Expr) bool {
			if seen[e] {
				return false
			}
			seen[e] = true
			if slices.Contains(turned, e) || combines(e) {
				values = append(values, e)
				return false
			}
			return true
		})
	}
	return values
}

// Foreseen is the Turned loads that can be prefetched. An index that data gives cannot be read past the end.
func (o Operand) Foreseen() []*ir.Expr {
	return slices.DeleteFunc(slices.Clone(o.Turned), func(load *ir.Expr) bool { return load.Args[0].ReadsMemory() })
}
