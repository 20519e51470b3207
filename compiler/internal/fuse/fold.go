package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// foldOnce joins two axes of a pointwise kernel that its stores continue along, though some load does not, and so must divide.
func (in *inliner) foldOnce(k *Kernel) bool {
	if len(k.Phases) != 1 || len(k.Phases[0].Inner) > 0 || len(k.Phases[0].Stores) == 0 {
		return false
	}
	indices, ok := k.indices()
	if !ok {
		return false
	}
	stored := prove.Linear(k.Phases[0].Stores[0].To.Index[0])
	for _, major := range k.Outer {
		for _, minor := range k.Outer {
			if major == minor || minor.Extent.Op != ir.Const || minor.Size < 2 || !continues(stored, major, minor) {
				continue
			}
			stride := stored.Coeff(minor.Var.Ref())
			if stride == 1 && in.foldsPairs(k.Phases[0].Values(), major, minor) ||
				(fewRows(stride, minor) || stride == 1 && in.narrowsVectors(k, minor)) && onlyBroadcastsDiffer(indices, major, minor) {
				in.fold(k, major, minor)
				return true
			}
		}
	}
	return false
}

func (in *inliner) fold(k *Kernel, major, minor Axis) {
	in.merge(k, k.Outer, major, minor, func(both *ir.Expr) (_, _ *ir.Expr) {
		return ir.Apply(ir.FloorDiv, both, minor.Extent), ir.Apply(ir.Mod, both, minor.Extent)
	})
}

// joinRows joins two short axes of a contraction along which the same operand is reused, such as the batch and the rows
// of a channels-last image. That operand is then packed once for more rows, and the rows fill whole tiles. Only rows' own addresses divide.
func (in *inliner) joinRows(k *Kernel) bool {
	const enoughRows, enoughColumns = 128, 8
	if in.program.AsWritten() || !k.isOneReduction() {
		return false
	}
	value, inner, stored := k.Phases[0].Reductions[0].Value, k.Phases[0].Inner, k.Phases[1].Stores[0].To.Index[0]
	x := slices.IndexFunc(k.Outer, func(a Axis) bool { return in.program.Stride(stored, a.Var) == 1 && a.Size >= enoughColumns })
	if x < 0 {
		return false
	}
	alongX := Users(k.Outer[x].Var, value)
	rows := slices.DeleteFunc(slices.Clone(k.Outer), func(a Axis) bool {
		along := Users(a.Var, value)
		return !Crossed(value, inner, k.Outer[x].Var, a.Var) || slices.ContainsFunc(Loads(value), func(load *ir.Expr) bool { return along[load] && alongX[load] })
	})
	if len(rows) < 2 {
		return false
	}
	rows = in.inMemoryOrder(rows, stored)
	major, minor := rows[len(rows)-2], rows[len(rows)-1]
	if in.forCPU && in.program.Tier >= Shifts && len(inner) > 1 {
		rows = []Axis{minor} // a tile should have neighbouring pixels, however large the batch
	}
	if minor.Extent.Op != ir.Const || slices.ContainsFunc(rows, func(a Axis) bool { return a.Size >= enoughRows }) {
		return false
	}
	in.fold(k, major, minor)
	return true
}

// isOneReduction reports whether k is a single reduction and its epilogue, with indices that can be judged.
func (k *Kernel) isOneReduction() bool {
	if k.Softmax != nil || len(k.Phases) != 2 || len(k.Phases[0].Reductions) != 1 || len(k.Phases[1].Stores) == 0 {
		return false
	}
	_, ok := k.indices()
	return ok
}

// foldsPairs reports whether a last axis of 2 or 4 shares an operand, which would draw the vectors
// to the axis before it and scatter the stores. Every load must then be a permutation of whole vectors.
func (in *inliner) foldsPairs(values []*ir.Expr, major, minor Axis) bool {
	alongMajor, alongMinor := Users(major.Var, values...), Users(minor.Var, values...)
	shares, fits := false, minor.Size == 2 || minor.Size == 4
	ir.WalkShared(func(e *ir.Expr) {
		shared := alongMajor[e] && !alongMinor[e]
		switch {
		case e.Op == ir.Load && (alongMajor[e] || alongMinor[e]):
			index := e.Args[0]
			long, short := prove.Linear(index).Coeff(major.Var.Ref()), prove.Linear(index).Coeff(minor.Var.Ref())
			shares = shares || shared
			fits = fits && e.Mask == nil && !index.ReadsMemory() && max(long, -long) <= 2*minor.Size && max(short, -short) <= 2
		case shared && Costly(e): // it would be repeated in each lane
			fits = false
		case e.Op == ir.Select: // and so would both arms of a choice by the place in a pair
			fits = fits && in.program.Tier >= Choices && (alongMajor[e.Args[0]] || len(Containing(Costly, e.Args[1:]...)) == 0)
		}
	}, values...)
	return shares && fits
}

// fewRows reports whether rows of stride elements are too few along minor to fill a task.
func fewRows(stride int64, minor Axis) bool {
	const shortBlock = 1 << 13
	return stride > 4 && stride*minor.Size <= shortBlock
}

// narrowsVectors reports whether a row is short and keeps a GPU from 128-bit accesses. A long one's broadcasts would be gathers if it were joined.
func (in *inliner) narrowsVectors(k *Kernel, row Axis) bool {
	const shortRow = 64
	return !in.forCPU && in.program.Tier >= Abreast && row.Size < shortRow && row.Size%4 != 0 && Points(k.Outer) >= leastTurned
}

func onlyBroadcastsDiffer(indices []prove.Sum, major, minor Axis) bool {
	return !slices.ContainsFunc(indices, func(index prove.Sum) bool {
		mixes := index.Expr().Uses(major.Var) && index.Expr().Uses(minor.Var)
		transposed := len(index.Terms) > 1 && (index.Coeff(major.Var.Ref()) == 1 || index.Coeff(minor.Var.Ref()) == 1)
		return !continues(index, major, minor) && (mixes || transposed)
	})
}

// Flattened is k, which must end with stores, with one outer axis in their order. It is nil if an index would have to divide by a size.
func (p *Program) Flattened(k *Kernel) *Kernel {
	in, flat := &inliner{pool: *newPool(p)}, *k
	flat.Phases, flat.Folded = slices.Clone(k.Phases), true
	flat.Outer = in.inMemoryOrder(k.Outer, k.Phases[len(k.Phases)-1].Stores[0].To.Index[0])
	for n := len(flat.Outer); n > 1; n-- {
		if flat.Outer[n-1].Extent.Op != ir.Const {
			return nil
		}
		in.fold(&flat, flat.Outer[n-2], flat.Outer[n-1])
	}
	return &flat
}
