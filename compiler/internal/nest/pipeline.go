package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// stagedChunks runs compute on each run of K, with the operands of that run in shared memory.
func (t *tile) stagedChunks(all trips, compute func(at point, run cursor, trip *ir.Expr) stmts) stmts {
	if t.Pipelined(t.config) {
		return t.ring(all.count, func(trip *ir.Expr) stmts { return t.startCopies(all, trip) }, func(trip *ir.Expr) stmts {
			at, run := all.locate(trip)
			return append(t.fillShared(at, &run), compute(at, run, trip)...)
		})
	}
	at, _ := all.locate(zero)
	columns := func(body func(span) stmts) stmts { return body(t.cols) }
	return t.unmaskedChunks(at, t.rows.origin, t.rows.Step(), columns, func(run cursor, first, _ *ir.Expr) stmts {
		return slices.Concat(t.weigh(at, &t.rows, run, first), t.fillShared(at, &run), t.shrink(t.sums), compute(at, run, run.block))
	})
}

// ring keeps the copies of later runs in flight, in a ring of buffers. Each trip has one
// barrier, which both publishes the run that has arrived and frees the buffer of the last one.
func (t *tile) ring(count *ir.Expr, start, compute func(trip *ir.Expr) stmts) stmts {
	buffers, barrier := t.config[schedule.Pipeline], stmts{&ir.Barrier{}}
	runs := loop(t.K().Var.Name+"_chunk", ir.Serial, count, func(trip *ir.Expr) stmts {
		arrive, copies, work := t.arrive(trip), start(plus(trip, ir.Int(buffers-1))), compute(trip)
		return append(arrive, slices.Insert(work, t.placeOfCopies(work), copies...)...)
	})
	// The barriers at both ends keep the ring apart from whatever else has its bytes.
	return slices.Concat(barrier, loop("ahead", ir.Serial, ir.Int(buffers-1), start), runs, barrier)
}

// placeOfCopies is where a trip starts them: first, or once groups have started their products of halves. On an H100
// that gained attention 11% and a product 4 to 9%, but a convolution nothing, at the cost of 37 registers.
func (t *tile) placeOfCopies(work stmts) int {
	if len(t.sweeps[0].Trail) > 0 {
		return 0
	}
	if starts := whereIs(ir.StartHalves, work); starts != nil {
		return starts[0] + 1
	}
	return 0
}

// whereIs lists the statements of body that are an instruction.
func whereIs(instruction ir.Instruction, body stmts) (places []int) {
	for at, s := range body {
		if i, ok := s.(*ir.Intrinsic); ok && i.Instruction == instruction {
			places = append(places, at)
		}
	}
	return places
}

// arrive waits for the copies of a trip, and makes their buffer the current one.
func (t *tile) arrive(trip *ir.Expr) stmts {
	buffers := t.config[schedule.Pipeline]
	body := stmts{await(ir.AwaitCopies, buffers-2), &ir.Barrier{}}
	body, t.slot = bind(body, "slot", by(ir.Mod, trip, buffers))
	return body
}

func (t *tile) startCopies(all trips, trip *ir.Expr) stmts {
	return committed(trip, all.count, t.startTrip(all, trip))
}

// fillAsync starts the copies of a run into the buffers of a trip.
func (t *tile) fillAsync(at point, run *cursor, trip *ir.Expr) (body stmts) {
	for _, s := range t.copies {
		if s.Buffers > 1 {
			body = append(body, t.fill(s, at, run, by(ir.Mod, trip, s.Buffers))...)
		}
	}
	return body
}

// committed closes a group even past the last trip, so that the count to wait for stays the same.
func committed(trip, count *ir.Expr, copies stmts) stmts {
	return append(when(tidy(less(trip, count)), copies), &ir.Intrinsic{Instruction: ir.CommitCopies})
}

// source is the memory of a plain operand at a point, masked where that is not valid.
func (s staged) source(at point, valid *ir.Expr) ir.Access {
	from := s.Source.Access().Map(at.spell)
	from.Mask = ir.All(valid, from.Mask)
	return from
}

// copyAsync starts the copy of lanes elements from a point, or of zeros where that is not valid.
func (s staged) copyAsync(to ir.Access, at point, valid *ir.Expr, lanes int) stmts {
	from := s.source(at, valid)
	to.Lanes, from.Lanes = lanes, lanes
	return stmts{&ir.Intrinsic{Instruction: ir.CopyAsync, Operands: []ir.Access{to, from}}}
}

// current is where the run under way starts in the copy.
func (t *tile) current(s staged) *ir.Expr {
	if s.Buffers > 1 {
		return horner(t.slot, s.layout.Len, zero)
	}
	return zero
}
