package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// A transpose is tiled along one axis of its source and one of its result. Where such an axis is short, it is
// joined with the next in that tensor, so that both are read and written in long runs. The other tensor's index then divides.

// lengthenRun joins one such pair of axes of a pointwise kernel, if there is any.
func (in *inliner) lengthenRun(k *Kernel) bool {
	const longRun = 32
	if in.program.Tier < Sweeps || len(k.Phases) != 1 || len(k.Outer) < 3 || Points(k.Outer) < leastTurned {
		return false
	}
	if _, judged := k.indices(); !judged {
		return false
	}
	stored, loads := k.Phases[0].Stores[0].To.Index[0], Loads(k.Phases[0].Values()...)
	read := in.mostlyAlong(k.Outer, loads)
	source := slices.IndexFunc(loads, func(load *ir.Expr) bool {
		return read.Size > 0 && in.program.Stride(load.Args[0], read.Var) == 1 && len(UsedBy(load, k.Outer)) == len(k.Outer)
	})
	written := slices.IndexFunc(k.Outer, func(a Axis) bool { return prove.Linear(stored).Coeff(a.Var.Ref()) == 1 })
	if source < 0 || written < 0 {
		return false
	}
	if k.Outer[written] == read {
		return in.joinChannels(k, read, loads[source].Args[0])
	}
	sides := []struct {
		index        *ir.Expr
		minor, other Axis
	}{{stored, k.Outer[written], read}, {loads[source].Args[0], read, k.Outer[written]}}
	if read.Size < k.Outer[written].Size {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		major := slices.IndexFunc(k.Outer, func(a Axis) bool {
			return a != side.minor && a != side.other && continues(prove.Linear(side.index), a, side.minor)
		})
		if major >= 0 && side.minor.Extent.Op == ir.Const && side.minor.Size < longRun {
			in.fold(k, k.Outer[major], side.minor)
			return true
		}
	}
	return false
}

// MostChannels side by side are picked from whole vectors.
const MostChannels = 4

// joinChannels joins a few channels with the result's next axis, if pixels or complex numbers are transposed.
func (in *inliner) joinChannels(k *Kernel, channels Axis, source *ir.Expr) bool {
	next := func(index *ir.Expr) int {
		return slices.IndexFunc(k.Outer, func(a Axis) bool {
			return a != channels && a.Size >= turnedSide && continues(prove.Linear(index), a, channels)
		})
	}
	written, read := next(k.Phases[0].Stores[0].To.Index[0]), next(source)
	if channels.Extent.Op != ir.Const || channels.Size > MostChannels || written < 0 || read < 0 || written == read {
		return false
	}
	in.fold(k, k.Outer[written], channels)
	return true
}
