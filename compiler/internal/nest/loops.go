package nest

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

type stmts = []ir.Stmt

var zero = ir.Int(0)

// tidy folds the index arithmetic that this package builds. Its variables are never negative.
func tidy(e *ir.Expr) *ir.Expr { return (*prove.Scope)(nil).Simplify(e) }

// horner is major*scale + minor.
func horner(major *ir.Expr, scale int64, minor *ir.Expr) *ir.Expr {
	return prove.Linear(minor).Plus(scale, prove.Linear(major)).Expr()
}

func plus(a, b *ir.Expr) *ir.Expr { return horner(a, 1, b) }

func minus(a, b *ir.Expr) *ir.Expr { return horner(b, -1, a) }

func by(op ir.Op, a *ir.Expr, n int64) *ir.Expr { return tidy(ir.Apply(op, a, ir.Int(n))) }

func ceilDiv(a *ir.Expr, n int64) *ir.Expr { return by(ir.FloorDiv, plus(a, ir.Int(n-1)), n) }

func less(a, b *ir.Expr) *ir.Expr { return ir.Apply(ir.Lt, a, b) }

func equal(a, b *ir.Expr) *ir.Expr { return tidy(ir.Apply(ir.Eq, a, b)) }

// loop is a loop from 0, or for a single trip just its body.
func loop(name string, kind ir.LoopKind, extent *ir.Expr, body func(i *ir.Expr) stmts) stmts {
	switch {
	case extent.IsInt(0):
		return nil
	case extent.IsInt(1):
		return stmts{&ir.Block{Body: body(zero)}}
	}
	v := ir.NewVar(name, ir.IndexType)
	return stmts{&ir.For{Var: v, Start: zero, Extent: extent, Kind: kind, Body: body(v.Ref())}}
}

func eachLane(lanes int64, body func(lane *ir.Expr) stmts) stmts {
	return loop("lane", ir.Vector, ir.Int(lanes), body)
}

// unrolled is a serial loop with copies of its body in each trip, and a second loop for the rest.
func unrolled(name string, count *ir.Expr, copies int64, body func(i *ir.Expr) stmts) stmts {
	if n, ok := count.ConstInt(); ok && n <= copies {
		return loop(name, ir.Unrolled, count, body)
	}
	if copies == 1 {
		return loop(name, ir.Serial, count, body)
	}
	return inCopies(name, by(ir.FloorDiv, count, copies), by(ir.Mod, count, copies), copies, func(trip, i *ir.Expr) *ir.Expr { return horner(trip, copies, i) }, body)
}

// inCopies is the two loops of unrolled. place says which iteration copy i makes in a trip.
func inCopies(name string, trips, rest *ir.Expr, copies int64, place func(trip, i *ir.Expr) *ir.Expr, body func(i *ir.Expr) stmts) stmts {
	main := loop(name, ir.Serial, trips, func(trip *ir.Expr) stmts {
		return loop("copy", ir.Unrolled, ir.Int(copies), func(i *ir.Expr) stmts { return body(place(trip, i)) })
	})
	return append(main, loop(name, ir.Serial, rest, func(i *ir.Expr) stmts { return body(horner(trips, copies, i)) })...)
}

// over runs body at every point of axes, in order.
func over(axes []fuse.Axis, kind ir.LoopKind, at point, body func(point) stmts) stmts {
	if len(axes) == 0 {
		return body(at)
	}
	return loop(axes[0].Var.Name, kind, axes[0].Extent, func(i *ir.Expr) stmts {
		return over(axes[1:], kind, at.with(axes[0], i), body)
	})
}

func when(condition *ir.Expr, body stmts) stmts { return choose(condition, body, nil) }

func choose(condition *ir.Expr, then, otherwise stmts) stmts {
	switch {
	case condition.IsInt(1):
		return then
	case condition.IsInt(0):
		return otherwise
	}
	return stmts{&ir.If{Cond: condition, Then: then, Else: otherwise}}
}

func store(to ir.Access, value *ir.Expr) ir.Stmt {
	return &ir.Store{To: to, Value: value, Exclusive: to.Buffer.Memory != ir.Private}
}
