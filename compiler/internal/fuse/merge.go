package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// merged joins axes of k along which every access is contiguous, so that an
// odd row length costs one tail and not one in each row.
func (in *inliner) merged(k *Kernel) *Kernel {
	for in.mergeOnce(k, k.Outer) || in.mergeAcrossTests(k) {
	}
	for in.lengthenRun(k) || in.foldOnce(k) {
		k.Folded = true
	}
	in.foldImage(k)
	in.foldJumps(k)
	for in.joinRows(k) {
	}
	for i := range k.Phases {
		for in.mergeOnce(k, k.Phases[i].Inner) {
		}
	}
	return k
}

func (in *inliner) mergeOnce(k *Kernel, axes []Axis) bool {
	if len(axes) < 2 || k.Softmax != nil {
		return false
	}
	indices, ok := k.indices()
	if !ok {
		return false
	}
	for _, major := range axes {
		for _, minor := range axes {
			scanned := k.Scan != nil && (k.Scan.Axis == major || k.Scan.Axis == minor)
			if major != minor && !scanned && allContinue(indices, major, minor) && !in.slidesOnlyDown(k, major, minor) {
				in.merge(k, axes, major, minor, func(both *ir.Expr) (_, _ *ir.Expr) { return ir.Int(0), both })
				return true
			}
		}
	}
	return false
}

// indices lists the outermost index expressions of k; ok is false if one is too large to judge.
func (k *Kernel) indices() (indices []prove.Sum, ok bool) { return indicesOf(k.roots()...) }

// Continues reports whether, for value, one step along major is the same as so many along minor.
func Continues(value *ir.Expr, major, minor Axis, steps int64) bool {
	indices, ok := indicesOf(value)
	minor.Extent = ir.Int(steps)
	return ok && allContinue(indices, major, minor)
}

func allContinue(indices []prove.Sum, major, minor Axis) bool {
	return !slices.ContainsFunc(indices, func(index prove.Sum) bool { return !continues(index, major, minor) })
}

func indicesOf(roots ...*ir.Expr) (indices []prove.Sum, ok bool) {
	ok = true
	ir.WalkShared(func(e *ir.Expr) {
		for _, arg := range e.Args {
			if e.Type != ir.IndexType && arg.Type == ir.IndexType {
				if ok = ok && !arg.LargerThan(prove.MaxIndexNodes); ok {
					indices = append(indices, prove.Linear(arg))
				}
			}
		}
	}, roots...)
	return indices, ok
}

// roots lists the values of k, and a load for each place that it stores to.
func (k *Kernel) roots() (roots []*ir.Expr) {
	for _, phase := range k.Phases {
		roots = append(roots, phase.Values()...)
		for _, s := range phase.Stores {
			roots = append(roots, s.To.Load())
		}
	}
	return roots
}

// continues reports whether, in index, one step along major is the whole of minor.
func continues(index prove.Sum, major, minor Axis) bool {
	long, _, linearInMajor := index.Split(major.Var)
	short, _, linearInMinor := index.Split(minor.Var)
	if !linearInMajor || !linearInMinor || short.Expr().Uses(major.Var) {
		return false
	}
	gap := long.Plus(-1, prove.Linear(ir.Apply(ir.Mul, short.Expr(), minor.Extent)))
	return len(gap.Terms) == 0 && gap.Const == 0
}

// merge puts one axis in place of two. split says what stands for each of them.
func (in *inliner) merge(k *Kernel, axes []Axis, major, minor Axis, split func(both *ir.Expr) (major, minor *ir.Expr)) {
	both := in.axis(major.Var.Name+minor.Var.Name, ir.Apply(ir.Mul, major.Extent, minor.Extent))
	shorter := slices.Clone(axes)
	shorter[slices.Index(axes, minor)] = both
	shorter = slices.DeleteFunc(shorter, func(a Axis) bool { return a == major })
	high, low := split(both.Var.Ref())
	rewrite := ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		switch e.Var {
		case major.Var:
			e = high
		case minor.Var:
			e = low
		}
		return in.tidy(nil, e)
	})
	if slices.Equal(k.Outer, axes) {
		k.Outer = shorter
	}
	for i, phase := range k.Phases {
		if k.Phases[i] = phase.Map(rewrite); slices.Equal(phase.Inner, axes) {
			k.Phases[i].Inner = shorter
		}
	}
}
