package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// alongRow scans one vector of the row after another. Only one fold of the running result stands between them.
func (s scanner) alongRow(at point, row span) stmts {
	running, here := ir.NewBuffer("running", s.Carried(), ir.Private).At(), at.with(s.Y, row.origin)
	scanLanes := s.inVector
	if s.GPU {
		scanLanes = s.inWarp
	}
	return slices.Concat(stmts{&ir.Alloc{Buffer: running.Buffer}, store(running, s.start(here, s.live))}, s.inOrder(s.x, func(cols span) stmts {
		return s.step(at, row, cols, func(values *ir.Buffer) stmts {
			return s.eachInOrder(cols.Tile, func(entry *ir.Expr) stmts {
				value := func(lane *ir.Expr) ir.Access { return values.At(zero, horner(entry, cols.Lanes, lane)) }
				body, before := bind(nil, "before", ir.Convert(s.Result.Elem, running.Load()))
				scanning, total := scanLanes(value, before)
				return append(append(body, scanning...), fold(s.Fold, running, ir.Convert(s.Carried(), total)))
			})
		})
	}), s.end(here, ir.All(s.live, equal(s.x.thread, zero)), running))
}

// inVector puts the results in place of a vector's terms, and gives their total. Each round folds in the lanes twice as far back.
func (s scanner) inVector(value func(lane *ir.Expr) ir.Access, before *ir.Expr) (body stmts, total *ir.Expr) {
	lanes, whole := s.x.Lanes, value(zero)
	if lanes == 1 {
		return s.inWarp(value, before)
	}
	whole.Lanes = int(lanes)
	shifted := func(v *ir.Expr, by int64) *ir.Expr {
		nothing := ir.Widen(s.identity(), whole.Lanes)
		if s.Backward {
			return ir.Mix(v, nothing, func(lane int64) int64 { return lane + by })
		}
		return ir.Mix(nothing, v, func(lane int64) int64 { return lanes + lane - by })
	}
	body, folded := bind(nil, "folded", whole.Load())
	for by := int64(1); by < lanes; by *= 2 {
		body, folded = bind(body, "folded", ir.Apply(s.Fold, folded, shifted(folded, by)))
	}
	if total = ir.LaneOf(folded, int(s.nth(ir.Int(lanes-1), ir.Int(lanes)).Int)); s.Exclusive {
		folded = shifted(folded, 1)
	}
	return append(body, store(whole, ir.Apply(s.Fold, ir.Widen(before, whole.Lanes), folded))), total
}

// inWarp does so for the vectors of a row of threads. Each scans its own, and then ever larger groups of them swap their totals.
func (s scanner) inWarp(value func(lane *ir.Expr) ir.Access, before *ir.Expr) (body stmts, total *ir.Expr) {
	scalar := func(name string) ir.Access {
		b := ir.NewBuffer(name, s.Result.Elem, ir.Private, ir.Int(1))
		body = append(body, &ir.Alloc{Buffer: b}, store(b.At(zero), s.identity()))
		return b.At(zero)
	}
	own, other, earlier := scalar("total"), scalar("other"), scalar("earlier")
	body = append(body, s.eachInOrder(s.x.Lanes, func(lane *ir.Expr) stmts { return s.advance(own, value(lane)) })...)
	for bit := int64(1); bit < s.x.Threads; bit *= 2 {
		isLater := equal(by(ir.Mod, by(ir.FloorDiv, s.x.thread, bit), 2), s.nth(ir.Int(1), ir.Int(2)))
		body = append(body, &ir.Intrinsic{Instruction: ir.SwapLanes, Operands: []ir.Access{other, own}, Xor: int(bit)},
			fold(s.Fold, earlier, ir.Apply(ir.Select, isLater, other.Load(), s.identity())), fold(s.Fold, own, other.Load()))
	}
	return append(body, loop("lane", ir.Unrolled, ir.Int(s.x.Lanes), func(lane *ir.Expr) stmts {
		return stmts{store(value(lane), ir.Apply(s.Fold, before, ir.Apply(s.Fold, earlier.Load(), value(lane).Load())))}
	})...), own.Load()
}
