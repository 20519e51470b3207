package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// trips are the runs of K that one loop takes, each at a point of the leading axes.
type trips struct {
	count  *ir.Expr
	locate func(trip *ir.Expr) (point, cursor)
}

// overTrips visits the block's share of the first sweep. Where loads run ahead, one loop takes the leading axes too,
// or it would have to drain at each tap of a channels-last convolution.
func (b *builder) overTrips(at point, body func(trips) stmts) stmts {
	lead, runs := b.sweeps[0].Lead, b.chunkCount()
	if len(lead) == 0 || runs.Op != ir.Const || fuse.Points(lead)*runs.Int == 0 || !b.Pipelined(b.config) && b.config[schedule.Stagger] == 0 {
		return b.overLead(lead, at, func(at point, _, _ *ir.Expr) stmts {
			return body(trips{runs, func(trip *ir.Expr) (point, cursor) { return at, b.chunk(trip) }})
		})
	}
	// A kernel that takes runs has leading axes of constant extent.
	origin, places := b.leadShare(lead[0])
	_, inner := fuse.Flatten(lead[1:])
	return body(trips{tidy(ir.Apply(ir.Mul, places, horner(inner, runs.Int, zero))), func(trip *ir.Expr) (point, cursor) {
		here, place := at, by(ir.FloorDiv, trip, runs.Int)
		for _, axis := range slices.Backward(lead[1:]) {
			here, place = here.with(axis, by(ir.Mod, place, axis.Size)), by(ir.FloorDiv, place, axis.Size)
		}
		return here.with(lead[0], plus(origin, place)), b.chunk(by(ir.Mod, trip, runs.Int))
	}})
}

// fillTrip copies those of a trip's operands that are not pipelined.
func (t *tile) fillTrip(all trips, trip *ir.Expr) stmts {
	at, run := all.locate(trip)
	return t.fillShared(at, &run)
}

// startTrip starts the copies of the others.
func (t *tile) startTrip(all trips, trip *ir.Expr) stmts {
	at, run := all.locate(trip)
	return t.fillAsync(at, &run, trip)
}
