package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	// An operand is worth turning from this many elements, if both its axes are long enough for a tile and its rows are cache lines apart.
	leastTurned = 1 << 14
	turnedSide  = 16
	// Read in place, each line serves the next rows too, unless it has left the cache by then: because so many lie a multiple
	// of crowdedBytes apart, or because there are so many at all.
	crowdedBytes, crowdedLines, cachedLines = 512, 128, 8192
	// Lines this far apart all share one set of the second-level cache too.
	oneSetBytes = 64 << 10
)

// turnOperands gives the kernels that transpose what k would read across its rows, as b in (a * b.T).sum(), and has k read their results.
// A reduction has no tile to transpose in, and would take a cache line for each element.
func (in *inliner) turnOperands(k *Kernel) (ahead []*Kernel) {
	turned := map[*ir.Expr]*ir.Expr{}
	for _, phase := range k.Phases {
		if len(phase.Reductions) == 0 || in.program.AsWritten() {
			continue
		}
		axes, loads := slices.Concat(k.Outer, phase.Inner), Loads(phase.Values()...)
		along := in.mostlyAlong(axes, loads)
		if k.Scan != nil { // it stores as much as it loads
			along = in.storedAlong(k.Phases[1].Stores[0], axes)
		}
		for _, load := range loads {
			if own := in.crossing(load, axes, along); own != nil && turned[load] == nil {
				var transpose *Kernel
				transpose, turned[load] = in.turn(load, own)
				ahead = append(ahead, transpose)
			}
		}
	}
	if ahead != nil {
		in.program.Shortcuts["transpose"] = true
		in.swapIn(k, turned)
	}
	return ahead
}

// sweepsTranspose reports whether a later sweep of k stores across what it reads. Only a kernel of its own can do that by squares.
func (in *inliner) sweepsTranspose(k *Kernel) bool {
	if in.program.Tier < Turns || len(k.Phases[0].Reductions) == 0 || k.OnePass() || k.HasFooter() {
		return false
	}
	return slices.ContainsFunc(k.Phases[1:], func(phase *Phase) bool {
		axes := slices.Concat(k.Outer, phase.Inner)
		read := in.mostlyAlong(axes, Loads(phase.Values()...))
		return len(phase.Inner) > 0 && Points(axes) >= leastTurned && read.Size >= turnedSide && slices.ContainsFunc(phase.Stores, func(s Store) bool {
			return in.program.Stride(s.To.Index[0], read.Var) > MostChannels && in.storedAlong(s, axes).Size > MostChannels
		})
	})
}

func (in *inliner) storedAlong(s Store, axes []Axis) Axis {
	return in.mostlyAlong(axes, []*ir.Expr{s.To.Load()})
}

// swapIn puts other values in place of some of k's.
func (in *inliner) swapIn(k *Kernel, others map[*ir.Expr]*ir.Expr) {
	swap := in.swapping(others)
	for i, phase := range k.Phases {
		k.Phases[i] = phase.Map(swap)
	}
}

// mostlyAlong is the axis with the most bytes at unit stride, and of equal ones the last. It has size 0 if there are none.
func (in *inliner) mostlyAlong(axes []Axis, loads []*ir.Expr) (along Axis) {
	most := 1.0
	for _, a := range axes {
		var bytes float64
		for _, load := range loads {
			if load.Buffer.Memory == ir.Global && in.program.Stride(load.Access().Offset(), a.Var) == 1 {
				bytes += float64(in.elementsRead(load, axes)) * float64(load.Buffer.Elem.Bytes())
			}
		}
		if bytes >= most {
			along, most = a, bytes
		}
	}
	return along
}

// elementsRead is the most distinct elements that a load takes over axes.
func (in *inliner) elementsRead(load *ir.Expr, axes []Axis) int64 {
	return min(Points(UsedBy(load, axes)), in.program.Eval(load.Buffer.Len(), nil))
}

// crossing lists the axes of a load with along last, if it is worth turning so that it lies that way.
func (in *inliner) crossing(load *ir.Expr, axes []Axis, along Axis) []Axis {
	own := UsedBy(load, axes)
	if along.Size < turnedSide || !in.mayTurn(load, own, axes) {
		return nil
	}
	stride := func(a Axis) int64 { return in.program.Stride(load.Args[0], a.Var) }
	hasRows := slices.ContainsFunc(own, func(a Axis) bool { return stride(a) == 1 && a.Size >= turnedSide })
	if !hasRows || stride(along) < turnedSide {
		return nil
	}
	apart := stride(along) * int64(load.Buffer.Elem.Bytes())
	crowded := apart%crowdedBytes == 0 && along.Size >= crowdedLines || apart%oneSetBytes == 0 && in.program.Tier >= Turns
	if reused := Points(axes) > Points(own); !reused && !crowded && along.Size < cachedLines {
		return nil
	}
	return append(Without(own, along), along)
}

func (in *inliner) mayTurn(load *ir.Expr, own, axes []Axis) bool {
	return Points(own) >= leastTurned && in.mayCopy(load, own, axes)
}

// mayCopy reports whether a copy of a load along its own axes is safe, and no larger than its tensor.
func (in *inliner) mayCopy(load *ir.Expr, own, axes []Axis) bool {
	// The copy would be made even where another axis is empty, for which the load was never validated.
	unvalidated := !AreConstant(outside(own, axes))
	return load.Buffer.Memory == ir.Global && len(Loads(load)) == 1 && !Draws(load) && !unvalidated &&
		Points(own) <= in.program.Eval(load.Buffer.Len(), nil)
}

// UsedBy keeps those of axes that e varies along.
func UsedBy(e *ir.Expr, axes []Axis) []Axis {
	return slices.DeleteFunc(slices.Clone(axes), func(a Axis) bool { return !Users(a.Var, e)[e] })
}

// unusedBy keeps the others.
func unusedBy(e *ir.Expr, axes []Axis) []Axis { return outside(UsedBy(e, axes), axes) }

// turn copies load to a temporary that is row-major along axes.
func (in *inliner) turn(load *ir.Expr, axes []Axis) (transpose *Kernel, copied *ir.Expr) {
	to := in.copyAlong("turned", load.Buffer.Elem, axes)
	return in.merged(&Kernel{Name: "turned", Outer: axes, Phases: []*Phase{{Stores: []Store{{To: to, Value: load}}}}}), in.intern(to.Load())
}

// copyAlong is the element of a new temporary that is row-major along axes.
func (in *inliner) copyAlong(name string, elem graph.DType, axes []Axis) ir.Access {
	shaped := ir.NewBuffer(name, elem, ir.Global, extentsOf(axes)...)
	return in.temporary(name, shaped).At(in.tidy(scopeOf(axes), shaped.At(refsOf(axes)...).Offset()))
}
