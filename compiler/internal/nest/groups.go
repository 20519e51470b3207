package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

const tileSide = ir.TileSide

// groupChunks is stagedChunks for groups of warps, whose products run while the threads start further copies.
// A ring of four buffers or more spares one, so that the products of a run overlap the next run's barrier too.
func (w warpTile) groupChunks(all trips) stmts {
	buffers, lag := int64(1), int64(0)
	if w.Pipelined(w.config) {
		buffers = w.config[schedule.Pipeline]
	}
	byStores := slices.ContainsFunc(w.copies, func(s staged) bool { return s.Buffers == 1 })
	if buffers >= 4 && !byStores {
		lag = 1
	}
	ahead, barrier := buffers-1-lag, stmts{&ir.Barrier{}}
	start := func(chunk *ir.Expr) stmts { return w.startCopies(all, chunk) }
	runs := loop(w.K().Var.Name+"_chunk", ir.Serial, all.count, func(chunk *ir.Expr) stmts {
		var before, after stmts
		if byStores {
			before = slices.Concat(barrier, w.fillTrip(all, chunk))
		}
		if buffers > 1 {
			before, w.slot = bind(append(before, await(ir.AwaitCopies, ahead-1)), "slot", by(ir.Mod, chunk, buffers))
			after = start(plus(chunk, ir.Int(ahead)))
		}
		before = append(before, published()...)
		return slices.Concat(before, w.startProducts(), after, stmts{await(ir.AwaitProducts, lag*w.down*w.Depth(w.config)/w.tileDepth())})
	})
	return slices.Concat(barrier, loop("ahead", ir.Serial, ir.Int(ahead), start), runs, stmts{await(ir.AwaitProducts, 0)}, barrier)
}

func await(what ir.Instruction, pending int64) ir.Stmt {
	return &ir.Intrinsic{Instruction: what, Pending: int(pending)}
}

// startProducts multiplies the group's tiles of the run under way.
func (w warpTile) startProducts() stmts {
	sums := w.across * perLane
	return loop("depth", ir.Unrolled, ir.Int(w.Depth(w.config)/w.tileDepth()), func(depth *ir.Expr) stmts {
		return loop("square", ir.Unrolled, ir.Int(w.down), func(row *ir.Expr) stmts {
			products := &ir.Intrinsic{Instruction: ir.StartProducts, Operands: make([]ir.Access, 3)}
			products.Operands[0] = lanesAt(w.products, horner(row, sums, zero), int(sums))
			for _, s := range w.copies {
				side, outer := 0, horner(row, tileSide, w.top)
				if s.AlongX {
					side, outer = 1, w.left
				}
				first := horner(horner(depth, w.width(s), outer), w.tileDepth(), w.current(s))
				products.Operands[1+side], products.Transposed[side] = lanesAt(s.buffer, first, int(w.tileDepth())), w.transposed(s)
			}
			return stmts{products}
		})
	})
}

func (t *tile) tileDepth() int64 { return tileSide * t.Packing() }

func (t *tile) transposed(s staged) bool { return s.Along != t.K().Var }

func (t *tile) width(s staged) int64 {
	if s.AlongX {
		return t.cols.Step()
	}
	return t.rows.Step()
}

// inTiles is the position of a row and column of the source in a copy made of tiles. Those of one depth are neighbours.
func (t *tile) inTiles(s staged, row, column *ir.Expr) *ir.Expr {
	tile, within := by(ir.FloorDiv, column, t.tileDepth()), by(ir.Mod, column, t.tileDepth())
	if !t.transposed(s) {
		return horner(horner(tile, t.width(s), row), t.tileDepth(), within)
	}
	tile = horner(by(ir.FloorDiv, row, tileSide), t.width(s)/tileSide, tile)
	return horner(horner(tile, tileSide, by(ir.Mod, row, tileSide)), tileSide, within)
}
