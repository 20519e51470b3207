package fuse

import "github.com/autotune/autotune/compiler/internal/ir"

// reading gives a reduction's result at an index of its kept axes, from other stages that take less work.
type reading func(at *site, index []*ir.Expr, guarded bool) *ir.Expr

// shortcut is nil unless most terms of s, or most lanes, are idle in a way that is known.
func (in *inliner) shortcut(s *stage) reading {
	read, known := in.shortcuts[s]
	if !known && !in.program.AsWritten() {
		if read = in.byResidues(s); read == nil {
			read = in.asScan(s)
		}
		if read == nil {
			read = in.withoutMaskFactor(s)
		}
		if read == nil {
			read = in.fromMoments(s)
		}
		if read == nil {
			read = in.byColumns(s)
		}
		if read == nil {
			read = in.inWindows(s)
		}
		if read == nil {
			read = in.byRegions(s)
		}
		in.shortcuts[s] = read
	}
	return read
}

// result is a reduction at an index of its kept axes.
func (s *site) result(of *stage, index []*ir.Expr, guarded bool) *ir.Expr {
	if read := s.shortcut(of); read != nil {
		return read(s, index, guarded)
	}
	return of.read(s, index, guarded)
}

// read is the reading that takes no shortcut.
func (s *stage) read(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
	return at.load(s.result.At(index...), index, s.result.Shape, guarded)
}

// assuming is the term of s where a node of it has a constant value.
func (in *inliner) assuming(s *stage, node, value *ir.Expr) *ir.Expr {
	scope := scopeOf(s.kept, s.reduced)
	return ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if ir.Equal(e, node) {
			e = value
		} else if e.Op == ir.Select && e.Args[1] == e.Args[2] {
			e = e.Args[1]
		}
		return in.tidy(scope, e)
	})(s.value)
}

// keptWithin masks the loads of value along an axis that is to be rounded up.
func keptWithin(a Axis, value *ir.Expr) *ir.Expr {
	return maskedBy(ir.Apply(ir.Lt, a.Var.Ref(), a.Extent), value, Users(a.Var, value))
}

// filledPast is value along an axis that is to be rounded up, and filler past its end.
func filledPast(a Axis, value, filler *ir.Expr) *ir.Expr {
	return ir.Apply(ir.Select, ir.Apply(ir.Lt, a.Var.Ref(), a.Extent), keptWithin(a, value), filler)
}

// maskedBy adds a condition to the masks of the loads of value that are among some of its nodes.
func maskedBy(condition, value *ir.Expr, among map[*ir.Expr]bool) *ir.Expr {
	done := map[*ir.Expr]*ir.Expr{}
	var mask func(*ir.Expr) *ir.Expr
	mask = func(e *ir.Expr) *ir.Expr {
		if !among[e] {
			return e
		}
		if done[e] == nil {
			if done[e] = e.MapArgs(mask); e.Op == ir.Load {
				from := done[e].Access()
				within := condition
				if from.Mask != nil {
					within = ir.All(from.Mask, within)
				}
				from.Mask = within
				done[e] = from.Load()
			}
		}
		return done[e]
	}
	return mask(value)
}

// affine is e*scale + offset.
func affine(e *ir.Expr, scale int64, offset *ir.Expr) *ir.Expr {
	return ir.Apply(ir.Add, ir.Apply(ir.Mul, e, ir.Int(scale)), offset)
}

func by(op ir.Op, e *ir.Expr, n int64) *ir.Expr { return ir.Apply(op, e, ir.Int(n)) }
