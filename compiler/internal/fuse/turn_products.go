package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A product's tile has no use for the axis that a tensor lies along if that is its batch, as in einsum("bix,iox->box").
// It would take a cache line for each element, so such an operand is transposed first, and such a result afterwards.

// spacedOut is the stride from which that pays.
const spacedOut = 8

// turnProduct gives the kernels to run before and after the contraction k, and has k use their temporaries.
func (in *inliner) turnProduct(k *Kernel) (before, after []*Kernel) {
	if in.program.Tier < Sweeps || !k.isOneReduction() {
		return nil, nil
	}
	r, inner := k.Phases[0].Reductions[0], k.Phases[0].Inner
	var batch, tiled []Axis
	stored := k.Phases[1].Stores[0].To.Index[0]
	for _, a := range in.inMemoryOrder(k.Outer, stored) {
		if slices.ContainsFunc(k.Outer, func(b Axis) bool { return Crossed(r.Value, inner, a.Var, b.Var) }) {
			tiled = append(tiled, a)
		} else {
			batch = append(batch, a)
		}
	}
	if before = in.turnFew(k, batch, tiled); before != nil {
		return before, nil
	}
	// The lanes take the last axis of the result, unless that is very short.
	long := slices.DeleteFunc(slices.Clone(tiled), func(a Axis) bool { return a.Size < 4 })
	if len(long) == 0 {
		return nil, nil
	}
	x := long[len(long)-1]
	if Points(k.Outer) >= leastTurned && in.liesAcross(stored, long) {
		x = slices.MaxFunc(long, func(a, b Axis) int { return int(min(a.Size, 64) - min(b.Size, 64)) })
		to := in.copyAlong("unturned", r.Result.Elem, slices.Concat(batch, Without(tiled, x), []Axis{x}))
		after = append(after, in.epilogueFrom(k, to, in.inMemoryOrder(k.Outer, stored)))
	}
	turned, axes := map[*ir.Expr]*ir.Expr{}, slices.Concat(batch, Without(tiled, x), inner, []Axis{x})
	for _, load := range Loads(r.Value) {
		own := UsedBy(load, axes)
		useful := slices.Concat(inner, tiled)
		if slices.Contains(own, x) {
			useful = append(slices.Clone(inner), x)
		}
		if in.mayTurn(load, own, axes) && len(UsedBy(load, inner)) > 0 && in.liesAcross(load.Args[0], UsedBy(load, useful)) && !in.liesAcross(load.Args[0], own) {
			var transpose *Kernel
			transpose, turned[load] = in.turn(load, own)
			before = append(before, transpose)
		}
	}
	if len(before)+len(after) > 0 {
		in.program.Shortcuts["transpose"] = true
		in.swapIn(k, turned)
	}
	return before, after
}

// epilogueFrom has the contraction k store its bare sums, and gives a kernel over axes that does the rest with them.
func (in *inliner) epilogueFrom(k *Kernel, sums ir.Access, axes []Axis) *Kernel {
	result := k.Phases[0].Reductions[0].Result
	replace := Replacing(result, sums.Load())
	epilogue := k.Phases[1].Map(func(e *ir.Expr) *ir.Expr { return in.intern(replace(e)) })
	k.Phases[1] = &Phase{Stores: []Store{{To: sums, Value: in.intern(result.At().Load())}}}
	return in.merged(&Kernel{Name: k.Name, Outer: axes, Phases: []*Phase{epilogue}})
}

// TakesColumnsAsDots reports whether a product has so few columns, which would leave a CPU's lanes idle, that even dot products along a short k gain.
func (p *Program) TakesColumnsAsDots(columns, k Axis) bool {
	return p.Tier >= Turns && columns.Size <= MostChannels && k.Size >= 1<<(columns.Size+2)
}

// gainsAlong reports whether the small operand of a product should lie along k as the other does, where few of it meet many.
func (p *Program) gainsAlong(few, k Axis, many int64, areColumns bool) bool {
	const manyRows, longRow, wide = 64, 512, 256
	if areColumns && p.TakesColumnsAsDots(few, k) && many >= manyRows {
		return true
	}
	takesDots := few.Size <= MostChannels && many >= 4*few.Size || few.Size <= p.MostDots() && many >= manyRows
	return p.Tier >= Words && (takesDots && k.Size >= longRow || !areColumns && few.Size <= mostUnpackedRows && many >= wide*few.Size)
}

// turnFew has the small operand of a product with few columns or rows lie along k too, if the other repays that.
func (in *inliner) turnFew(k *Kernel, batch, tiled []Axis) (before []*Kernel) {
	value, inner := k.Phases[0].Reductions[0].Value, k.Phases[0].Inner
	if !in.forCPU || len(tiled) < 2 {
		return nil
	}
	few, areColumns := tiled[len(tiled)-1], true
	if len(tiled) == 2 && len(inner) == 1 && tiled[0].Size < few.Size && in.program.Tier >= Words {
		few, areColumns = tiled[0], false
	}
	rows, along := Without(tiled, few), in.mostlyAlong(inner, Loads(value))
	if !in.program.gainsAlong(few, along, Points(rows), areColumns) || few.Extent.Op != ir.Const || len(inner) > 1 && !in.program.TakesColumnsAsDots(few, along) {
		return nil
	}
	axes := slices.Concat(batch, tiled, Without(inner, along), []Axis{along})
	across := slices.DeleteFunc(Loads(value), func(load *ir.Expr) bool { return in.program.Stride(load.Access().Offset(), along.Var) <= 1 })
	if len(across) != 1 {
		return nil
	}
	weights, own := across[0], UsedBy(across[0], axes)
	if len(UsedBy(weights, rows)) > 0 || !in.mayCopy(weights, own, axes) {
		return nil
	}
	transpose, turned := in.turn(weights, own)
	in.program.Shortcuts["transpose"] = true
	in.swapIn(k, map[*ir.Expr]*ir.Expr{weights: turned})
	return []*Kernel{transpose}
}

// liesAcross reports whether index is spaced out along all of axes.
func (in *inliner) liesAcross(index *ir.Expr, axes []Axis) bool {
	return !slices.ContainsFunc(axes, func(a Axis) bool { return in.program.Stride(index, a.Var) < spacedOut })
}
