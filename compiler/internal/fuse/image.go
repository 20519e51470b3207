package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Image is an axis of a contraction that joins rows of Width elements, between which its operand jumps.
type Image struct {
	Axis
	Width int64
}

// ByRows is value in terms of a row of the image and a column of that.
func (p *Program) ByRows(value *ir.Expr, image Image) (_ *ir.Expr, row, column Axis) {
	own := newPool(p)
	row, column = own.axis("row", by(ir.FloorDiv, image.Extent, image.Width)), own.axis("column", ir.Int(image.Width))
	place := affine(row.Var.Ref(), image.Width, column.Var.Ref())
	return own.substitute(value, []Axis{image.Axis}, []*ir.Expr{place}, []Axis{row, column}), row, column
}

// foldImage joins two axes of a contraction that every address continues along, and that only
// the tests for padding tell apart. The short rows of a convolution's image then fill whole tiles.
func (in *inliner) foldImage(k *Kernel) {
	const longRow = 128
	first := k.Phases[0]
	if !k.isOneReduction() {
		return
	}
	loads := Loads(k.roots()...)
	for _, major := range k.Outer {
		for _, minor := range k.Outer {
			crosses := func(a Axis) bool { return Crossed(first.Reductions[0].Value, first.Inner, minor.Var, a.Var) }
			breaks := func(load *ir.Expr) bool {
				return len(load.Args) > 0 && !continues(prove.Linear(load.Args[0]), major, minor)
			}
			if major != minor && minor.Extent.Op == ir.Const && minor.Size > 1 && minor.Size < longRow &&
				!slices.ContainsFunc(loads, breaks) && slices.ContainsFunc(k.Outer, crosses) {
				in.fold(k, major, minor)
				return
			}
		}
	}
}

// foldJumps joins the short rows of a contraction's result although their operand jumps from one to the next,
// as it does in a convolution that has a stride or no padding. Small images then join their batch too.
func (in *inliner) foldJumps(k *Kernel) {
	for in.program.Tier >= Images && k.isOneReduction() {
		major, minor, ok := in.jumpingRows(k)
		if !ok {
			return
		}
		place := slices.Index(Without(k.Outer, major), minor)
		in.fold(k, major, minor)
		if k.Image.Axis = k.Outer[place]; k.Image.Width == 0 {
			k.Image.Width = minor.Size
		}
	}
}

// jumpingRows finds the axis that k stores along, if it is short, and the next that reuses the same operand.
func (in *inliner) jumpingRows(k *Kernel) (major, minor Axis, ok bool) {
	const (
		shortestRow, longRow = 4, 64
		// What it costs, in products, to pack an element by rows and to store one out of line.
		packing, scattering = 8, 256
	)
	value, inner, stored := k.Phases[0].Reductions[0].Value, k.Phases[0].Inner, k.Phases[1].Stores[0].To.Index[0]
	x := slices.IndexFunc(k.Outer, func(a Axis) bool { return in.program.Stride(stored, a.Var) == 1 })
	if x < 0 {
		return major, minor, false
	}
	minor = k.Outer[x]
	repays := func(a Axis) bool {
		return repaysJoining(minor.Size, a.Size, packing) && Crossed(value, inner, minor.Var, a.Var)
	}
	if minor.Extent.Op != ir.Const || minor.Size < shortestRow || minor.Size >= longRow || !slices.ContainsFunc(k.Outer, repays) {
		return major, minor, false
	}
	if major, ok = in.nextAlike(k, minor); !ok {
		return major, minor, false
	}
	return major, minor, continues(prove.Linear(stored), major, minor) || repaysJoining(minor.Size, Points(inner), scattering)
}

// nextAlike is the innermost other axis of a contraction's result that reuses the same operand as minor.
func (in *inliner) nextAlike(k *Kernel, minor Axis) (major Axis, ok bool) {
	value := k.Phases[0].Reductions[0].Value
	alongMinor := Users(minor.Var, value)
	alike := slices.DeleteFunc(slices.Clone(k.Outer), func(a Axis) bool {
		along := Users(a.Var, value)
		return a == minor || slices.ContainsFunc(Loads(value), func(load *ir.Expr) bool { return along[load] != alongMinor[load] })
	})
	if len(alike) == 0 {
		return major, false
	}
	return in.inMemoryOrder(alike, k.Phases[1].Stores[0].To.Index[0])[len(alike)-1], true
}

// repaysJoining reports whether the lanes that a row leaves idle, in so many products for each element, outweigh a cost for each.
func repaysJoining(width, products, cost int64) bool {
	const lanes = 16
	idle := max((width+lanes-1)/lanes, 2)*lanes - width // a tile of one vector waits for its loads
	return idle*products >= cost*width
}
