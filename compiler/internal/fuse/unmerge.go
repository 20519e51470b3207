package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// A reshape after a transpose, as in joining attention's heads or cutting an image into patches, hides several axes in one.
// A CPU's vector would straddle their rows and fetch each lane by itself, so the kernel gets those axes back.

// Shorter rows of a reduction's results, a product's results or terms waste more lanes than a gather costs.
const shortestOfResults, shortestOfProducts, shortestOfTerms = 8, 24, MostChannels + 1

func (in *inliner) unmerge(k *Kernel, isProduct bool) {
	if !in.forCPU || in.program.Tier < Repeats || Points(k.Outer)*Points(k.Phases[0].Inner) < leastTurned || k.HasFooter() || k.Softmax != nil {
		return
	}
	if _, judged := k.indices(); !judged {
		return
	}
	switch {
	case isProduct:
		in.splitAll(k, k.Outer, k.Phases[0], shortestOfProducts, shortestOfProducts)
	case k.OnePass():
		in.splitAll(k, k.Outer, k.Phases[0], shortestOfResults, shortestOfResults)
	case len(k.Phases) == 1 && len(k.Phases[0].Inner) == 0:
		in.splitAll(k, k.Outer, k.Phases[0], 2, 2)
	}
	for i := range k.Phases {
		in.splitAll(k, k.Phases[i].Inner, k.Phases[i], shortestOfTerms, 2)
	}
}

// splitAll splits axes, if one of them hides rows of at least worthwhile in a phase, until no split spares k a division.
func (in *inliner) splitAll(k *Kernel, axes []Axis, phase *Phase, worthwhile, shortest int64) {
	if !slices.ContainsFunc(axes, func(a Axis) bool { return in.hidesAxes(k, a, phase.Values(), worthwhile) }) {
		return
	}
	for axes = in.splitOnce(k, axes, shortest); axes != nil; axes = in.splitOnce(k, axes, shortest) {
		in.program.Shortcuts["unmerged"] = true
	}
}

// hidesAxes reports whether values cut a into rows that a vector would straddle, or that lie across a tensor.
// A permutation serves rows that divide a vector, and a short pattern that only repeats.
func (in *inliner) hidesAxes(k *Kernel, a Axis, values []*ir.Expr, shortest int64) bool {
	const longestPattern = 16
	moves := func(load *ir.Expr, steps int64) int64 {
		at := load.Access().Offset()
		distance := in.program.Eval(at, map[*ir.Var]int64{a.Var: steps}) - in.program.Eval(at, nil)
		return max(distance, -distance)
	}
	along, accesses := Users(a.Var, values...), Loads(k.roots()...)
	hasQuotient := len(Containing(func(e *ir.Expr) bool { return e.Op == ir.FloorDiv && along[e] }, values...)) > 0
	return slices.ContainsFunc(divisorsOf(a, values...), func(by int64) bool {
		uneven := by%in.lanes != 0 && in.lanes%by != 0 && (hasQuotient || by > longestPattern)
		return by >= shortest && slices.ContainsFunc(accesses, func(load *ir.Expr) bool {
			return uneven && moves(load, 1) == 1 || by > MostChannels && moves(load, 1) > 1 && moves(load, by) == 1
		})
	})
}

// splitOnce gives the axes that k has in place of some, or nil if it keeps those.
func (in *inliner) splitOnce(k *Kernel, axes []Axis, shortest int64) []Axis {
	isOuter := slices.Equal(axes, k.Outer)
	for i, a := range axes {
		for _, by := range slices.Backward(slices.Sorted(slices.Values(divisorsOf(a, k.roots()...)))) {
			if by < shortest {
				break
			}
			more, index := in.split(!isOuter, axes, []int{i}, by)
			split := *k
			if split.Phases = nil; isOuter {
				split.Outer = more
			}
			for _, phase := range k.Phases {
				inner := phase.Inner
				if slices.Equal(inner, axes) {
					inner = more
				}
				phase = phase.Map(in.substituting(axes, index, slices.Concat(split.Outer, inner)))
				phase.Inner, split.Phases = inner, append(split.Phases, phase)
			}
			if split.divisions() < k.divisions() {
				*k = split
				return more
			}
		}
	}
	return nil
}

func (k *Kernel) divisions() (count int) {
	ir.WalkShared(func(e *ir.Expr) {
		if e.Type == ir.IndexType && (e.Op == ir.FloorDiv || e.Op == ir.Mod) {
			count++
		}
	}, k.roots()...)
	return count
}
