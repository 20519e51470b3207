package nest

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// rowSweeps is the builder of the phases that sweep a run's rows of scores.
func (b *builder) rowSweeps(at point, phases []*fuse.Phase, rows *span, run cursor) *builder {
	plain := b.config
	plain[schedule.Stream], plain[schedule.Prefetch] = 0, 0
	if together := b.RowsWeighedTogether(b.config); together > 1 && b.maskedFrom(at) == nil {
		// Their tiles do not line up with the task's, so they count the rows from its first.
		own := side{axis: b.Y, origin: b.y.blockOrigin(), capacity: b.y.Steps * b.y.Step()}
		for i, phase := range phases {
			phases[i] = phase.Map(point{}.with(b.Y, plus(own.origin, b.Y.Var.Ref())).spell)
		}
		plain[schedule.TileY] = together
		sweeps := b.inside(b.RowsPlan(phases...), plain, rows, run)
		sweeps.y = own.within(1)
		sweeps.y.Tile, sweeps.y.fullTiles = together, true
		sweeps.x.Steps, sweeps.x.Tile = sweeps.x.Steps*sweeps.x.Tile, 1
		return sweeps
	}
	sweeps := b.inside(b.RowsPlan(phases...), plain, rows, run)
	if b.x.thread != zero {
		sweeps.sharers = []*ir.Var{b.x.thread.Var}
	}
	if !b.GPU {
		sweeps.y.Steps, sweeps.y.Tile, sweeps.config[schedule.TileY] = b.y.Steps*b.y.Tile, 1, 1
		// Random numbers come cheapest eight vectors at a time.
		for draws := fuse.Draws(b.Kernel.Softmax.Thinned); draws && sweeps.x.Steps%2 == 0 && sweeps.x.Tile < 8; {
			sweeps.x.Steps, sweeps.x.Tile = sweeps.x.Steps/2, sweeps.x.Tile*2
		}
	}
	return sweeps
}

// clearTops sets the lanes past the last row too, which rows that are weighed together read.
func (b *builder) clearTops() stmts {
	lanes := b.RowsWeighedTogether(b.config)
	if lanes == 1 {
		return nil
	}
	top := b.running.top
	length, _ := top.ConstLen()
	return loop("rows", ir.Serial, ir.Int(length/lanes), func(i *ir.Expr) stmts {
		return eachLane(lanes, func(lane *ir.Expr) stmts {
			return stmts{store(top.At(horner(i, lanes, lane)), fuse.Identity(ir.Max, top.Elem))}
		})
	})
}
