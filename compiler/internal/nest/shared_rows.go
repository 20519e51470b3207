package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// sharedRows is a tensor's rows for one step of a block.
type sharedRows struct {
	schedule.SharedRows
	tile *ir.Buffer
}

func (b *builder) allocateRows() {
	for _, r := range b.SharedRows {
		tile := ir.NewBuffer(r.Buffer.Name+"_rows", r.Buffer.Elem, ir.Shared, ir.Int(r.Len(b.x.Threads)))
		b.sharedRows, b.shared = append(b.sharedRows, sharedRows{r, tile}), append(b.shared, &ir.Alloc{Buffer: tile})
	}
}

// throughSharedRows is a step in which each thread works on a whole row, in its registers.
func (t *tile) throughSharedRows() stmts {
	row, sweep := t.cols.at(zero, zero), t.sweeps[0]
	at, registers := t.at.with(t.X, row.index), make([]*ir.Buffer, len(t.sharedRows))
	loads := fuse.Loads(sweep.Values()...)
	var arrive, fetch, put, leave stmts
	for i, r := range t.sharedRows {
		held := ir.NewBuffer(r.Buffer.Name+"_row", r.Buffer.Elem.Computed(), ir.Private, ir.Int(r.Length))
		registers[i], fetch = held, append(fetch, &ir.Alloc{Buffer: held})
		if r.Stored {
			put, leave = append(put, r.moveOwn(row.offset, held)...), append(leave, t.moveAll(r)...)
		} else {
			arrive, fetch = append(arrive, t.moveAll(r)...), append(fetch, r.moveOwn(row.offset, held)...)
		}
		for _, load := range loads {
			if place, ok := r.Places[load.Args[0]]; ok && load.Buffer == r.Buffer {
				at = at.knowing(load, held.At(ir.Int(place)).Load())
			}
		}
	}
	work, values := at.compute(nil, withPlaces(sweep)...)
	for i, s := range sweep.Stores {
		to := s.To.Buffer.At(values[len(sweep.Stores)+i])
		if n := slices.IndexFunc(t.sharedRows, func(r sharedRows) bool { return r.Buffer == s.To.Buffer }); n >= 0 {
			to = registers[n].At(ir.Int(t.sharedRows[n].Places[s.To.Index[0]]))
		}
		work = append(work, store(to, values[i]))
	}
	return slices.Concat(arrive, when(row.valid, stmts{&ir.Block{Body: slices.Concat(fetch, work, put)}}), leave)
}

// moveAll has the block copy the step's rows between the tensor and the tile, neighbours to neighbours.
func (t *tile) moveAll(r sharedRows) stmts {
	elements := t.cols.Step() * r.Length
	lanes := r.Lanes(elements)
	return t.together(elements/lanes, maxUnrolledCopies, func(piece *ir.Expr) stmts {
		return eachLane(lanes, func(lane *ir.Expr) stmts {
			index, valid := horner(t.cols.origin, r.Length, horner(piece, lanes, lane)), ir.True
			if t.cols.partial {
				valid = less(index, r.Buffer.Len())
			}
			return when(valid, r.move(r.Buffer.At(index), r.inTile(piece, lanes, lane)))
		})
	})
}

// moveOwn copies one row between the tile and a thread's registers.
func (r sharedRows) moveOwn(row *ir.Expr, held *ir.Buffer) stmts {
	lanes := r.Lanes(r.Length)
	return loop("piece", ir.Unrolled, ir.Int(r.Length/lanes), func(piece *ir.Expr) stmts {
		return eachLane(lanes, func(lane *ir.Expr) stmts {
			return r.move(r.inTile(horner(row, r.Length/lanes, piece), lanes, lane), held.At(horner(piece, lanes, lane)))
		})
	})
}

// move copies an element in the direction that the tensor takes, between a place nearer to memory and one nearer to the thread.
func (r sharedRows) move(far, near ir.Access) stmts {
	if r.Stored {
		return stmts{store(far, near.Load())}
	}
	return stmts{store(near, far.Load())}
}

// inTile places a lane of a piece. Rows of an even number of pieces would start in the same banks, so each pass through the banks is turned further.
func (r sharedRows) inTile(piece *ir.Expr, lanes int64, lane *ir.Expr) ir.Access {
	pieces := r.Length / r.Lanes(r.Length)
	if even := pieces & -pieces; even > 1 {
		turn := by(ir.Mod, by(ir.FloorDiv, piece, max(even, schedule.BankPieces)), min(even, schedule.BankPieces))
		piece = horner(by(ir.FloorDiv, piece, schedule.BankPieces), schedule.BankPieces, by(ir.Mod, plus(piece, turn), schedule.BankPieces))
	}
	return r.tile.At(horner(piece, lanes, lane))
}
